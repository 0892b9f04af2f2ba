#!/usr/bin/env python3
"""Write the benchmark workloads as ONNX files.

Every runtime under comparison reads the same files. Each OUT_DIR/NAME holds model.onnx and one .npy file
per input. A non-zero seed also moves the sizes off their round values, so that a result cannot depend on
one shape.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper


class Net:
    """A model under construction. Its methods take and give the names of tensors."""

    def __init__(self, seed: int, divisor: int = 1, period: int | None = None) -> None:
        """The divisor makes the sizes smaller. Values that repeat with a period compress well."""
        self.seed = seed
        self.divisor = divisor
        self.period = period
        self.rng = np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.inputs: dict[str, NDArray[np.floating]] = {}
        self.dtype: type[np.floating] = np.float32

    def size(self, round_size: int) -> int:
        return (int(round_size * self.rng.uniform(0.7, 1.2)) if self.seed else round_size) // self.divisor

    def normal(self, shape: tuple[int, ...]) -> NDArray[np.float32]:
        return np.resize(self.rng.standard_normal(self.period or shape, dtype=np.float32), shape)

    def input(self, name: str, *shape: int) -> str:
        self.inputs[name] = self.normal(shape).astype(self.dtype)
        return name

    def const(self, array: ArrayLike) -> str:
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def ints(self, *values: int) -> str:
        return self.const(np.array(values, dtype=np.int64))

    def weight(self, *shape: int, fan_in: int) -> str:
        return self.const(self.normal(shape) / np.float32(fan_in**0.5))

    def op(self, kind: str, *args: str, **attributes: Any) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, args, [name], **attributes))
        return name

    def dense(self, x: str, n_in: int, n_out: int) -> str:
        product = self.op("MatMul", x, self.weight(n_in, n_out, fan_in=n_in))
        return self.op("Add", product, self.weight(n_out, fan_in=n_in))

    def conv(self, x: str, c_in: int, c_out: int, k: int, stride: int = 1) -> str:
        fan_in = c_in * k * k
        w, b = self.weight(c_out, c_in, k, k, fan_in=fan_in), self.weight(c_out, fan_in=fan_in)
        return self.op("Conv", x, w, b, kernel_shape=[k, k], strides=[stride] * 2, pads=[k // 2] * 4, group=1)

    def norm(self, x: str, n: int) -> str:
        return self.op("LayerNormalization", x, self.weight(n, fan_in=1), self.weight(n, fan_in=n), axis=-1)

    def attention(self, q: str, k: str, v: str, depth: int) -> str:
        scores = self.op("MatMul", q, self.op("Transpose", k, perm=[0, 1, 3, 2]))
        scaled = self.op("Mul", scores, self.const(np.float32(depth**-0.5)))
        return self.op("MatMul", self.op("Softmax", scaled, axis=-1), v)

    def save(self, folder: Path, result: str) -> None:
        self.nodes.append(helper.make_node("Identity", [result], ["y"]))
        element = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        inputs = [helper.make_tensor_value_info(k, element, v.shape) for k, v in self.inputs.items()]
        output = helper.make_tensor_value_info("y", element, None)
        graph = helper.make_graph(self.nodes, folder.name, inputs, [output], self.weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(onnx.shape_inference.infer_shapes(model), folder / "model.onnx")
        for name, value in self.inputs.items():
            np.save(folder / f"{name}.npy", value)


def gemm(n: Net) -> str:
    m, k, p = n.size(1024), n.size(1024), n.size(1024)
    return n.op("MatMul", n.input("a", m, k), n.input("b", k, p))


def gemm_f16(n: Net) -> str:
    n.dtype = np.float16
    return gemm(n)


def gemv(n: Net) -> str:
    k = n.size(4096)
    return n.dense(n.input("x", 1, k), k, n.size(4096))


def softmax(n: Net) -> str:
    return n.op("Softmax", n.input("x", n.size(4096), n.size(1024)), axis=-1)


def norm_gelu(n: Net) -> str:
    rows, width = n.size(4096), n.size(1024)
    x = n.input("x", rows, width)
    return n.op("Add", n.op("Gelu", n.norm(n.op("Add", x, n.input("r", rows, width)), width)), x)


def transpose_reduce(n: Net) -> str:
    rows, cols = n.size(2048), n.size(2048)
    d = n.op("Sub", n.input("a", rows, cols), n.op("Transpose", n.input("b", cols, rows)))
    return n.op("ReduceSum", n.op("Mul", d, d), n.ints(0), keepdims=0)


def conv3x3(n: Net) -> str:
    channels, side = n.size(64), n.size(56)
    return n.op("Relu", n.conv(n.input("x", 4, channels, side, side), channels, channels, 3))


def attention(n: Net) -> str:
    length = n.size(1024)
    q, k, v = (n.input(name, 1, 8, length, 64) for name in "qkv")
    return n.attention(q, k, v, 64)


def encoder(n: Net) -> str:
    length, width, heads = n.size(128), 512, 8
    x = n.input("x", 1, length, width)
    split, merge = n.ints(1, length, heads, width // heads), n.ints(1, length, width)

    def swap_heads(t: str) -> str:
        return n.op("Transpose", t, perm=[0, 2, 1, 3])

    for _ in range(4):
        h = n.norm(x, width)
        q, k, v = (swap_heads(n.op("Reshape", n.dense(h, width, width), split)) for _ in range(3))
        mixed = n.op("Reshape", swap_heads(n.attention(q, k, v, width // heads)), merge)
        x = n.op("Add", x, n.dense(mixed, width, width))
        hidden = n.op("Gelu", n.dense(n.norm(x, width), width, 4 * width))
        x = n.op("Add", x, n.dense(hidden, 4 * width, width))
    return x


def resnet18(n: Net) -> str:
    side = n.size(224)
    x = n.op("Relu", n.conv(n.input("x", 1, 3, side, side), 3, 64, 7, stride=2))
    x, c_in = n.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 64
    for c_out in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = c_out // c_in
        y = n.conv(n.op("Relu", n.conv(x, c_in, c_out, 3, stride)), c_out, c_out, 3)
        shortcut = x if stride == 1 else n.conv(x, c_in, c_out, 1, stride)
        x, c_in = n.op("Relu", n.op("Add", y, shortcut)), c_out
    return n.dense(n.op("Flatten", n.op("GlobalAveragePool", x)), 512, 1000)


WORKLOADS: dict[str, Callable[[Net], str]] = {
    build.__name__: build
    for build in (gemm, gemv, softmax, norm_gelu, transpose_reduce, conv3x3, attention, encoder, resnet18)
}
GPU_WORKLOADS = WORKLOADS | {"gemm_f16": gemm_f16}


def write_workload(name: str, seed: int, out: Path, divisor: int = 1, period: int | None = None) -> Path:
    """Write one workload under `out`, and return its folder."""
    net = Net(seed, divisor, period)
    net.save(out / name, GPU_WORKLOADS[name](net))
    return out / name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("seed", type=int, nargs="?", default=0)
    args = parser.parse_args()
    for name in WORKLOADS:
        write_workload(name, args.seed, args.out_dir)


if __name__ == "__main__":
    main()
