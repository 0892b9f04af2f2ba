#!/usr/bin/env python3
"""Test and time Tenet on this machine's GPU.

It needs the NVIDIA driver, NVRTC from CUDA 13, and Python. With PyTorch it times that too.
The status is 1 if any step fails.
"""

import argparse
import filecmp
import importlib.util
import itertools
import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing.managers import SyncManager
from pathlib import Path
from typing import Any

BUNDLE = Path(__file__).resolve().parent
ROOT = BUNDLE / "contents"
BACKENDS = ("cuda", "ptx")
REAL_MODELS = ("bert_script", "gpt2_script", "vit_script", "resnet50_dynamo", "mobilenetv2_script")


def unpack() -> None:
    if not ROOT.exists():
        with tempfile.TemporaryDirectory(dir=BUNDLE) as scratch:
            shutil.unpack_archive(BUNDLE / "contents.tar.xz", scratch)
            Path(scratch, ROOT.name).rename(ROOT)


def offer_nvrtc() -> None:
    """Tenet looks on the library path and in /usr/local/cuda, but PyTorch's wheels bring their own."""
    found = [file.parent for folder in sys.path for file in Path(folder).glob("nvidia/*/lib/libnvrtc.so.13")]
    os.environ["LD_LIBRARY_PATH"] = ":".join(
        filter(None, [os.environ.get("LD_LIBRARY_PATH"), *map(str, found)])
    )


