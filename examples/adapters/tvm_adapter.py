"""Compiles a model with TVM's Relax for the CPU, and runs it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
import tvm
from tvm.relax.frontend.onnx import from_onnx


def run(model: Path, inputs: Mapping[str, Any]) -> dict[str, Any]:
    proto = onnx.load(model)
    try:
        module = from_onnx(proto, {name: list(value.shape) for name, value in inputs.items()})
    except tvm.error.OpNotImplemented as error:
        raise NotImplementedError(error) from error
    module = tvm.relax.transform.DecomposeOpsForInference()(module)
    machine = tvm.relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
    results = machine["main"](*(tvm.runtime.tensor(inputs[port.name]) for port in proto.graph.input))
    outputs = proto.graph.output
    # A result of Shape is not a tensor.
    arrays = [
        one.numpy() if hasattr(one, "numpy") else list(one)
        for one in ([results] if len(outputs) == 1 else results)
    ]
    return dict(zip((port.name for port in outputs), arrays, strict=True))


if __name__ == "__main__":
    from protocol import serve

    serve(run, shares_source=True)
