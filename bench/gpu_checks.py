#!/usr/bin/env python3
"""Check the workloads on the cuda and ptx back ends, with no GPU.

Small versions run on the simulator, and must match the evaluator. At full size every kernel must
assemble with no spills, and a product of halves must use the tensor cores.
"""

import argparse
import itertools
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from make_workloads import WORKLOADS, write_workload
from tenet_command import Tenet, TenetError

BACKENDS = ("cuda", "ptx")
SMALL = 8
HALF_GEMM = """\
input a: f16[1024, 1, 1024]
input b: f16[1024, 1024]
output y = f16(sum(f32(a) * f32(permute(b, [1, 0])), [2]))
"""


def matches(tenet: Path, backend: str, folder: Path) -> str:
    report = Tenet(tenet).call("run", folder, f"--backend={backend}", "--simulate", "--check")
    return f"error {report['outputs'][0]['check']['error']:.1e}"


def validates(tenet: Path, folder: Path) -> str:
    report = Tenet(tenet).call("compile", folder, "--backend=ptx", "--arch=sm_90", "--validate")
    return f"{report['validation']['proved']} proved"


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode != 0:
        raise TenetError(done.stdout)
    return done.stdout


def assembles(tenet: Path, backend: str, arch: str, model: Path) -> str:
    text = output_of(tenet, "compile", model, f"--backend={backend}", f"--arch={arch}", "--emit=assembly")
    if model.suffix == ".tenet" and "mma.sync" not in text:
        raise TenetError("it uses no tensor core")
    registers = []
    for module in re.split(r"(?m)^(?=\.version)", text)[1:]:
        with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
            file.write(module)
            file.flush()
            log = output_of("ptxas", "-v", f"-arch={arch}", file.name, "-o", "/dev/null")
        if " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" not in log:
            raise TenetError(log)
        registers += [int(count) for count in re.findall(r"Used (\d+) registers", log)]
    return f"{len(registers)} kernel(s), at most {max(registers)} registers"


def checks(tenet: Path, out: Path, is_quick: bool) -> Iterator[tuple[str, Callable[[], str]]]:
    names = [name for name in WORKLOADS if not is_quick or name not in ("encoder", "resnet18")]
    (out / "half_gemm.tenet").write_text(HALF_GEMM)
    models = {"half_gemm": out / "half_gemm.tenet"}
    for name in names:
        small, full = write_workload(name, 0, out / "small", SMALL), write_workload(name, 0, out)
        models[name] = full / "model.onnx"
        for backend in BACKENDS:
            yield f"{name}, {backend}, simulated", partial(matches, tenet, backend, small)
        if not is_quick:
            yield f"{name}, --validate", partial(validates, tenet, full)
    for name, backend, arch in itertools.product(
        models, BACKENDS, ["sm_90"] if is_quick else ["sm_80", "sm_90"]
    ):
        yield f"{name}, {backend}, {arch}", partial(assembles, tenet, backend, arch, models[name])


def passes(check: tuple[str, Callable[[], str]]) -> bool:
    label, run = check
    try:
        print(f"{label:36}{run()}\n", end="", flush=True)
    except TenetError as failure:
        print(f"{label:36}FAILED: {failure}", flush=True)
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenet", type=Path, required=True, help="the tenet binary")
    parser.add_argument(
        "--quick", action="store_true", help="leave out the whole models, sm_80 and --validate"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        passed = list(pool.map(passes, checks(args.tenet.resolve(), Path(scratch), args.quick)))
    print(f"{sum(passed)} of {len(passed)} pass")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
