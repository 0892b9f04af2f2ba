"""Fuzzes a runtime with NNSmith, through the same adapter that `tenet fuzz --exec` would use.

The generator, the oracle and the tolerance are NNSmith's own, at its default settings. Each failure is saved
as Tenet saves one, so that confirm_findings.py can judge both tools' reports.
"""

import argparse
import functools
import math
import multiprocessing
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from multipledispatch import dispatch
from nnsmith.backends.factory import BackendFactory
from nnsmith.graph_gen import model_gen
from nnsmith.materialize import Model, TestCase
from nnsmith.materialize.onnx import ONNXModel
from nnsmith.narrow_spec import auto_opset
from nnsmith.util import set_seed

Arrays = dict[str, Any]

SCRIPT = """from pathlib import Path

import numpy as np
from adapter import run

folder = Path(__file__).resolve().parent
outputs = run(folder / "model.onnx", {path.stem: np.load(path) for path in folder.glob("inputs/*.npy")})
for path in folder.glob("expected/*.npy"):
    np.testing.assert_allclose(outputs[path.stem], np.load(path), rtol=1e-2, atol=1e-3)
"""


def save_arrays(folder: Path, arrays: Arrays) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


class Adapter(BackendFactory):  # type: ignore[misc]
    def __init__(self, name: str, command: str, folder: Path) -> None:
        super().__init__(optmax=True)
        self.name, self.command, self.folder = name, command, folder
        self.process: subprocess.Popen[str] | None = None

    @property
    def system_name(self) -> str:
        return self.name

    @dispatch(ONNXModel)  # type: ignore[untyped-decorator]
    def make_backend(self, model: ONNXModel) -> Callable[[Arrays], Arrays]:
        onnx.save(model.native_model, self.folder / "model.onnx")
        return self.run

    def run(self, inputs: Arrays) -> Arrays:
        # The exporter drops the inputs that nothing reads.
        used = {port.name for port in onnx.load(self.folder / "model.onnx").graph.input}
        save_arrays(self.folder / "inputs", {name: inputs[name] for name in used})
        save_arrays(self.folder / "outputs", {})
        if self.process is None or self.process.poll() is not None:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(self.command, shell=True, stdin=pipe, stdout=pipe, text=True)
        assert self.process.stdin and self.process.stdout
        print(self.folder, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().strip()
        if not answer:
            self.process.wait()
        if answer != "ok":
            raise (NotImplementedError if answer.startswith("unsupported") else RuntimeError)(
                answer or "crash"
            )
        return {path.stem: np.load(path) for path in self.folder.glob("outputs/*.npy")}


def draw_case(kind: Any, operators: Any) -> TestCase:
    generator = model_gen(operators, method="symbolic-cinit", max_nodes=5, seed=random.getrandbits(32))
    model = kind.from_gir(generator.make_concrete())
    model.refine_weights()
    return TestCase(model, model.make_oracle())


def fuzz(adapter: Adapter, kind: Any, operators: Any, seconds: float, seed: int, found: Path) -> None:
    set_seed(seed)
    cases = failures = unmade = 0
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            case = draw_case(kind, operators)
        except Exception:
            unmade += 1
            continue
        cases += 1
        report = adapter.verify_testcase(case)
        if report is None or "NotImplementedError: unsupported" in report.log:
            continue
        failures += 1
        folder = shutil.copytree(adapter.folder, found / f"seed-{seed}-case-{cases}")
        save_arrays(folder / "expected", case.oracle.output)
        (folder / "reproduce.py").write_text(SCRIPT)
        (folder / "log.txt").write_text(report.log)
    print(f"seed {seed}: {failures} of {cases} models failed, and {unmade} more could not be made")


def campaign(adapter: Adapter, seconds: float, first_seed: int, found: Path) -> None:
    kind = Model.init("onnx", backend_target="cpu")
    kind.add_seed_setter()
    # This tries each operator at each type, to keep those that the runtime takes. It is not timed.
    operators = auto_opset(kind, adapter, vulops=False)
    # Drawing models leaks gigabytes a minute, so each minute has a process and a seed of its own.
    parts = math.ceil(seconds / 60)
    finished = 0
    for seed in range(first_seed, first_seed + 2 * parts):
        arguments = (adapter, kind, operators, seconds / parts, seed, found)
        process = multiprocessing.get_context("fork").Process(target=fuzz, args=arguments)
        process.start()
        process.join()
        if process.exitcode == -signal.SIGKILL:
            print(f"seed {seed}: NNSmith was killed, as when it runs out of memory; that time is not counted")
        elif process.exitcode:
            sys.exit(f"NNSmith ended with status {process.exitcode}")
        else:
            finished += 1
            if finished == parts:
                return
    sys.exit("NNSmith was killed too often")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="NNSmith remembers under this name what the runtime takes")
    parser.add_argument("command", help="starts the adapter")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output-dir", type=Path, required=True)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    # NNSmith was written for the exporter that traces.
    torch.onnx.export = functools.partial(torch.onnx.export, dynamo=False)
    with tempfile.TemporaryDirectory() as folder:
        adapter = Adapter(arguments.name, arguments.command, Path(folder))
        campaign(adapter, arguments.seconds, arguments.seed, arguments.output_dir)


if __name__ == "__main__":
    main()