class Trial:
    """The steps. Each notes what fails, and goes on."""

    def __init__(self, args: argparse.Namespace, reports: Path, manager: SyncManager) -> None:
        self.args = args
        self.reports = reports
        self.device = ["--simulate"] if args.simulate else []
        self.steps: list[str] = []
        # What a step has found outlives its process.
        self.failures = manager.list(list[str]())
        self.times = manager.dict(dict[str, dict[str, float]]())

    def run(self, step: str) -> None:
        """In a process group of its own, so that a kernel that hangs costs only this step."""

        def work() -> None:
            os.setsid()
            getattr(self, step)()

        process = multiprocessing.get_context("fork").Process(target=work)
        process.start()
        try:
            process.join(self.args.timeout)
        finally:
            if process.pid and process.is_alive():
                os.killpg(process.pid, signal.SIGKILL)
                self.failures.append(f"{step} did not end in {self.args.timeout:g} s")
            elif process.exitcode != 0:
                self.failures.append(f"{step} crashed")
        self.steps.append(step)

    def save(self) -> None:
        summary = {
            "simulated": self.args.simulate,
            "steps": self.steps,
            "steps_left": self.args.only[len(self.steps) :],
            "failures": list(self.failures),
            "ms": dict(self.times),
        }
        for folder in (self.reports, self.args.out):
            (folder / "summary.json").write_text(json.dumps(summary, indent=2))
        shutil.make_archive(str(self.args.out / "results"), "gztar", self.reports)

    def tenet(self, label: str, *arguments: str | Path, is_shown: bool = False) -> Any:
        """Gives the report, which it also keeps, or None if the command fails."""
        report = self.reports / f"{label}.json"
        command = [ROOT / "bin/tenet", *arguments, f"--json={report}"]
        done = subprocess.run(command, capture_output=not is_shown, text=True, check=False)
        if done.returncode == 0:
            return json.loads(report.read_text())
        print(f"{label}: status {done.returncode}\n{done.stdout or ''}{done.stderr or ''}", flush=True)
        self.failures.append(label)
        return None

    def on_model(self, label: str, command: str, folder: Path, *flags: str) -> Any:
        inputs = [f"--input={file.stem}={file}" for file in folder.glob("*.npy")]
        return self.tenet(label, command, folder / "model.onnx", *inputs, *flags)

    def conformance(self) -> None:
        report = self.tenet("check", "check", is_shown=True)
        entries = report["conformance"] if report else []
        ran = {one["backend"] for one in entries if one["simulated"] == self.args.simulate}
        self.failures.extend(
            [f"conformance of {name} did not run" for name in BACKENDS if report and name not in ran]
        )

    def fuzz(self) -> None:
        for backend, math in itertools.product(BACKENDS, ("exact", "default")):
            flags = [f"--backend={backend}", f"--math={math}", f"--seconds={self.args.seconds}", *self.device]
            flags += [
                f"--jobs={min(os.cpu_count() or 1, 8)}",
                f"--output-dir={self.reports}",
                "--max-failures=5",
            ]
            self.tenet(f"fuzz-{backend}-{math}", "fuzz", *flags, is_shown=True)

    def compare(self) -> None:
        """Both get the same PTX, so their bits must be equal even where sums are reordered.

        That leaves out tensor cores, whose rounding PTX does not specify.
        """
        folders = sorted(set(ROOT.glob("small/*")) - set(ROOT.glob("small/*_f16")))
        for folder, backend in itertools.product(folders, BACKENDS):
            label = f"compare-{folder.name}-{backend}"
            with tempfile.TemporaryDirectory() as real, tempfile.TemporaryDirectory() as simulated:
                flags = (f"--backend={backend}", "--arch=sm_80")
                ran = [
                    self.on_model(label, "run", folder, *flags, *where, f"--output-dir={out}")
                    for where, out in ((["--simulate", "--device=1"], simulated), (self.device, real))
                ]
                if all(ran) and not filecmp.cmp(Path(real, "y.npy"), Path(simulated, "y.npy"), shallow=False):
                    self.failures.append(label)
            print(f"{label:36}{'FAILED' if label in self.failures else 'the same bits'}", flush=True)

    def time(self) -> None:
        print(
            "ms, of the simulator and not of a GPU" if self.args.simulate else "ms on the GPU, without copies"
        )
        has_torch = importlib.util.find_spec("torch") is not None
        for folder in sorted(ROOT.glob("small/*" if self.args.simulate else "full/*")):
            self.time_model(folder, partial(self.workload_in_torch, folder) if has_torch else None)
        if not has_torch:
            print("PyTorch is not installed, so there is nothing to compare these with")

    def models(self) -> None:
        """They are too large to carry, so they are exported here."""
        if self.args.simulate or not all(
            map(importlib.util.find_spec, ("torch", "transformers", "onnxscript"))
        ):
            print("this step needs a GPU, PyTorch, transformers and onnxscript")
            return
        from architectures import export

        with tempfile.TemporaryDirectory() as scratch:
            folders = [Path(scratch, name) for name in REAL_MODELS]
            with ProcessPoolExecutor(len(folders), multiprocessing.get_context("fork")) as pool:
                list(pool.map(export, REAL_MODELS, folders))
            for folder in folders:
                self.time_model(folder, partial(self.architecture_in_torch, folder.name))

    def workload_in_torch(self, folder: Path) -> Any:
        from torch_peer import TorchModel

        return TorchModel.of_workload(folder, "cpu" if self.args.simulate else "cuda")

    def architecture_in_torch(self, name: str) -> Any:
        from architectures import build
        from torch_peer import TorchModel

        made = build(name)
        return TorchModel(made.module.cuda(), [tensor.cuda() for tensor in made.inputs.values()])

    def time_model(self, folder: Path, make_peer: Callable[[], Any] | None) -> None:
        times: dict[str, float] = {}
        for backend in BACKENDS:
            flags = (f"--backend={backend}", *self.device)
            runs = ("--runs=1",) if self.args.simulate else ("--runs=50", "--profile")
            if report := self.on_model(f"bench-{folder.name}-{backend}", "bench", folder, *flags, *runs):
                times[backend] = report["ms" if self.args.simulate else "device_ms"]
        try:
            times |= self.time_peer(folder, make_peer()) if make_peer else {}
        except (AssertionError, ImportError, RuntimeError) as failure:
            self.failures.append(f"PyTorch on {folder.name}: {failure}")
        self.times[folder.name] = times
        print(f"{folder.name:20}" + "".join(f"{name:>9}{ms:9.4f}" for name, ms in times.items()), flush=True)

    def time_peer(self, folder: Path, peer: Any) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as out:
            flags = ("--backend=cuda", *self.device, f"--output-dir={out}")
            ran = self.on_model(f"run-{folder.name}", "run", folder, *flags)
            if ran and not peer.agrees_with(Path(out, ran["outputs"][0]["file"])):
                self.failures.append(f"{folder.name} disagrees with PyTorch")
        times = {"torch": peer.median_ms()}
        return times | ({"compiled": peer.compiled().median_ms()} if self.args.torch_compile else {})


def main() -> int:
    steps = ("conformance", "fuzz", "compare", "time", "models")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--out", type=Path, default=Path("results"), help="for summary.json and results.tar.gz"
    )
    parser.add_argument("--timeout", type=float, default=480, help="seconds for each step")
    parser.add_argument("--seconds", type=float, default=30, help="for each of four fuzz campaigns")
    parser.add_argument("--only", nargs="+", choices=steps, default=steps)
    parser.add_argument("--torch-compile", action="store_true", help="also time torch.compile, which is slow")
    parser.add_argument("--simulate", action="store_true", help="try the bundle itself, with no GPU")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    unpack()
    offer_nvrtc()
    with tempfile.TemporaryDirectory() as reports, multiprocessing.Manager() as manager:
        trial = Trial(args, Path(reports), manager)
        for step in args.only:
            print(f"== {step}", flush=True)
            trial.run(step)
            trial.save()
        failures = list(trial.failures)
    print(f"failed: {', '.join(failures)}" if failures else "every step passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
