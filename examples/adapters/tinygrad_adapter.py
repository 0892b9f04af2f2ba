"""Puts tinygrad under `tenet fuzz --exec`. Its variable DEV chooses the device."""

from pathlib import Path

from protocol import Arrays, serve
from tinygrad.nn.onnx import OnnxRunner


def run(model: Path, inputs: Arrays) -> Arrays:
    return {name: tensor.numpy() for name, tensor in OnnxRunner(model)(inputs).items()}


if __name__ == "__main__":
    serve(run)
