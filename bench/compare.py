#!/usr/bin/env python3
"""Time Tenet and ONNX Runtime in turn, on the same files and with the same number of threads.

Each time is the median over the rounds of each round's median. The status is 1 if the results disagree.
"""

import argparse
import os
import statistics
import sys
from pathlib import Path

from make_workloads import WORKLOADS, write_workload
from real_models import write_minilm
from runtimes import BUILD, TOLERANCE, OnnxRuntime, Tenet, TenetError, Timing, disagreement

MINILM_TOKENS = 128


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
        choices=[*WORKLOADS, "minilm"],
        default=list(WORKLOADS),
        metavar="NAME",
        help="any of %(choices)s; minilm is downloaded, and stays out of the mean",
    )
    args = parser.parse_args()
    if min(args.threads, args.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    return args


def median_of(rounds: tuple[Timing, ...]) -> Timing:
    return Timing(statistics.median(t.first_s for t in rounds), statistics.median(t.ms for t in rounds))


def main() -> int:
    args = parse_arguments()
    tenet, peer = Tenet(args.tenet.resolve(), args.threads), OnnxRuntime(args.threads)
    out = BUILD / "workloads"
    print(f"seed {args.seed}, {args.threads} thread(s), {args.rounds} round(s) of {args.seconds} s")
    print(f"{'':18}{'steady, ms':>20}{'':8}{'first result, s':>18}")
    print(f"{'workload':18}{'tenet':>10}{'ort':>10}{'ratio':>8}{'tenet':>9}{'ort':>9}{'error':>10}")

    ratios, failed = [], []
    for name in args.only:
        if name in WORKLOADS:
            folder = write_workload(name, args.seed, out)
        else:
            folder = write_minilm(out / name, [MINILM_TOKENS], args.seed)
        try:
            error = disagreement(tenet.run(folder), peer.run(folder))
            rounds = [
                (tenet.time(folder, args.seconds), peer.time(folder, args.seconds))
                for _ in range(args.rounds)
            ]
        except TenetError as failure:
            print(f"{name:18}{failure}", flush=True)
            failed.append(name)
            continue
        ours, theirs = map(median_of, zip(*rounds, strict=True))
        print(
            f"{name:18}{ours.ms:10.3f}{theirs.ms:10.3f}{ours.ms / theirs.ms:8.2f}"
            f"{ours.first_s:9.3f}{theirs.first_s:9.3f}{error:10.1e}",
            flush=True,
        )
        if not error < TOLERANCE:
            failed.append(name)
        if name in WORKLOADS:
            ratios.append(ours.ms / theirs.ms)

    if ratios:
        print(f"{f'geometric mean of {len(ratios)}':38}{statistics.geometric_mean(ratios):8.2f}")
    if failed:
        print(f"failed, or not within {TOLERANCE} of ONNX Runtime: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
