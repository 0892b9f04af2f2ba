#!/usr/bin/env python3
"""Time Tenet and ONNX Runtime in turn, on the same files and with the same number of threads.

Each time is the median over the rounds of each round's median. The status is 1 if the results disagree.
"""

import argparse
import math
import os
import statistics
import sys
from dataclasses import replace
from pathlib import Path

from int8_agreement import compare_int8
from make_workloads import WORKLOADS, write_workload
from measures import Measures, measure, measure_scaling
from plot import plot
from real_models import write_minilm
from runtimes import TOLERANCE, OnnxRuntime, time_tinygrad
from tenet_command import BUILD, Tenet, TenetError

MINILM_TOKENS = 128
MINILM_VARIANTS = {"minilm": "model", "minilm_int8": "model_quantized"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenet", type=Path, required=True, help="the tenet binary")
    parser.add_argument("--seed", type=int, default=0, help="other than 0, it also changes the sizes")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each runtime in each round")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=[*WORKLOADS, *MINILM_VARIANTS],
        default=list(WORKLOADS),
        metavar="NAME",
        help="any of %(choices)s; the forms of minilm are downloaded, and stay out of the mean",
    )
    parser.add_argument("--beam", type=int, default=0, help="passed to tenet")
    parser.add_argument("--cpu", default="host", help="passed to tenet; ONNX Runtime uses the host's")
    parser.add_argument("--tinygrad", action="store_true", help="also time tinygrad, for one round")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the ratios, as .svg or .png")
    args = parser.parse_args()
    if min(args.threads, args.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    return args


def print_header(args: argparse.Namespace) -> None:
    print(f"seed {args.seed}, {args.threads} thread(s), {args.rounds} round(s) of {args.seconds} s")
    print(f"{'':18}{'steady, ms':>18}{'tenet over':>25}{'first result, s':>24}")
    names = f"{'tenet':>9}{'ort':>9}{'ort':>8}{'floor':>8}{'tinygrad':>9}{'cold':>8}{'warm':>8}{'ort':>8}"
    print(f"{'workload':18}{names}{'error':>10}")


def print_row(name: str, m: Measures) -> None:
    over_tinygrad = f"{m.ms / m.tinygrad_ms:.3f}" if m.tinygrad_ms else "-"
    print(
        f"{name:18}{m.ms:9.3f}{m.peer_ms:9.3f}{m.ratio:8.2f}{m.ms / m.floor_ms:8.2f}{over_tinygrad:>9}"
        f"{m.cold_s:8.3f}{m.warm_s:8.3f}{m.peer_first_s:8.3f}{m.error:10.1e}",
        flush=True,
    )


def main() -> int:
    args = parse_arguments()
    tenet = Tenet(args.tenet.resolve(), args.threads, (f"--beam={args.beam}", f"--cpu={args.cpu}"))
    peer, out = OnnxRuntime(args.threads), BUILD / "workloads"
    print_header(args)

    measured: dict[str, Measures] = {}
    failed = []
    for name in args.only:
        if name in WORKLOADS:
            folder = write_workload(name, args.seed, out)
        else:
            folder = write_minilm(out / name, [MINILM_TOKENS], args.seed, MINILM_VARIANTS[name])
        try:
            measures = measure(folder, tenet, peer, args.rounds, args.seconds)
            if name == "minilm_int8":
                agreement = compare_int8(folder, tenet, peer)
                measures = replace(measures, error=agreement.error if agreement.agrees else math.inf)
        except TenetError as failure:
            print(f"{name:18}{failure}", flush=True)
            failed.append(name)
            continue
        if args.tinygrad:
            measures = replace(measures, tinygrad_ms=time_tinygrad(folder, args.seconds, args.threads).ms)
        measured[name] = measures
        print_row(name, measures)
        if not measures.error < TOLERANCE:
            failed.append(name)

    if ratios := [measures.ratio for name, measures in measured.items() if name in WORKLOADS]:
        print(f"{f'geometric mean of {len(ratios)}':36}{statistics.geometric_mean(ratios):8.2f}")
    if "gemm" in measured:
        gemm = measure_scaling(out / "gemm", tenet, args.rounds, args.seconds)
        print(
            f"gemm: {gemm.share_of_peak:.0%} of the multiply-add peak ({gemm.best_share_of_peak:.0%} in its "
            f"fastest run), and {gemm.speed_up:.2f} times as fast as on one thread"
        )
    if args.plot:
        plot(measured, args.plot)
    if failed:
        print(f"failed, or not within {TOLERANCE} of ONNX Runtime: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
