#!/usr/bin/env python3
"""Check that the workloads and published models agree with ONNX Runtime, and that they validate."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from int8_agreement import compare_int8
from make_workloads import WORKLOADS, write_workload
from real_models import write_minilm, write_resnet50
from runtimes import TOLERANCE, OnnxRuntime, disagreement
from tenet_command import Tenet, TenetError

MINILM_BOUNDS = ("--dim=batch_size=1..8", "--dim=sequence_length=1..512")


def cases(out: Path, seeds: list[int]) -> Iterator[tuple[str, Path]]:
    for seed in seeds:
        for name in WORKLOADS:
            yield f"{name}, seed {seed}", write_workload(name, seed, out)
    for lengths in ([128], [37, 5, 20]):
        yield f"minilm, lengths {lengths}", write_minilm(out / "minilm", lengths, seeds[0])
    yield "resnet50, logits", write_resnet50(out / "resnet50", seeds[0])


def agrees_with_peer(tenet: Tenet, label: str, folder: Path, *flags: str, cache: str | None = None) -> bool:
    try:
        error = disagreement(tenet.run(folder, *flags, cache=cache), OnnxRuntime().run(folder))
    except TenetError as failure:
        print(f"{label:32}FAILED: {failure}", flush=True)
        return False
    print(f"{label:32}{error:8.1e}  {'ok' if error < TOLERANCE else 'FAILED'}", flush=True)
    return error < TOLERANCE


def compiles_once(tenet: Tenet, out: Path) -> bool:
    """MiniLM agrees at each size, and only the first run adds to the cache."""
    passed, contents = [], []
    with tempfile.TemporaryDirectory() as cache:
        for lengths in ([1], [37, 5, 20], [512], [64] * 8):
            folder = write_minilm(out / "minilm", lengths, 0)
            label = f"symbolic minilm, {len(lengths)} x {max(lengths)}"
            passed.append(agrees_with_peer(tenet, label, folder, *MINILM_BOUNDS, cache=cache))
            contents.append({path: path.stat().st_ino for path in Path(cache).rglob("*") if path.is_file()})
    is_once = bool(contents[0]) and all(each == contents[0] for each in contents)
    print(f"{'from one compilation':42}{'ok' if is_once else 'FAILED'}")
    return all(passed) and is_once


def int8_agrees(tenet: Tenet, out: Path, lengths: list[int]) -> bool:
    found = compare_int8(write_minilm(out / "int8", lengths, 0, "model_quantized"), tenet, OnnxRuntime())
    print(
        f"{f'int8 minilm, {lengths}':32}{found.error:8.1e}  {'ok' if found.agrees else 'FAILED'}: "
        f"{found.tipped:.1e} of its roundings tip by {found.steps}; unpinned {found.free_error:.1e}, "
        f"and ONNX Runtime against itself {found.peer_sensitivity:.1e}"
    )
    return found.agrees


def agrees_with_evaluator(tenet: Tenet, label: str, folder: Path, *flags: str) -> bool:
    start = time.perf_counter()
    try:
        (output,) = tenet.call("run", folder, "--check", *flags)["outputs"]
    except TenetError as failure:
        print(f"{label:32}FAILED: {failure}")
        return False
    print(f"{label:32}{output['check']['error']:8.1e}  ok, in {time.perf_counter() - start:.1f} s")
    return True


def validates(tenet: Tenet, label: str, folder: Path, *flags: str) -> bool:
    start = time.perf_counter()
    try:
        # Any obligation that is not proved gives a status other than 0.
        proved = tenet.call("run", folder, "--validate", *flags)["validation"]["proved"]
    except TenetError as failure:
        print(f"{label:32}FAILED: {failure}")
        return False
    print(f"{label:32}{proved:8} proved, in {time.perf_counter() - start:.1f} s", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenet", type=Path, required=True, help="the tenet binary")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    tenet = Tenet(args.tenet.resolve())

    print(f"max|a - b| / max|b|, which must be under {TOLERANCE}")
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        passed = [agrees_with_peer(tenet, label, folder) for label, folder in cases(out, args.seeds)]
        passed.append(agrees_with_evaluator(tenet, "resnet18, --check", write_workload("resnet18", 0, out)))
        passed.append(compiles_once(tenet, out))
        passed += [int8_agrees(tenet, out, lengths) for lengths in ([128], [37, 5, 20])]
        folder = write_minilm(out / "minilm", [32], 0)
        passed.append(agrees_with_evaluator(tenet, "minilm, --quantize --check", folder, "--quantize=int8"))

        print("--validate")
        passed += [validates(tenet, name, write_workload(name, 0, out)) for name in WORKLOADS]
        folder = write_minilm(out / "minilm", [128], 0)
        passed += [
            validates(tenet, "minilm", folder),
            validates(tenet, "symbolic minilm", folder, *MINILM_BOUNDS),
            validates(tenet, "int8 minilm", write_minilm(out / "int8", [128], 0, "model_quantized")),
        ]
    print(f"{sum(passed)} of {len(passed)} pass")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
