"""Optimises a model with onnxscript."""

from pathlib import Path

import onnx
import onnxscript.optimizer


def optimize(model: Path, optimized: Path) -> None:
    onnx.save(onnxscript.optimizer.optimize(onnx.load(model)), optimized)


if __name__ == "__main__":
    from protocol import serve_optimizer

    serve_optimizer(optimize, shares_source=True)
