"""`tenet.optimize`, held against the onnx package's own evaluator and checker."""

import itertools
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
import tenet
from onnx.reference import ReferenceEvaluator
from optimizer_cases import CASES, NORM, ints, model_of, number


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def inputs_for(model, size):
    random = np.random.default_rng(1)
    shapes = {
        value.name: [axis.dim_value or size for axis in value.type.tensor_type.shape.dim]
        for value in model.graph.input
    }
    return {name: random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}


def assert_agree(first, second, inputs):
    results = (ReferenceEvaluator(model).run(None, inputs) for model in (first, second))
    for expected, actual in zip(*results, strict=True):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5 * np.abs(expected).max(initial=1))


def optimized(model, **options):
    done = tenet.optimize(model, **options)
    result = onnx.load_from_string(done.model)
    onnx.checker.check_model(result, full_check=True)
    return result, done


def operators(model):
    return " ".join(node.op_type for node in model.graph.node)


@pytest.mark.parametrize("name", CASES)
def test_leaves_these_operators_and_the_same_results(name):
    model, exact, fast = CASES[name]
    for mode, expected in ("exact", exact), ("fast", fast or exact):
        result, done = optimized(model, math=mode)
        assert operators(result) == expected
        assert done.check == "agrees"
        assert mode == "fast" or done.check_error == 0
        for size in 4, 5:
            assert_agree(model, result, inputs_for(model, size))


PRODUCTS = model_of(
    "g (float[n, 3, 4] x, float[3, 4] z) => (float[?, ?, ?] y, float[5, 3] u) { a = MatMul(x, v) "
    "b = MatMul(x, w) "
    "y = Concat<axis = 2>(a, b) p = MatMul(z, v) u = Transpose(p) }",
    v=(4, 5),
    w=(4, 2),
)
OWN_RULES = """table mine for f32
joined: concat(matmul(a, b), matmul(a, d), k) => matmul(a, concat(b, d, k)) if k == rank(a) - 1
turned: transposed(matmul(a, b)) => matmul(transposed(b), transposed(a))
"""


def test_applies_the_users_rules_once_they_are_proved():
    result, done = optimized(PRODUCTS, rules=OWN_RULES)
    assert operators(result) == "MatMul Gemm"
    assert (done.rules["mine.joined"], done.rules["mine.turned"]) == (1, 1)
    assert_agree(PRODUCTS, result, inputs_for(PRODUCTS, 2))
    with pytest.raises(tenet.Error, match="refuted"):
        tenet.optimize(PRODUCTS, rules="table mine for f32\nswap: concat(a, b, k) => concat(b, a, k)")


def test_applies_a_rule_with_several_outputs():
    model = model_of(
        "g (float[n, 3, 4] x) => (float[?, ?, ?] y, float[?, ?, ?] z) { q = MatMul(x, u) k = MatMul(x, v) "
        "y = Mul(q, k) p = MatMul(x, w) z = Relu(p) }",
        u=(4, 5),
        v=(4, 5),
        w=(4, 2),
    )
    rules = """table mine for f32
shared: matmul(a, b), matmul(a, d)
  => split(matmul(a, concat(b, d, rank(a) - 1)), rank(a) - 1, dim(b, rank(a) - 1))
"""
    result, done = optimized(model, rules=rules)
    assert operators(result) == "MatMul Slice Slice Mul Slice Relu"
    assert (done.check, done.check_error) == ("agrees", 0)
    assert_agree(model, result, inputs_for(model, 2))


def test_every_graph_rule_takes_part_in_some_change():
    used = set(tenet.optimize(PRODUCTS, rules=OWN_RULES, check=False).rules)
    for (model, _, _), mode in itertools.product(CASES.values(), ["exact", "fast"]):
        used |= set(tenet.optimize(model, math=mode, check=False).rules)
    tables = Path(__file__).parents[3] / "rules/tables/graph"
    shipped = set()
    for path in tables.rglob("*.rules"):
        for table, body in re.findall(
            r"^table (\w+).*\n((?:(?!table ).*\n)*)", path.read_text(), re.MULTILINE
        ):
            shipped |= {f"{table}.{rule}" for rule in re.findall(r"^(\w+)", body, re.MULTILINE)}
    assert len(shipped) > 50
    assert shipped - used == set()


def test_says_what_fast_math_would_add_and_can_leave_a_rule_out():
    model = CASES["batch norm into a strided conv"][0]
    done = tenet.optimize(model)
    assert (done.nodes_after, done.fast_saving, done.fast_rules["weights.conv_channels"]) == (2, 1, 1)
    assert "--math fast would remove 1 more" in str(done)
    assert tenet.optimize(model, math="fast", disable=["conv_channels"]).nodes_after == 2


