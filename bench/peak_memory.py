#!/usr/bin/env python3
"""Measure the peak resident memory of one inference on Tenet and on ONNX Runtime, each in a new process.

ONNX Runtime runs in Python, so its figure is also given less that of an interpreter that only imports NumPy.
Tenet's is its whole process. The status is 1 if that, from a cold or a warm cache, exceeds the net figure.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from make_workloads import WORKLOADS, write_workload
from tenet_command import BUILD, Tenet, input_files

PEER = """
import sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(sys.argv[2])
session = onnxruntime.InferenceSession(sys.argv[1], options, providers=["CPUExecutionProvider"])
session.run(None, {name: numpy.load(path) for name, path in zip(sys.argv[3::2], sys.argv[4::2])})
"""

# A child's peak starts from its parent's, so the parent is a bare interpreter and not this one.
LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


def peak_mib(command: list[str], cache: str) -> float:
    done = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *command],
        env={**os.environ, "XDG_CACHE_HOME": cache},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return int(done.stdout.split()[-1]) / 1024


def measure(tenet: Tenet, folder: Path) -> tuple[float, float, float, float]:
    """Tenet from a cold cache and from a warm one, ONNX Runtime, and ONNX Runtime less the interpreter."""
    peer = [sys.executable, "-c", PEER, str(folder / "model.onnx"), str(tenet.threads)]
    peer += [word for name, path in input_files(folder).items() for word in (name, str(path))]
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (peak_mib(tenet.arguments("run", folder), cache) for _ in range(2))
        theirs = peak_mib(peer, cache)
        return cold, warm, theirs, theirs - peak_mib([sys.executable, "-c", "import numpy"], cache)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenet", type=Path, required=True, help="the tenet binary")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=["resnet18"], metavar="NAME")
    args = parser.parse_args()
    if min(args.threads, args.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")

    tenet = Tenet(args.tenet.resolve(), args.threads)
    print(f"peak resident memory in MiB, {args.threads} thread(s), median of {args.rounds} round(s)")
    print(f"{'workload':18}{'tenet cold':>12}{'tenet warm':>12}{'ort':>12}{'ort net':>12}")
    higher = []
    for name in args.only:
        folder = write_workload(name, 0, BUILD / "workloads")
        rounds = [measure(tenet, folder) for _ in range(args.rounds)]
        cold, warm, theirs, net = map(statistics.median, zip(*rounds, strict=True))
        print(f"{name:18}{cold:12.1f}{warm:12.1f}{theirs:12.1f}{net:12.1f}", flush=True)
        if max(cold, warm) > net:
            higher.append(name)
    if higher:
        print(f"above ONNX Runtime's net figure: {', '.join(higher)}")
    return 1 if higher else 0


if __name__ == "__main__":
    sys.exit(main())
