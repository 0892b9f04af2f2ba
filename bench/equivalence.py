"""Measures `tenet equiv --math fast` on what optimisers make of each model, and on faults planted in that.

The status is 1 if a planted fault is proved. A fault counts only if ONNX Runtime shows that it changes an
output, on the model's own inputs.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import onnxscript.optimizer
import onnxslim
from onnx import ModelProto, NodeProto, numpy_helper
from runtimes import load_inputs

LEVELS = onnxruntime.GraphOptimizationLevel
PRODUCTS = ("Conv", "FusedConv", "Gemm", "FusedGemm", "MatMul", "FusedMatMul", "LSTM", "GRU")


def session(model: Path, level: Any, saved: Path | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level, options.log_severity_level = level, 4
    if saved:
        options.optimized_model_filepath = str(saved)
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def by_runtime(level: Any) -> Callable[[Path, Path], Any]:
    def optimize(model: Path, output: Path) -> None:
        onnx.save(onnx.load(model), output.with_suffix(".whole"))
        session(output.with_suffix(".whole"), level, output)

    return optimize


OPTIMIZERS: dict[str, Callable[[Path, Path], Any]] = {
    "ORT basic": by_runtime(LEVELS.ORT_ENABLE_BASIC),
    "ORT extended": by_runtime(LEVELS.ORT_ENABLE_EXTENDED),
    "onnxslim": lambda model, output: onnx.save(onnxslim.slim(onnx.load(model)), output),
    "onnxscript": lambda model, output: onnx.save(onnxscript.optimizer.optimize(onnx.load(model)), output),
}


def scale_operand(model: ModelProto, node: NodeProto, position: int, factor: float, ranks: range) -> bool:
    for stored in model.graph.initializer:
        is_float = stored.data_type == onnx.TensorProto.FLOAT
        if is_float and len(stored.dims) in ranks and stored.name in node.input[position : position + 1]:
            values = numpy_helper.to_array(stored) * np.float32(factor)
            node.input[position] = stored.name + ".planted"
            model.graph.initializer.append(numpy_helper.from_array(values, node.input[position]))
            return True
    return False


def drop_bias(model: ModelProto, node: NodeProto) -> bool:
    if node.op_type in ("Add", "BiasGelu"):
        return any(scale_operand(model, node, position, 0, range(1, 2)) for position in (0, 1))
    return node.op_type in PRODUCTS and scale_operand(
        model, node, 3 if node.op_type in ("LSTM", "GRU") else 2, 0, range(1, 3)
    )


def shift_weight(model: ModelProto, node: NodeProto) -> bool:
    return node.op_type in PRODUCTS and scale_operand(model, node, 1, 1.01, range(2, 5))


def change_epsilon(_model: ModelProto, node: NodeProto) -> bool:
    """To the default of another framework."""
    for attribute in node.attribute:
        if attribute.name == "epsilon":
            attribute.f = (
                1e-5 if attribute.f < 5e-6 else 1e-3 if node.op_type == "BatchNormalization" else 1e-6
            )
            return True
    return False


def change_axis(_model: ModelProto, node: NodeProto) -> bool:
    for attribute in node.attribute:
        if attribute.name == "axis" and node.op_type in ("Softmax", "LayerNormalization"):
            attribute.i -= 1
            return True
    return False


FAULTS = {"bias": drop_bias, "weight": shift_weight, "epsilon": change_epsilon, "axis": change_axis}


def plant(fault: str, optimized: Path, output: Path, inputs: Any, chooser: random.Random) -> str | None:
    """Gives the name of the node that was changed."""
    right = session(optimized, LEVELS.ORT_DISABLE_ALL).run(None, inputs)[0]
    model = onnx.load(optimized)
    for position in chooser.sample(range(len(model.graph.node)), len(model.graph.node)):
        node = model.graph.node[position]
        if not FAULTS[fault](model, node):
            continue
        onnx.save(model, output)
        try:
            change = np.abs(session(output, LEVELS.ORT_DISABLE_ALL).run(None, inputs)[0] - right).max()
            # A softmax ignores the bias of the keys, so dropping that one changes only the rounding.
            if change > (1e-5 * np.abs(right).max() if fault == "bias" else 0):
                return str(node.name or node.output[0])
        except onnxruntime.capi.onnxruntime_pybind11_state.Fail:
            pass  # the fault made the model invalid
        model = onnx.load(optimized)
    return None


def decide(arguments: Any, folder: Path, second: Path) -> tuple[Any, float]:
    report = second.with_suffix(".json")
    inputs = [f"--input={path.stem}={path}" for path in folder.glob("*.npy")]
    command = [arguments.tenet, "equiv", folder / "model.onnx", second, "--math=fast", f"--json={report}"]
    start = time.perf_counter()
    done = subprocess.run(
        [*command, *inputs, f"--timeout={arguments.timeout}"], capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 1, 3):
        return {"verdict": "refused", "detail": done.stderr, "parting": None}, seconds
    return json.loads(report.read_text())["outputs"][0], seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("--tenet", type=Path, required=True, help="the tenet binary")
    parser.add_argument("--timeout", type=float, default=10)
    parser.add_argument("--only", default="*", help="a glob of the models' names")
    parser.add_argument("--no-faults", action="store_true")
    parser.add_argument("--seed", type=int, default=0, help="chooses where the faults go")
    parser.add_argument("--keep", type=Path, help="leave the optimised and faulty models in this folder")
    arguments = parser.parse_args()
    chooser = random.Random(arguments.seed)
    pairs: Counter[str] = Counter()
    faults: Counter[str] = Counter()
    located = 0

    def tally(counts: Counter[str], folder: Path, second: Path, wanted: str) -> Any:
        found, seconds = decide(arguments, folder, second)
        counts[
            found["verdict"] if seconds <= arguments.timeout or found["verdict"] != wanted else "late"
        ] += 1
        note = "" if found["verdict"] == wanted else " ".join(found["detail"].split())[:200]
        print(f"{folder.name:26} {second.stem:24} {found['verdict']:8} {seconds:5.1f} s  {note}", flush=True)
        return found

    for folder in sorted(arguments.models.glob(arguments.only)):
        with tempfile.TemporaryDirectory() as name:
            scratch = arguments.keep / folder.name if arguments.keep else Path(name)
            scratch.mkdir(parents=True, exist_ok=True)
            outputs = [scratch / f"{optimizer}.onnx" for optimizer in OPTIMIZERS]
            for optimize, output in zip(OPTIMIZERS.values(), outputs, strict=True):
                if not output.exists():
                    optimize(folder / "model.onnx", output)
                tally(pairs, folder, output, "proved")
            for fault in () if arguments.no_faults else 2 * list(FAULTS):
                optimized = chooser.choice(outputs)
                faulty = scratch / f"{optimized.stem}, {fault}.onnx"
                if node := plant(fault, optimized, faulty, load_inputs(folder), chooser):
                    parting = tally(faults, folder, faulty, "refuted")["parting"]
                    located += parting is not None and parting["second"]["name"] == node
    print(f"{pairs.total()} pairs: {dict(pairs)}")
    print(f"{faults.total()} faults: {dict(faults)}; {located} were placed at the very node")
    return 1 if faults["proved"] else 0


if __name__ == "__main__":
    sys.exit(main())