def test_axes_that_share_a_name_may_differ_unless_that_is_promised():
    model = model_of(
        "g (float[n] x, float[n] z) => (int64[1] y, int64[1] u) "
        "{ a = Shape(x) b = Shape(z) y = Sub(a, b) s = Add(x, z) u = Shape(s) }"
    )
    for lengths in (1, 5), (5, 1):
        inputs = dict(zip("xz", (np.ones(length, np.float32) for length in lengths), strict=True))
        assert_agree(model, optimized(model)[0], inputs)
    assert operators(optimized(model, dims={"n": (1, 9)})[0]) == "Shape"
    assert operators(optimized(model, dims={"n": 3})[0]) == ""
    with pytest.raises(tenet.InputError, match='no dimension "m"'):
        tenet.optimize(model, dims={"m": 3})


def test_an_open_size_may_be_zero_or_huge():
    model = model_of(
        "g (float[n] x) => (int64[1] y, bool[1] any) "
        "{ a = Slice(x, zero, many) y = Shape(a) s = Shape(x) any = Greater(s, zero) }",
        zero=ints(0),
        many=ints(2**31),
    )
    result = optimized(model)[0]
    assert operators(result) == operators(model)


@pytest.mark.parametrize(
    ("inputs", "node", "shapes", "expected"),
    [
        (
            "float[n, 2, 2] x, float[m, 2, 2] z",
            'Einsum<equation = "...ij,...jk->...ik">(x, z)',
            [(1, 2, 2), (3, 2, 2)],
            [3, 2, 2],
        ),
        ("float[1, 1, 10] x", "Resize(x, , scales)", [(1, 1, 10)], [1, 1, 7]),
        (
            "float[n, 1, h, 5] x",
            "MaxPool<ceil_mode = 1, kernel_shape = [2, 2], strides = [2, 2], pads = [1, 1, 1, 1]>(x)",
            [(1, 1, 4, 5)],
            [1, 1, 3, 3],
        ),
    ],
)
def test_sizes_that_onnx_infers_wrongly_are_not_folded(inputs, node, shapes, expected):
    model = model_of(
        f"g ({inputs}) => (int64[?] y) {{ r = {node} y = Shape(r) }}", scales=np.float32([1, 1, 0.7])
    )
    result = onnx.load_from_string(tenet.optimize(model, check=False).model)
    given = {name: np.ones(shape, np.float32) for name, shape in zip("xz", shapes, strict=False)}
    assert tenet.load(result).run(**given)["y"].tolist() == expected


@pytest.mark.parametrize("later", ["Relu(y)", "Exp(k)", "Identity(a)"])
def test_a_subgraph_may_use_a_name_that_is_defined_after_it(later):
    model = model_of(
        "g (float[2] x) => (float[2] y, float[2] t) { a = Abs(x) y = Loop(n, go, a) "
        "<body = b (int64 i, bool c, float[2] v) => (bool d, float[2] t) { d = Identity(c) t = Neg(v) }> "
        f"t = {later} }}",
        n=np.int64(3),
        go=np.bool_(True),
        k=(2,),
    )
    assert optimized(model)[1].check == "agrees"


def test_unknown_and_random_nodes_stay_even_if_they_are_dead_or_repeated():
    model = model_of(
        "g (float[2] x) => (float[2] y) <float[2] a, float[2] b> { dead = RandomNormalLike(x) "
        "r = RandomNormalLike(x) "
        "a = ai.onnx.ml.Binarizer(x) b = ai.onnx.ml.Binarizer(x) y = Sum(a, b, r) }"
    )
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    result, done = optimized(model)
    assert (result, done.check) == (model, "agrees")


def test_a_default_is_not_a_constant_and_random_numbers_are_not_shared():
    model = model_of(
        "g (float[4] x, float[4] k) => (float[4] y) "
        "{ e = Exp(k) a = RandomUniformLike(x) b = RandomUniformLike(x) d = Sub(a, b) y = Add(e, d) }",
        k=(4,),
    )
    assert optimized(model, math="fast")[0] == model


