"""A workload in PyTorch, op by op, at full f32 precision."""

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
}


class TorchModel:
    def __init__(self, folder: Path, device: str) -> None:
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        self.device = device
        self.nodes = json.loads((folder / "nodes.json").read_text())
        self.inputs = [file.stem for file in folder.glob("*.npy")]
        self.leaves = {}
        for file in folder.rglob("*.npy"):
            array = np.load(file)
            self.leaves[file.stem] = (
                array.tolist() if array.dtype == np.int64 else torch.from_numpy(array).to(device)
            )

    def run(self) -> Any:
        values = dict(self.leaves)
        for node in self.nodes:
            values[node["output"]] = OPERATORS[node["op"]](
                *(values[name] for name in node["inputs"]), **node["attributes"]
            )
        return values["y"]

    def disagreement(self, file: Path) -> float:
        """As max|a - b| / max|b|."""
        own = self.run().cpu().numpy()
        return float(np.abs(np.load(file) - own).max() / np.abs(own).max())

    def median_ms(self) -> float:
        """On a GPU it is measured as Tenet's is: after the inputs' upload, around the replay of a graph."""
        self.run()
        if self.device == "cpu":
            began = time.perf_counter()
            self.run()
            return 1e3 * (time.perf_counter() - began)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self.run()
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        pinned = {name: self.leaves[name].cpu().pin_memory() for name in self.inputs}
        times = []
        for _ in range(RUNS):
            for name, host in pinned.items():
                self.leaves[name].copy_(host, non_blocking=True)
            start.record()
            graph.replay()
            end.record()
            end.synchronize()
            times.append(float(start.elapsed_time(end)))
        return statistics.median(times)
