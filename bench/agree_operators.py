#!/usr/bin/env python3
"""Check operators against ONNX Runtime on sizes and attributes that the onnx package's cases leave out."""

import argparse
import itertools
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from runtimes import OnnxRuntime
from tenet_command import Tenet, TenetError

RNG = np.random.default_rng(0)
Operand = NDArray[Any] | None


@dataclass
class Case:
    operator: str
    operands: list[Operand]
    attributes: dict[str, Any]
    outputs: int = 1
    opset: int = 22


def floats(*shape: int, low: float = -1, high: float = 1) -> NDArray[Any]:
    return RNG.uniform(low, high, shape).astype(np.float32)


def ints(limit: int, *shape: int, dtype: Any = np.int64) -> NDArray[Any]:
    return RNG.integers(0, limit, shape).astype(dtype)


def f32(*values: float) -> NDArray[Any]:
    return np.array(values, np.float32)


def functions() -> Iterator[Case]:
    edges = f32(0, -0.0, 1e-30, -1e-6, 0.5, 1, -1, 1.0001, 30, -89, 1e20, np.inf, -np.inf, np.nan)
    for operator in ("Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"):
        yield Case(operator, [np.concatenate([edges, floats(200, low=-3, high=3)])], {})
    for dtype, digits in ((np.float32, 37), (np.float64, 300)):
        a, b = (floats(2, 300) * 10 ** RNG.uniform(-digits, digits, (2, 300))).astype(dtype)
        yield Case("Mod", [a, b], {"fmod": 1})
    yield Case("CumSum", [ints(100, 3, 70001), np.array(1)], {"exclusive": 1, "reverse": 1})
    yield Case("Det", [floats(3, 9, 9)], {})
    for equation, shapes in (
        ("ab,bc,cd->da", [(3, 4), (4, 5), (5, 6)]),
        ("...ij,jk", [(2, 3, 4), (4, 5)]),
        ("iji,j->i", [(3, 4, 3), (4,)]),
    ):
        yield Case("Einsum", [floats(*shape) for shape in shapes], {"equation": equation})
    yield Case("DFT", [floats(2, 30, 3, 2), np.array(21), np.array(1)], {"inverse": 1})
    yield Case("STFT", [floats(2, 900, 1), np.array(160), floats(256)], {})