def test_what_is_not_touched_comes_back_as_it_was():
    model = model_of(
        "g (float[n, 2, 8, 8] x, bool p) => (float[n, 4, 6, 6] y, float[?, ?, ?, ?] z) "
        "<float[n, 2, 8, 8] o> {"
        "[first] i = Identity(x) [foreign] o = other.Mystery<mode = 3>(i) [unread] log = other.Print(x) "
        "[conv] c = Conv(o, k) [norm] y = BatchNormalization(c, g, b, m, v) [inner] j = Identity(y) "
        "[choice] z = If(p) "
        "<then_branch = a () => (float[?, ?, ?, ?] r) { r = Neg(j) }, "
        "else_branch = b () => (float[?, ?, ?, ?] s) { s = Abs(j) }> }",
        k=(4, 2, 3, 3),
        **NORM,
    )
    model.doc_string = model.graph.node[1].doc_string = "kept"
    onnx.helper.set_model_props(model, {"author": "nobody"})
    result, done = optimized(model, math="fast")
    assert [node.name for node in result.graph.node] == ["foreign", "unread", "norm", "Identity", "choice"]
    assert (result.graph.node[2].op_type, done.check) == ("Conv", "agrees")
    model.graph.node[1].input[0] = "x"
    assert [result.graph.node[0], result.graph.node[4]] == [model.graph.node[1], model.graph.node[6]]
    for field in "input", "output", "value_info":
        assert getattr(result.graph, field) == getattr(model.graph, field)

    # With no type for the foreign result, the conv still knows its channels, but nothing can be run.
    del model.graph.value_info[:]
    done = tenet.optimize(model, math="fast")
    assert (done.nodes_after, done.check) == (5, "skipped")
    result.ClearField("graph")
    model.ClearField("graph")
    assert result == model


def test_weights_stay_quantised_and_large_fills_stay_small():
    model = model_of(
        "g (float[600, 600] x) => (float[600, 600] y) "
        "{ w = DequantizeLinear(q, scale) a = Mul(x, w) r = Range(one, end, one) c = Tile(r, times) "
        "d = Reshape(c, shape) y = Add(a, d) }",
        q=np.arange(600).astype(np.int8),
        scale=number(0.1),
        one=number(1),
        end=number(601),
        times=ints(600),
        shape=ints(600, 600),
    )
    result = optimized(model)[0]
    assert operators(result).startswith("DequantizeLinear Mul")
    assert result.ByteSize() < 10_000


def test_external_weights_go_beside_the_output(tmp_path):
    model = model_of(
        "g (float[n, 64] x) => (float[n, 64] y) { a = MatMul(x, v) t = Transpose(w) y = MatMul(a, t) }",
        v=(64, 64),
        w=(64, 64),
    )
    inputs = inputs_for(model, 3)
    source = tmp_path / "in.onnx"
    onnx.save(model, source, save_as_external_data=True, location="out.onnx.data")
    with pytest.raises(tenet.InputError, match="would overwrite"):
        tenet.optimize(source, tmp_path / "out.onnx")
    with pytest.raises(tenet.InputError, match="would overwrite"):
        tenet.optimize(source, source)
    with pytest.raises(tenet.InputError, match="needs a path"):
        tenet.optimize(source)
    output = tmp_path / "new/out.onnx"
    assert tenet.optimize(source, output).nodes_after == 2
    assert sorted(path.name for path in output.parent.iterdir()) == ["out.onnx", "out.onnx.data"]
    assert output.stat().st_size < 1000
    onnx.checker.check_model(output)
    assert_agree(onnx.load(source), onnx.load(output), inputs)


def test_the_check_catches_what_fast_math_breaks(tmp_path):
    model = model_of(
        "g (float[4] x) => (float[4] y) { a = Add(x, big) y = Sub(a, big) }",
        big=np.float32([1e8, 2e8, 3e8, 4e8]),
    )
    with pytest.raises(RuntimeError, match=r'"y"\[\d\] was 0'):
        tenet.optimize(model, tmp_path / "out.onnx", math="fast")
    assert not (tmp_path / "out.onnx").exists()
    assert tenet.optimize(model, math="fast", check=False).check == "skipped"
    assert tenet.optimize(model).nodes_after == 2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Neg(z)", 'nothing before it gives its input "z"'),
        ("a = Neg(y) y = Neg(a)", "nothing before it gives its input"),
        ("y = Neg(x) y = Abs(x)", '"y" is already defined'),
        ("a = Neg(x)", 'no node gives the output "y"'),
    ],
)
def test_a_broken_graph_is_refused(body, message):
    with pytest.raises(tenet.InputError, match=message):
        tenet.optimize(model_of(f"g (float[2] x) => (float[2] y) {{ {body} }}"))
