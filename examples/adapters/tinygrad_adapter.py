"""Runs a model in tinygrad. Its variable DEV chooses the device."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tinygrad.nn.onnx import OnnxRunner


def run(model: Path, inputs: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tensor.numpy() for name, tensor in OnnxRunner(model)(inputs).items()}


if __name__ == "__main__":
    from protocol import serve

    serve(run, shares_source=True)
