"""Optimises a model with onnxslim."""

from pathlib import Path

import onnx
import onnxslim


def optimize(model: Path, optimized: Path) -> None:
    onnx.save(onnxslim.slim(onnx.load(model)), optimized)


if __name__ == "__main__":
    from protocol import serve_optimizer

    serve_optimizer(optimize, shares_source=True)
