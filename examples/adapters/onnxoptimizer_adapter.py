"""Optimises a model with onnxoptimizer."""

from pathlib import Path

import onnx
import onnxoptimizer


def optimize(model: Path, optimized: Path) -> None:
    onnx.save(onnxoptimizer.optimize(onnx.load(model)), optimized)


if __name__ == "__main__":
    from protocol import serve_optimizer

    serve_optimizer(optimize, shares_source=True)
