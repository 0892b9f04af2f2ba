"""`equiv` on what optimisers do to ONNX models, and on their faults."""

import numpy as np
import onnx
import onnx.parser
import pytest
import tenet

f32 = np.float32


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(f32)


def model(inputs, nodes, opset=18, declared=None, **stored):
    head = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "my": 1]>'
    made = onnx.parser.parse_model(f"{head} g ({inputs}) => (float[] y) {{ {nodes} }}")
    for name, values in stored.items():
        made.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), name))
    for name, shape in (declared or {}).items():
        made.graph.value_info.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
    return made


def decide(first, second, math="fast", timeout=30, **options):
    return tenet.equiv(first, second, math=math, timeout=timeout, **options).outputs[0]


IMAGE = "float[n, 4, 8, 8] x"
BATCHES = {"n": (1, 64)}
POOL = "p = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)"
NORM = {"g": noise(6), "b": noise(6, seed=1), "m": noise(6, seed=2), "v": noise(6, seed=3) ** 2}
WEIGHTS = noise(6, 4, 3, 3) / 6
UNFOLDED = model(
    IMAGE,
    POOL
    + " [conv] c = Conv<pads = [1, 1, 1, 1]>(p, w) [norm] t = BatchNormalization(c, g, b, m, v) y = Relu(t)",
    w=WEIGHTS,
    **NORM,
)


def folded(epsilon=1e-5, edit=lambda weights: None):
    factor = NORM["g"] / np.sqrt(NORM["v"] + f32(epsilon))
    weights = WEIGHTS * factor.reshape(6, 1, 1, 1)
    edit(weights)
    nodes = POOL + ' [fused] y = com.microsoft.FusedConv<pads = [1, 1, 1, 1], activation = "Relu">(p, w, b)'
    return model(IMAGE, nodes, w=weights, b=NORM["b"] - NORM["m"] * factor)


def test_a_folded_batch_norm_is_proved_given_its_rounding():
    found = decide(UNFOLDED, folded(), dims=BATCHES)
    assert found.verdict == "proved"
    assert 0 < found.rounding.largest <= found.rounding.limit == 16
    assert "within 16 roundings" in found.detail
    assert decide(UNFOLDED, folded(), "exact", dims=BATCHES).verdict == "refuted"
    assert decide(UNFOLDED, folded(), "default", timeout=2, dims=BATCHES).verdict == "unknown"


def test_a_fault_in_the_folding_is_refuted_and_placed():
    def one_weight(weights):
        weights[3, 2, 1, 0] *= 1.01

    for wrong in (folded(epsilon=1e-3), folded(edit=one_weight)):
        found = decide(UNFOLDED, wrong, dims=BATCHES)
        assert (found.verdict, found.rounding) == ("refuted", None)
        assert (found.parting.first.name, found.parting.second.name) == ("conv", "fused")
        assert 0 < found.largest_difference < 1


def test_a_wrong_epsilon_is_refuted_although_rounding_hides_it():
    nodes = "a = MatMul(x, w) [norm] n = LayerNormalization<epsilon = {}>(a, g) t = Tanh(n) y = MatMul(t, w)"
    pair = [model("float[4, 32] x", nodes.format(e), w=noise(32, 32) / 3, g=noise(32)) for e in (1e-5, 1e-6)]
    found = decide(*pair)
    assert (found.verdict, found.parting.second.name) == ("refuted", "norm")
    assert found.largest_difference < 1e-4


@pytest.mark.parametrize("math", ["exact", "fast"])
def test_merged_projections_are_proved_with_no_rounding(math):
    parts = {name: noise(48, 40, seed=seed) for seed, name in enumerate("qkv")}
    rest = "t = Transpose(b) s = MatMul(a, t) p = Softmax(s) y = MatMul(p, c)"
    apart = model("float[5, 48] x", "a = MatMul(x, q) b = MatMul(x, k) c = MatMul(x, v) " + rest, **parts)
    merged = "m = MatMul(x, w) a, b, c = Split<axis = 1, num_outputs = 3>(m) " + rest
    found = decide(apart, model("float[5, 48] x", merged, w=np.hstack(list(parts.values()))), math)
    assert (found.verdict, found.rounding) == ("proved", None)
    swapped = np.hstack([parts[name] for name in "kqv"])
    assert decide(apart, model("float[5, 48] x", merged, w=swapped), math).verdict == "refuted"


def test_two_products_with_weights_are_one():
    u, w = noise(40, 50), noise(50, 7)
    both = model("float[3, 40] x", "t = MatMul(x, u) y = MatMul(t, w)", u=u, w=w)
    assert decide(both, model("float[3, 40] x", "y = MatMul(x, w)", w=u @ w)).verdict == "proved"


def test_a_table_that_another_library_folded_is_proved():
    angles = noise(64, 8) * 20
    computed = model("float[64, 8] x", "c = Cos(a) y = Mul(x, c)", a=angles)
    stored = model("float[64, 8] x", "y = Mul(x, c)", c=np.cos(angles.astype(float)).astype(f32))
    assert decide(computed, stored).verdict == "proved"


