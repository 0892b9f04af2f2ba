"""A workload in PyTorch, on the fast paths that its users would take, without TF32."""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

RUNS = 50
TOLERANCES = {"float32": 1e-4, "float16": 2e-3}

OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": torch.add,
    "Sub": torch.sub,
    "Mul": torch.mul,
    "MatMul": torch.matmul,
    "Relu": torch.relu,
    "Gelu": functional.gelu,
    "Identity": lambda x: x,
    "Reshape": torch.reshape,
    "Flatten": lambda x: x.flatten(1),
    "Transpose": lambda x, perm=(1, 0): x.permute(perm),
    "Softmax": lambda x, axis: x.softmax(axis),
    "ReduceSum": lambda x, axes, keepdims: x.sum(axes, bool(keepdims)),
    "GlobalAveragePool": lambda x: x.mean((2, 3), True),
    "LayerNormalization": lambda x, scale, bias, axis: functional.layer_norm(x, x.shape[axis:], scale, bias),
    "MaxPool": lambda x, kernel_shape, strides, pads: functional.max_pool2d(
        x, kernel_shape, strides, pads[:2]
    ),
    "Conv": lambda x, w, b, strides, pads, **_: functional.conv2d(x, w, b, strides, pads[:2]),
    "Dense": lambda x, w, b: functional.linear(x, w.T, b),
    "Attention": lambda q, k, v: functional.scaled_dot_product_attention(q, k, v),
}
ATTENTION = ["Transpose", "MatMul", "Mul", "Softmax", "MatMul"]


def with_fast_paths(nodes: list[Any]) -> list[Any]:
    """The workloads list the nodes of an attention, or of a dense layer, one after another."""
    result: list[Any] = []
    for node in nodes:
        result.append(node)
        ops, inputs = ([one[key] for one in result[-len(ATTENTION) :]] for key in ("op", "inputs"))
        if ops == ATTENTION:
            fused = {"op": "Attention", "inputs": [inputs[1][0], inputs[0][0], inputs[-1][1]]}
            result[-len(ATTENTION) :] = [node | fused]
        elif ops[-2:] == ["MatMul", "Add"]:
            result[-2:] = [node | {"op": "Dense", "inputs": [*inputs[-2], inputs[-1][1]]}]
    return result


class TorchModel:
    """A function of tensors that are already on the device."""

    def __init__(self, function: Callable[..., Any], inputs: list[torch.Tensor]) -> None:
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        self.function = function
        self.inputs = inputs

    @staticmethod
    def of_workload(folder: Path, device: str) -> "TorchModel":
        def read(file: Path) -> Any:
            array = np.load(file)
            return array.tolist() if array.dtype == np.int64 else torch.from_numpy(array).to(device)

        nodes = with_fast_paths(json.loads((folder / "nodes.json").read_text()))
        inputs, weights = (
            {file.stem: read(file) for file in folder.glob(one)} for one in ("*.npy", "*/*.npy")
        )

        def run(*given: torch.Tensor) -> Any:
            values = weights | dict(zip(inputs, given, strict=True))
            for node in nodes:
                operands = [values[name] for name in node["inputs"]]
                values[node["output"]] = OPERATORS[node["op"]](*operands, **node["attributes"])
            return values["y"]

        return TorchModel(run, list(inputs.values()))

    def compiled(self) -> "TorchModel":
        torch.compiler.reset()
        return TorchModel(torch.compile(self.function, dynamic=False), self.inputs)

    def run(self) -> Any:
        with torch.no_grad():
            return self.function(*self.inputs)

    def agrees_with(self, file: Path) -> bool:
        """By max|a - b| / max|b|."""
        own = self.run().cpu().numpy()
        return bool(np.abs(np.load(file) - own).max() / np.abs(own).max() < TOLERANCES[own.dtype.name])

    def median_ms(self) -> float:
        """On a GPU it is measured as Tenet's is: after the inputs' upload, around the replay of a graph."""
        self.run()
        if not self.inputs[0].is_cuda:
            began = time.perf_counter()
            self.run()
            return 1e3 * (time.perf_counter() - began)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self.run()
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        pinned = [tensor.cpu().pin_memory() for tensor in self.inputs]
        times = []
        for _ in range(RUNS):
            for tensor, host in zip(self.inputs, pinned, strict=True):
                tensor.copy_(host, non_blocking=True)
            start.record()
            graph.replay()
            end.record()
            end.synchronize()
            times.append(float(start.elapsed_time(end)))
        return statistics.median(times)
