"""Models and tensors in files."""

import os
from collections.abc import Mapping
from typing import Any

from . import _native
from ._native import Options, Tensor

#: A .onnx or .tenet file, the bytes of an ONNX model, or an `onnx.ModelProto`.
ModelSource = str | os.PathLike[str] | bytes | Any


class Model:
    """What `load` gives. An ONNX model is compiled for the shapes of each run, and keeps its last few."""

    def __init__(self, source: ModelSource, options: Options) -> None:
        self._options = options
        self._model: _native.Model | _native.Program
        if isinstance(source, str | os.PathLike):
            path = os.fspath(source)
            is_text = path.lower().endswith(".tenet")
            self._model = _native.Program.load(path) if is_text else _native.Model.load(path, options)
        else:
            encoded = source if isinstance(source, bytes) else source.SerializeToString()
            self._model = _native.Model.decode(encoded, options)

    @property
    def inputs(self) -> list[str]:
        return self._model.inputs

    @property
    def outputs(self) -> list[str]:
        return self._model.outputs

    def run(self, inputs: Mapping[str, Any] | None = None, /, **more: Any) -> dict[str, Tensor]:
        """Gives the outputs in the model's order. Arrays are read where they lie."""
        given = {name: _native.from_dlpack(value) for name, value in {**(inputs or {}), **more}.items()}
        model = self._model
        results = model.run(given, self._options) if isinstance(model, _native.Program) else model.run(given)
        return {name: results[name] for name in self.outputs}

    def __repr__(self) -> str:
        return f"<model ({', '.join(self.inputs)}) -> ({', '.join(self.outputs)})>"


def load(source: ModelSource, options: Options | None = None) -> Model:
    """Takes a .onnx or .tenet file, an `onnx.ModelProto` or its bytes."""
    return Model(source, options or Options())


def run(source: ModelSource, inputs: Mapping[str, Any], options: Options | None = None) -> dict[str, Tensor]:
    """Loads a model and runs it once."""
    return load(source, options).run(inputs)


def load_tensors(path: str | os.PathLike[str]) -> dict[str, Tensor]:
    """Reads a .safetensors or .npz file."""
    return _native.load_tensors(os.fspath(path))


def save_tensors(path: str | os.PathLike[str], tensors: Mapping[str, Any]) -> None:
    """Writes a .safetensors file."""
    _native.save_tensors(os.fspath(path), {name: _native.from_dlpack(one) for name, one in tensors.items()})
