"""Models and tensors in files."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from . import _native
from ._native import BoundModel, Equivalence, Gradients, Optimization, Options, Program, Tensor
from ._transforms import argument_from

#: A .onnx or .tenet file, a Program, the bytes of an ONNX model, or an `onnx.ModelProto`.
ModelSource = str | os.PathLike[str] | Program | bytes | Any
#: The size of each named dimension, or its least and greatest if it is to stay symbolic.
Dims = Mapping[str, int | tuple[int, int]]


def _source(source: ModelSource) -> Any:
    return source if isinstance(source, str | os.PathLike | Program | bytes) else source.SerializeToString()


class Model:
    """What `load` gives. It keeps its compilations and states, and can be called in `grad` and `compile`."""

    def __init__(
        self, source: ModelSource, options: Options, dims: Dims | None = None, quantize: bool = False
    ) -> None:
        self._model = _native.Model.load(_source(source), options, dims or {}, quantize)

    @property
    def inputs(self) -> list[str]:
        return self._model.inputs

    @property
    def outputs(self) -> list[str]:
        return self._model.outputs

    @property
    def compilations(self) -> int:
        """How many times it has been compiled."""
        return self._model.compilations

    def run(self, inputs: Mapping[str, Any] | None = None, /, **more: Any) -> dict[str, Tensor]:
        """Gives the outputs in the model's order. Arrays are read where they lie."""
        given = {name: argument_from(value) for name, value in {**(inputs or {}), **more}.items()}
        results = self._model.run(given)
        return {name: results[name] for name in self.outputs}

    def __repr__(self) -> str:
        return f"<model ({', '.join(self.inputs)}) -> ({', '.join(self.outputs)})>"


def load(
    source: ModelSource, options: Options | None = None, *, dims: Dims | None = None, quantize: bool = False
) -> Model:
    """Takes a .onnx or .tenet file, a Program, an `onnx.ModelProto` or its bytes."""
    return Model(source, options or Options(), dims, quantize)


def run(source: ModelSource, inputs: Mapping[str, Any], options: Options | None = None) -> dict[str, Tensor]:
    """Loads a model and runs it once."""
    return load(source, options).run(inputs)


def bind(
    source: ModelSource,
    inputs: Mapping[str, Any] | None = None,
    options: Options | None = None,
    *,
    dims: Dims | None = None,
    quantize: bool = False,
    seed: int | None = None,
    gradients: Gradients | None = None,
    use: Literal["run", "compile", "export"] | None = None,
) -> BoundModel:
    """Gives a model its inputs, to validate, check, time or print it. With a `seed`, the rest are made up.

    With neither, its `use` is "compile", which needs only their shapes.
    """
    given = {name: _native.tensor(value) for name, value in (inputs or {}).items()}
    use = use or ("compile" if inputs is None and seed is None else "run")
    return _native.bind(
        _source(source), given, options or Options(), dims or {}, quantize, seed, gradients, use
    )


def equiv(
    first: ModelSource,
    second: ModelSource,
    *,
    dims: Dims | None = None,
    math: str = "exact",
    timeout: float = 120,
    smt_lib: bool = False,
    inputs: Mapping[str, Any] | None = None,
) -> Equivalence:
    """Proves that the second model can take the place of the first, or finds inputs on which they differ.

    The `inputs` are tried first, and give the sizes that `dims` does not.
    """
    given = {name: _native.tensor(value) for name, value in (inputs or {}).items()}
    return _native.equiv(_source(first), _source(second), dims or {}, math, timeout, smt_lib, given)


def optimize(
    source: ModelSource,
    output: str | os.PathLike[str] | None = None,
    *,
    math: str = "default",
    rules: str | os.PathLike[str] | None = None,
    disable: Sequence[str] = (),
    dims: Dims | None = None,
    check: bool = True,
) -> Optimization:
    """Rewrites an ONNX model by proved rules. It goes to `output` or, with none, to the result's `model`.

    Raises RuntimeError, and writes nothing, if the check finds that the two models differ.
    """
    path = "" if output is None else os.fspath(output)
    done = _native.optimize(_source(source), path, math, rules, list(disable), dims or {}, check)
    if done.check == "differs":
        raise RuntimeError(f"the optimised model differs from the original: {done.check_detail}")
    return done


def load_tensors(path: str | os.PathLike[str]) -> dict[str, Tensor]:
    """Reads a .safetensors or .npz file."""
    return _native.load_tensors(os.fspath(path))


def save_tensors(path: str | os.PathLike[str], tensors: Mapping[str, Any]) -> None:
    """Writes a .safetensors file."""
    _native.save_tensors(os.fspath(path), {name: _native.from_dlpack(one) for name, one in tensors.items()})