def selections() -> Iterator[Case]:
    for length, largest in itertools.product((300, 50000), (0, 1)):
        yield Case(
            "TopK",
            [ints(length // 3, 2, length, dtype=np.float32) - 50, np.array([40])],
            {"largest": largest},
            2,
        )
    yield Case("NonZero", [ints(2, 5, 700, 3)], {})
    yield Case("NonZero", [np.zeros((2, 3), np.float32)], {})
    for ordered in (0, 1):
        yield Case("Unique", [ints(500, 3000)], {"sorted": ordered}, 4)
        yield Case("Unique", [ints(2, 3, 40, dtype=np.float32)], {"sorted": ordered, "axis": 1}, 4)
    for centred, threshold in ((0, 0.4), (1, 0.4), (0, 2)):
        operands: list[Operand] = [
            floats(2, 300, 4, low=0.1),
            floats(2, 3, 300),
            np.array([25]),
            f32(0.3),
            f32(threshold),
        ]
        yield Case("NonMaxSuppression", operands, {"center_point_box": centred})
    yield Case("NonMaxSuppression", [floats(1, 8400, 4), floats(1, 8, 8400), np.array([100]), f32(0.5)], {})
    for reduction in ("add", "mul", "max", "min"):
        yield Case(
            "ScatterElements", [floats(7, 5), ints(14, 40, 4) - 7, floats(40, 4)], {"reduction": reduction}
        )
    yield Case(
        "ScatterND",
        [ints(9, 50, 6, 4), np.stack([ints(50, 3000), ints(6, 3000)], -1), ints(9, 3000, 4)],
        {"reduction": "add"},
    )
    yield Case("GatherND", [floats(2, 5, 6, 3), ints(10, 2, 4, 7, 2) - 5], {"batch_dims": 1})


def images() -> Iterator[Case]:
    image = floats(2, 4, 9, 12)
    for opset, mode, scale in itertools.product((9, 10, 19), ("nearest", "linear"), (2.5, 0.7)):
        operands: list[Operand] = [image, *([None] if opset > 10 else []), f32(1, 1, scale, 2)]
        if opset > 9 or scale > 1:
            yield Case("Resize" if opset > 9 else "Upsample", operands, {"mode": mode}, opset=opset)
    for transformation in ("half_pixel", "align_corners", "pytorch_half_pixel", "asymmetric"):
        yield Case(
            "Resize",
            [image, None, None, np.array([2, 4, 20, 5])],
            {"mode": "cubic", "coordinate_transformation_mode": transformation},
        )
    for scale in (0.25, 1.5):
        aligned = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
        yield Case("Resize", [image, None, f32(1, 1, scale, scale)], aligned)
    for size, aligns in itertools.product(([1, 2, 3, 4], [2, 1, 2, 3, 4]), (0, 1)):
        theta = floats(size[0], len(size) - 2, len(size) - 1)
        yield Case("AffineGrid", [theta, np.array(size)], {"align_corners": aligns})
    for opset, count in ((18, 2), (21, 4)):
        yield Case(
            "GroupNormalization", [image, floats(count), floats(count)], {"num_groups": 2}, opset=opset
        )
    for mode, padding, aligns in itertools.product(
        ("nearest", "linear"), ("zeros", "border", "reflection"), (0, 1)
    ):
        yield Case(
            "GridSample",
            [image, floats(2, 5, 6, 2, low=-4, high=4)],
            {"mode": mode, "padding_mode": padding, "align_corners": aligns},
        )
    regions = np.concatenate([floats(6, 2, low=-3, high=8), floats(6, 2, low=9, high=30)], 1)
    for transformation in ("half_pixel", "output_half_pixel"):
        attributes = {
            "output_height": 3,
            "output_width": 2,
            "spatial_scale": 0.5,
            "coordinate_transformation_mode": transformation,
        }
        yield Case("RoiAlign", [image, regions, ints(2, 6)], attributes, opset=16)
    window: dict[str, Any] = {"strides": [2, 3], "dilations": [2, 1], "pads": [1, 0, 2, 1]}
    yield Case(
        "ConvTranspose",
        [image, floats(4, 3, 3, 4), floats(6)],
        window | {"group": 2, "output_padding": [1, 2]},
    )
    for auto_pad in ("SAME_UPPER", "SAME_LOWER"):
        yield Case("ConvTranspose", [image, floats(4, 3, 3, 4)], {"strides": [2, 2], "auto_pad": auto_pad})
    yield Case(
        "DeformConv",
        [image, floats(6, 2, 3, 2), floats(2, 24, 4, 4) * 3, floats(6), floats(2, 12, 4, 4)],
        window | {"group": 2, "offset_group": 2},
    )
    for order in (0, 1):
        yield Case("MaxPool", [image], window | {"kernel_shape": [3, 2], "storage_order": order}, 2)
    yield Case("GlobalLpPool", [image], {"p": 3}, opset=21)


def recurrences() -> Iterator[Case]:
    for (operator, gates), direction in itertools.product(
        (("RNN", 1), ("GRU", 3), ("LSTM", 4)), ("reverse", "bidirectional")
    ):
        count = 2 if direction == "bidirectional" else 1
        operands: list[Operand] = [
            floats(6, 3, 4),
            floats(count, gates * 5, 4),
            floats(count, gates * 5, 5),
            floats(count, gates * 10),
            np.array([6, 2, 4], np.int32),
            floats(count, 3, 5),
        ]
        attributes: dict[str, Any] = {"hidden_size": 5, "direction": direction}
        if operator == "LSTM":
            yield Case(operator, [*operands, floats(count, 3, 5), floats(count, 15)], attributes, 3)
        else:
            yield Case(operator, operands, attributes | {"clip": 0.8}, 2)
        if operator == "GRU":
            activations = {
                "activations": ["HardSigmoid", "Softsign"] * count,
                "activation_alpha": [0.3] * count,
                "activation_beta": [0.4] * count,
            }
            yield Case(operator, operands, attributes | activations | {"linear_before_reset": 1}, 2)


def integers() -> Iterator[Case]:
    def octets(*shape: int) -> NDArray[Any]:
        return ints(256, *shape, dtype=np.uint8)

    yield Case("MatMulInteger", [octets(2, 37, 131), octets(131, 70), octets(), octets(70)], {})
    yield Case(
        "ConvInteger",
        [octets(2, 10, 9, 8), octets(6, 5, 3, 3), octets(), octets()],
        {"group": 2, "pads": [1, 1, 1, 1]},
    )
    scale = np.array(2**-6, np.float32)
    yield Case(
        "QLinearConv",
        [
            octets(1, 7, 9, 8),
            scale,
            octets(),
            octets(6, 7, 3, 3),
            scale,
            octets(),
            scale * 64,
            octets(),
            ints(999, 6, dtype=np.int32),
        ],
        {},
    )
    for values in (floats(1000), floats(10, low=1, high=2), np.zeros(4, np.float32)):
        yield Case("DynamicQuantizeLinear", [values], {}, 3)


def fusions() -> Iterator[Case]:
    def fused(name: str, operands: list[Operand], outputs: int = 1, **attributes: Any) -> Case:
        return Case("com.microsoft." + name, operands, attributes, outputs)

    rows, vector = floats(2, 5, 8), floats(8)
    convolution: list[Operand] = [floats(1, 4, 6, 6), floats(6, 2, 3, 3), floats(6), floats(1, 6, 4, 4)]
    for activation, parameters in (("Clip", [-0.3, 0.4]), ("LeakyRelu", [0.2]), ("HardSigmoid", [0.3, 0.4])):
        yield fused("FusedConv", convolution, group=2, activation=activation, activation_params=parameters)
    yield fused(
        "FusedGemm",
        [floats(5, 3), floats(8, 5), vector],
        transA=1,
        transB=1,
        alpha=0.5,
        activation="LeakyRelu",
        activation_alpha=0.3,
    )
    for flags in itertools.product((0, 1), repeat=4):
        names = dict(zip(("transA", "transB", "transBatchA", "transBatchB"), flags, strict=True))
        yield fused("FusedMatMul", [floats(3, 3, 3, 3), floats(3, 3, 3, 3)], 1, alpha=0.7, **names)
    yield fused("Gelu", [rows])
    yield fused("BiasGelu", [rows, vector])
    yield fused("FastGelu", [rows, vector])
    yield fused("QuickGelu", [rows], alpha=1.3)
    yield fused("SkipLayerNormalization", [rows, floats(5, 8), vector, floats(8), floats(8)], epsilon=0.01)
    yield fused("SkipSimplifiedLayerNormalization", [rows, floats(2, 5, 8), vector, floats(8)], epsilon=0.01)
    yield Case("SimplifiedLayerNormalization", [rows, floats(5, 8)], {"axis": 1, "epsilon": 0.01})
    ids, flags32 = ints(7, 2, 5, dtype=np.int32), ints(2, 2, 5, dtype=np.int32)
    tables: list[Operand] = [floats(7, 8), floats(9, 8), floats(2, 8), vector, floats(8)]
    yield fused("EmbedLayerNormalization", [ids, flags32, *tables, flags32], 3)
    yield fused("EmbedLayerNormalization", [ids, flags32, *tables, None, ids], 2)


def fused_attention() -> Iterator[Case]:
    def fused(name: str, operands: list[Operand], outputs: int = 1, **attributes: Any) -> Case:
        return Case("com.microsoft." + name, operands, attributes, outputs)

    def i32(*values: int) -> NDArray[Any]:
        return np.array(values, np.int32)

    rows = floats(2, 3, 8)
    masks = (
        None,
        i32(5, 2),
        i32(5, 4, 1, 0),
        ints(2, 2, 5, dtype=np.int32),
        ints(2, 2, 3, 5, dtype=np.int32),
    )
    for mask, causal in itertools.product(masks, (0, 1)):
        # A small filter value shows that a masked key is only weighed down.
        settings: dict[str, Any] = {"num_heads": 2, "unidirectional": causal, "mask_filter_value": -2.0}
        yield fused(
            "Attention", [rows, floats(8, 24), floats(24), mask, floats(2, 2, 2, 2, 4)], 2, **settings
        )
        if mask is None or mask.shape != (4,):
            operands: list[Operand] = [
                rows,
                floats(2, 3, 8),
                floats(2, 3, 8),
                floats(24),
                mask,
                floats(1, 2, 3, 5),
            ]
            yield fused(
                "MultiHeadAttention", [*operands, floats(2, 2, 2, 4), floats(2, 2, 2, 4)], 3, **settings
            )
    yield fused(
        "Attention",
        [rows, floats(8, 20), floats(20), None, None, floats(2, 1, 3, 3)],
        num_heads=2,
        qkv_hidden_sizes=[4, 4, 12],
        scale=0.3,
    )
    yield fused("MultiHeadAttention", [rows, floats(2, 2, 6, 4), floats(2, 2, 6, 4)], num_heads=2)
    yield fused("MultiHeadAttention", [rows, floats(2, 6, 8), floats(2, 6, 8)], num_heads=2, unidirectional=1)
    angles = floats(12, 8) * 3
    tables: list[Operand] = [np.cos(angles), np.sin(angles)]
    for interleaved, positions in itertools.product((0, 1), (np.array([4]), ints(12, 2, 3))):
        yield fused("RotaryEmbedding", [floats(2, 3, 32), positions, *tables], interleaved=interleaved)
        yield fused(
            "RotaryEmbedding",
            [floats(2, 2, 3, 24), positions, *tables],
            num_heads=2,
            rotary_embedding_dim=16,
            interleaved=interleaved,
        )
    prompt: list[Operand] = [
        floats(2, 3, 64),
        None,
        None,
        None,
        None,
        i32(2, 2),
        np.array(3, np.int32),
        *tables,
    ]
    yield fused("GroupQueryAttention", [*prompt, ints(8, 2, 3)], 3, num_heads=2, kv_num_heads=1, do_rotary=1)
    variants: list[dict[str, Any]] = [
        {},
        {"do_rotary": 1},
        {"local_window_size": 2},
        {"softcap": 0.5, "scale": 0.7},
        {"smooth_softmax": 1},
    ]
    # A first prompt, a step with samples of two lengths, and a later prompt.
    for (steps, past, lengths), variant in itertools.product(
        ((3, 0, [2, 2]), (1, 5, [5, 3]), (2, 4, [5])), variants
    ):
        batch = len(lengths)
        cache: list[Operand] = [floats(batch, 2, past, 16) if past else None for _ in range(2)]
        rest: list[Operand] = [
            *cache,
            i32(*lengths),
            np.array(past + steps, np.int32),
            *(tables if "do_rotary" in variant else []),
        ]
        apart: list[Operand] = [floats(batch, steps, 64), floats(batch, steps, 32), floats(batch, steps, 32)]
        packed: list[Operand] = [floats(batch, steps, 128), None, None]
        for operands in (apart, packed):
            yield fused("GroupQueryAttention", [*operands, *rest], 3, num_heads=4, kv_num_heads=2, **variant)


def write_case(case: Case, folder: Path) -> None:
    names = ["" if operand is None else f"x{i}" for i, operand in enumerate(case.operands)]
    inputs = []
    for name, operand in zip(names, case.operands, strict=True):
        if operand is not None:
            np.save(folder / f"{name}.npy", operand)
            inputs.append(
                helper.make_tensor_value_info(
                    name, numpy_helper.from_array(np.asarray(operand)).data_type, operand.shape
                )
            )
    outputs = [f"y{i}" for i in range(case.outputs)]
    domain, _, operator = case.operator.rpartition(".")
    node = helper.make_node(operator, names, outputs, domain=domain, **case.attributes)
    graph = helper.make_graph(
        [node], "case", inputs, [helper.make_empty_tensor_value_info(name) for name in outputs]
    )
    onnx.save(
        helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid("", case.opset), helper.make_opsetid("com.microsoft", 1)],
            ir_version=10,
        ),
        folder / "model.onnx",
    )


