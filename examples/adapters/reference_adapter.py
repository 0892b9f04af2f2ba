"""Runs a model in ONNX's own reference evaluator."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx.reference


def run(model: Path, inputs: Mapping[str, Any]) -> dict[str, Any]:
    evaluator = onnx.reference.ReferenceEvaluator(onnx.load(model))
    return dict(zip(evaluator.output_names, evaluator.run(None, dict(inputs)), strict=True))


if __name__ == "__main__":
    from protocol import serve

    serve(run, shares_source=True)
