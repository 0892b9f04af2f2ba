"""Compares a dynamically quantised model with ONNX Runtime.

A last-bit difference now and then tips one rounding to 8 bits, and later layers magnify that. So the outputs
are compared with every DynamicQuantizeLinear pinned to ONNX Runtime's result, and each of those by itself.
"""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from runtimes import TOLERANCE, OnnxRuntime, disagreement
from tenet_command import Tenet, input_files

MOST_TIPPED = 1e-3


@dataclass(frozen=True)
class Int8Agreement:
    error: float  # of the outputs and the scales, with the roundings pinned
    tipped: float  # the share of the integers that differ
    steps: int  # their greatest difference
    free_error: float  # of the outputs, with nothing pinned
    peer_sensitivity: float  # the same, of ONNX Runtime against itself with float weights one bit higher

    @property
    def agrees(self) -> bool:
        return self.error < TOLERANCE and self.tipped < MOST_TIPPED and self.steps <= 1


def save_beside_inputs(model: onnx.ModelProto, source: Path, folder: Path) -> Path:
    onnx.save(model, folder / "model.onnx")
    for path in input_files(source).values():
        shutil.copy(path, folder)
    return folder


def nudged(model: onnx.ModelProto) -> onnx.ModelProto:
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and tensor.dims:
            tensor.CopyFrom(
                numpy_helper.from_array(
                    np.nextafter(numpy_helper.to_array(tensor), np.float32(np.inf)), tensor.name
                )
            )
    return model


def compare_int8(source: Path, tenet: Tenet, peer: OnnxRuntime) -> Int8Agreement:
    model = onnx.load(source / "model.onnx")
    graph = model.graph
    count = len(graph.output)
    roundings = [node for node in graph.node if node.op_type == "DynamicQuantizeLinear"]
    names = [name for node in roundings for name in node.output]
    graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sensitive = peer.run(save_beside_inputs(nudged(onnx.load(source / "model.onnx")), source, folder))
        expected = peer.run(save_beside_inputs(model, source, folder))
        pins = {name: f"pinned_{i}" for i, name in enumerate(names)}
        for node in graph.node:
            node.input[:] = [pins.get(name, name) for name in node.input]
        for pin, value in zip(pins.values(), expected[count:], strict=True):
            np.save(folder / pin, value)
            graph.input.append(
                helper.make_tensor_value_info(pin, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
            )
        results = tenet.run(save_beside_inputs(model, source, folder))

    pairs = list(zip(results, expected, strict=True))
    steps = np.concatenate([np.abs(a.astype(int) - b).ravel() for a, b in pairs if b.dtype == np.uint8])
    error = max(disagreement([a], [b]) for a, b in pairs if b.dtype != np.uint8)
    free_error = disagreement(tenet.run(source), expected[:count])
    return Int8Agreement(
        error,
        float(np.mean(steps != 0)),
        int(steps.max()),
        free_error,
        disagreement(sensitive, expected[:count]),
    )