def problem_in(case: Case, tenet: Tenet) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        write_case(case, Path(scratch))
        expected = OnnxRuntime(1).run(Path(scratch))
        try:
            results = tenet.run(Path(scratch))
        except TenetError as failure:
            return str(failure)
    # Elementwise functions are held to each value, and sums to the size of their terms.
    floor = 0 if case.operator == "Mod" or (len(case.operands) == 1 and not case.attributes) else 2e-5
    for a, b in zip(results, expected, strict=True):
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            return f"{a.dtype}{list(a.shape)}, not {b.dtype}{list(b.shape)}"
        close = np.isclose(a, b, rtol=2e-5, atol=floor, equal_nan=True) if a.dtype.kind == "f" else a == b
        if not close.all():
            return f"{a[~close][:3]}, not {b[~close][:3]}"
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenet", type=Path, required=True, help="the tenet binary")
    tenet = Tenet(parser.parse_args().tenet.resolve())
    cases = [
        *functions(),
        *selections(),
        *images(),
        *recurrences(),
        *integers(),
        *fusions(),
        *fused_attention(),
    ]
    # It warns of every cache that grows.
    onnxruntime.set_default_logger_severity(3)
    failures = 0
    for case in cases:
        if problem := problem_in(case, tenet):
            print(f"{case.operator} in opset {case.opset}, {case.attributes}: {problem}", flush=True)
            failures += 1
    print(f"{len(cases) - failures} of {len(cases)} operator cases agree with ONNX Runtime")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
