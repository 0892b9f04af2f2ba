"""Confirms the bug reports that `tenet fuzz --output-dir` wrote, with nothing of Tenet's.

One is confirmed if its script fails, and either ONNX's reference evaluator or ONNX Runtime, with no
optimisation, gives the outputs that the report expects. The status is 1 if any is not.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx.reference
import onnxruntime


def by_reference(model: Path, inputs: dict[str, Any]) -> Any:
    return onnx.reference.ReferenceEvaluator(onnx.load(model)).run(None, inputs)


def by_plain_runtime(model: Path, inputs: dict[str, Any]) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"]).run(None, inputs)


def agrees(judge: Callable[[Path, dict[str, Any]], Any], folder: Path) -> bool:
    inputs = {path.stem: np.load(path) for path in folder.glob("inputs/*.npy")}
    ports = onnx.load(folder / "model.onnx").graph.output
    try:
        results = judge(folder / "model.onnx", inputs)
    except Exception:
        return False
    for port, result in zip(ports, results, strict=True):
        right = np.load(folder / "expected" / f"{port.name}.npy")
        share = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-4}.get(right.dtype.name, 0)
        slack = share * np.abs(right.astype(float)).max(where=np.isfinite(right), initial=0)
        if np.shape(result) != right.shape or not np.allclose(result, right, 0, slack, equal_nan=True):
            return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    scripts = sorted(parser.parse_args().folder.glob("*/reproduce.py"))
    doubts = 0
    for script in scripts:
        if not (agrees(by_reference, script.parent) or agrees(by_plain_runtime, script.parent)):
            doubt = "no other evaluator gives the expected outputs"
        elif subprocess.run([sys.executable, "-B", script], capture_output=True, check=False).returncode == 0:
            doubt = "its script passes"
        else:
            continue
        doubts += 1
        operators = [node.op_type for node in onnx.load(script.with_name("model.onnx")).graph.node]
        print(f"{script.parent.name} ({', '.join(operators)}): {doubt}")
    print(f"{len(scripts) - doubts} of {len(scripts)} reports are confirmed")
    return 1 if doubts else 0


if __name__ == "__main__":
    sys.exit(main())
