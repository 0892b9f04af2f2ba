"""Tenet as an `onnx.backend`. This module needs the onnx package."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.backend import base

from ._models import Model, load
from ._native import DType, InputError, MissingError, Options, Tensor, eval, tensor, zeros

# NumPy has this type only as an extension, which DLPack does not carry.
_BF16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)


def _taken(x: Any) -> Any:
    is_bf16 = isinstance(x, np.ndarray | np.generic) and x.dtype == _BF16
    return tensor(x.astype(np.float32), DType.bf16) if is_bf16 else x


def _given(x: Tensor) -> NDArray[Any]:
    return x.astype(DType.f32).numpy().astype(_BF16) if x.dtype == DType.bf16 else x.numpy().copy()


def _options_for(device: str, **options: Any) -> Options:
    kind, _, number = device.partition(":")
    if kind not in ("CPU", "CUDA"):
        raise InputError(f"there is no device {device!r}; there are CPU and CUDA")
    return Options(**{"backend": "llvm" if kind == "CPU" else "ptx", "gpu": int(number or 0), **options})


class TenetRep(base.BackendRep):
    def __init__(self, model: Model, outputs: Sequence[str] | None = None) -> None:
        """`outputs` is the graph's own list, which may have a name twice."""
        self._model = model
        self._outputs = list(outputs or model.outputs)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes arrays by name or in order, and gives a tuple that can be indexed either way."""
        if not isinstance(inputs, Mapping):
            arrays = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(arrays) != len(self._model.inputs):
                raise InputError(f"{self._model} takes {len(self._model.inputs)} inputs, not {len(arrays)}")
            inputs = dict(zip(self._model.inputs, arrays, strict=True))
        outputs = self._model.run({name: _taken(x) for name, x in inputs.items()})
        return base.namedtupledict("Outputs", self._outputs)(
            *(_given(outputs[name]) for name in self._outputs)
        )


class TenetBackend(base.Backend):
    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> TenetRep:
        """Keywords are those of `Options`. Others, such as a test runner's tolerances, are passed over."""
        known = ("backend", "math", "threads", "simulate", "cache_directory")
        loaded = load(model, _options_for(device, **{k: v for k, v in kwargs.items() if k in known}))
        is_message = isinstance(model, onnx.ModelProto)
        return TenetRep(loaded, [output.name for output in model.graph.output] if is_message else None)

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        helper = onnx.helper
        arrays = dict(zip(filter(None, node.input), inputs, strict=True))
        graph = helper.make_graph(
            [node],
            "node",
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
                for name, x in arrays.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in filter(None, node.output)],
        )
        opset = helper.make_opsetid("", kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        return cls.prepare(helper.make_model(graph, opset_imports=[opset]), device, **kwargs).run(arrays)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        try:
            eval([zeros(1)], _options_for(device))
        except (InputError, MissingError):
            return False
        return True


prepare = TenetBackend.prepare
run_model = TenetBackend.run_model
run_node = TenetBackend.run_node
supports_device = TenetBackend.supports_device
is_compatible = TenetBackend.is_compatible
