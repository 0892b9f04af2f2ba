"""Compares `tenet optimize --math fast` with other ONNX optimisers, on the models of architectures.py.

The status is 1 if ONNX's checker refuses one of Tenet's outputs, or ONNX Runtime gets other results from it.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import onnxscript.optimizer
import onnxslim
from runtimes import TOLERANCE, OnnxRuntime, disagreement, load_inputs


def node_count(path: Path) -> int:
    return len(onnx.load(path, load_external_data=False).graph.node)


def after_basic_level(path: Path) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = f"{scratch}/model.onnx"
        onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        return node_count(Path(options.optimized_model_filepath))


# How many nodes each leaves.
PEERS: dict[str, Callable[[Path], int]] = {
    "onnxslim": lambda path: len(onnxslim.slim(onnx.load(path)).graph.node),
    "onnxscript": lambda path: len(onnxscript.optimizer.optimize(onnx.load(path)).graph.node),
    "ORT basic": after_basic_level,
}


def time_ratio(before: Path, after: Path, rounds: int) -> float:
    """ONNX Runtime's time on the second model over that on the first. They take turns; the best counts."""
    inputs = load_inputs(before)
    sessions = [OnnxRuntime(threads=1).session(folder) for folder in (before, after)]

    def seconds(session: Any) -> float:
        start = time.perf_counter()
        session.run(None, inputs)
        return time.perf_counter() - start

    times = [[seconds(session) for session in sessions] for _ in range(rounds)]
    return min(row[1] for row in times) / min(row[0] for row in times)


def print_row(name: str, *cells: object) -> None:
    print(f"{name:20}", *(f"{cell:>10}" for cell in cells), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("--tenet", type=Path, required=True, help="the tenet binary")
    parser.add_argument("--rounds", type=int, default=9, help="runs of each model, for its time")
    arguments = parser.parse_args()

    print_row("model", "nodes", *PEERS, "Tenet", "seconds", "error", "ORT time")
    shares, ratios, errors = [], [], []
    for folder in sorted(arguments.models.iterdir()):
        model = folder / "model.onnx"
        counts = [count(model) for count in PEERS.values()]
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "model.onnx")
            start = time.perf_counter()
            command = [arguments.tenet, "optimize", model, "-o", output, "--math=fast"]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds = time.perf_counter() - start
            onnx.checker.check_model(output)
            for values in folder.glob("*.npy"):
                shutil.copy(values, scratch)
            left = node_count(output)
            errors.append(disagreement(OnnxRuntime().run(output.parent), OnnxRuntime().run(folder)))
            ratios.append(time_ratio(folder, output.parent, arguments.rounds))
        shares.append(left / min(counts))
        print_row(
            folder.name,
            node_count(model),
            *counts,
            left,
            f"{seconds:.1f}",
            f"{errors[-1]:.0e}",
            f"{ratios[-1]:.2f}",
        )
    print(f"nodes, over the fewest of any peer: {statistics.geometric_mean(shares):.3f}")
    print(f"ONNX Runtime's time, over that on the original: {statistics.geometric_mean(ratios):.3f}")
    return 0 if all(error <= TOLERANCE for error in errors) else 1


if __name__ == "__main__":
    sys.exit(main())
