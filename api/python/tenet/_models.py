"""Models and tensors in files."""

import os
from collections.abc import Mapping
from typing import Any

from . import _native
from ._native import Options, Tensor
from ._transforms import argument_from

#: A .onnx or .tenet file, the bytes of an ONNX model, or an `onnx.ModelProto`.
ModelSource = str | os.PathLike[str] | bytes | Any


class Model:
    """What `load` gives. It keeps its compilations and states, and can be called in `grad` and `compile`."""

    def __init__(self, source: ModelSource, options: Options) -> None:
        if isinstance(source, str | os.PathLike):
            self._model = _native.Model.load(os.fspath(source), options)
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
        given = {name: argument_from(value) for name, value in {**(inputs or {}), **more}.items()}
        results = self._model.run(given)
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
