#!/usr/bin/env python3
"""Check the workloads on the cuda and ptx back ends, with no GPU.

Small versions run on the simulator, and must match the evaluator. At full size every kernel must
assemble with no spills, a product of halves must use the tensor cores, and contractions must fill the GPU.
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

from make_workloads import GPU_WORKLOADS, write_workload
from tenet_command import Tenet, TenetError

BACKENDS = ("cuda", "ptx")
SMALL = 8
CONTRACTIONS = ("gemm", "gemm_f16", "conv3x3", "attention", "encoder", "resnet18")
FEWEST_GROUPS = 100


def matches(tenet: Path, backend: str, folder: Path) -> str:
    report = Tenet(tenet).call("run", folder, f"--backend={backend}", "--simulate", "--check")
    return f"error {report['outputs'][0]['check']['error']:.1e}"


def validates(tenet: Path, folder: Path) -> str:
    report = Tenet(tenet).call("compile", folder, "--backend=ptx", "--arch=sm_90", "--validate")
    return f"{report['validation']['proved']} proved"


def fills_device(tenet: Path, folder: Path) -> str:
    report = Tenet(tenet).call("compile", folder, "--backend=ptx", "--arch=sm_90", "--emit=spec")
    heaviest = max(program["operations"] for program in report["programs"])
    heavy = [program for program in report["programs"] if 4 * program["operations"] >= heaviest]
    for program in heavy:
        if program["global_size"][0] < FEWEST_GROUPS or "cp.async" not in program["source"]:
            raise TenetError(f"{program['name']} has few groups, {program['global_size']}, or no cp.async")
    return f"{len(heavy)} heavy kernel(s), at least {min(one['global_size'][0] for one in heavy)} groups"


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode != 0:
        raise TenetError(done.stdout)
    return done.stdout


def assembles(tenet: Path, backend: str, arch: str, model: Path) -> str:
    text = output_of(tenet, "compile", model, f"--backend={backend}", f"--arch={arch}", "--emit=assembly")
    if model.parent.name == "gemm_f16" and arch != "sm_75" and "mma.sync" not in text:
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
    names = [name for name in GPU_WORKLOADS if not is_quick or name not in ("encoder", "resnet18")]
    models = {}
    for name in names:
        small, full = write_workload(name, 0, out / "small", SMALL), write_workload(name, 0, out)
        models[name] = full / "model.onnx"
        for backend in BACKENDS:
            yield f"{name}, {backend}, simulated", partial(matches, tenet, backend, small)
        if name in CONTRACTIONS:
            yield f"{name}, groups", partial(fills_device, tenet, full)
        if not is_quick:
            yield f"{name}, --validate", partial(validates, tenet, full)
    for name, backend, arch in itertools.product(
        models, BACKENDS, ["sm_90"] if is_quick else ["sm_75", "sm_80", "sm_90", "sm_100", "sm_120"]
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
        "--quick", action="store_true", help="leave out the whole models, other GPUs and --validate"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        passed = list(pool.map(passes, checks(args.tenet.resolve(), Path(scratch), args.quick)))
    print(f"{sum(passed)} of {len(passed)} pass")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