def test_a_relu_before_an_unsigned_quantisation_is_needless():
    def pair(zero):
        nodes = "r = {}(x) q = QuantizeLinear(r, s, z) y = DequantizeLinear(q, s, z)"
        return [
            model("float[9] x", nodes.format(op), s=f32(0.07), z=np.uint8(zero))
            for op in ("Relu", "Identity")
        ]

    assert decide(*pair(0)).verdict == "proved"
    assert decide(*pair(3)).verdict == "refuted"


def test_a_huge_mask_does_not_hide_a_dropped_bias():
    inputs, least = "float[6] x, float[6] m", np.finfo(f32).min
    first = "k = Sub(one, m) h = Mul(k, low) a = Add(x, b) s = Add(a, h) y = Mul(s, c)"
    second = "k = Sub(one, m) h = Mul(k, low) a = Mul(x, c) y = Add(a, h)"
    common = {"one": f32(1), "c": f32(0.3)}
    pair = (
        model(inputs, first, low=least, b=noise(6), **common),
        model(inputs, second, low=least * f32(0.3), **common),
    )
    assert decide(*pair, timeout=3).verdict != "proved"


def test_a_division_by_zero_is_not_moved_out_of_padding():
    stored = {"c": f32([1, 0]).reshape(2, 1), "p": np.array([0, 1, 0, 1])}
    pair = [
        model("float[2, 3] x", nodes, **stored)
        for nodes in ("d = Div(x, c) y = Pad(d, p)", "d = Pad(x, p) y = Div(d, c)")
    ]
    assert decide(*pair).verdict == "refuted"


def test_values_past_a_bound_and_the_last_row_of_a_table_are_tried():
    clipped = [model("float[200] x", "s = Softplus(x) y = Clip(s, , c)", c=f32(bound)) for bound in (6, 7)]
    assert decide(*clipped).verdict == "refuted"
    table = noise(5000, 4)
    damaged = np.vstack([table[:-1], np.zeros((1, 4), f32)])
    assert (
        decide(*[model("int64[3] x", "y = Gather(t, x)", t=t) for t in (table, damaged)]).verdict == "refuted"
    )


@pytest.mark.parametrize("declared", [None, {"u": [2, 3]}])
def test_a_shared_unknown_operator_is_an_unknown_function(declared):
    def around(before, level=1):
        return model(
            "float[2, 3] x", f"{before} u = my.Mystery<level = {level}>(t) y = Relu(u)", declared=declared
        )

    first = around("n = Neg(x) t = Neg(n)")
    same = tenet.equiv(first, around("t = Identity(x)"))
    assert (same.verdict, same.unknown_operators) == ("proved", ["my.Mystery"])
    assert "my.Mystery gives equal results" in same.outputs[0].detail
    assert "input 0 of" in decide(first, around("t = Neg(x)")).detail
    for other in (around("t = Neg(x)"), around("t = Identity(x)", level=2)):
        assert decide(first, other).verdict == "unknown"
    with pytest.raises(ValueError, match=r"my\.Mystery"):
        decide(first, model("float[2, 3] x", "y = Relu(x)"))


def test_an_unknown_result_takes_no_type_from_a_namesake_and_zeros_have_signs():
    first = model("float[4] x", "t = my.F(x) y = Relu(t)")
    second = model("float[4] x", "u = my.F(x) t = ReduceMax(u) y = Relu(t)", declared={"t": [1]})
    assert decide(first, second, "exact").verdict == "unknown"
    signed = [model("float[4] x", f"y = my.F<a = {zero}>(x)") for zero in ("0.0", "-0.0")]
    assert decide(*signed, "exact").verdict == "unknown"


def test_the_second_model_may_name_its_dimensions_otherwise():
    pair = [model(f"float[{names}] x", "y = Relu(x)") for names in ("a, b", "b, a")]
    assert tenet.equiv(*pair, dims={"a": (1, 3), "b": (2, 3)})


def test_a_shape_that_holds_at_one_size_only_is_refuted():
    first = model("float[n, 6] x", "y = Reshape(x, s)", s=np.array([-1, 3]))
    for second in (
        model("float[n, 6] x", "y = Reshape(x, s)", s=np.array([10, 3])),
        model("float[5, 6] x", "y = Reshape(x, s)", s=np.array([-1, 3])),
    ):
        found = tenet.equiv(first, second, dims={"n": (1, 8)})
        assert found.verdict == "refuted"
        assert found.difference.error
        assert found.difference.inputs["x"].shape[0] != 5
    renamed = model("float[rows, 6] x", "y = Reshape(x, s)", s=np.array([-1, 3]))
    assert tenet.equiv(first, renamed, dims={"n": (1, 8)})


def test_a_given_input_is_tried_first_and_gives_the_sizes():
    pair = [model("float[n] x", "y = Add(x, c)", c=f32(c)) for c in (1, 2)]
    found = tenet.equiv(*pair, inputs={"x": f32([7, 8, 9])})
    assert found.difference.inputs["x"].numpy().tolist() == [7, 8, 9]
    with pytest.raises(ValueError, match="neither program has an input"):
        tenet.equiv(*pair, inputs={"z": f32([7])})
