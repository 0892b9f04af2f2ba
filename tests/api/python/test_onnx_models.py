"""ONNX models that the installed package has no cases for: later opsets, and forms that real tools write."""

import numpy as np
import onnx
import onnx.parser
import pytest
import tenet
import tenet.backend
from onnx import helper, numpy_helper

INF = np.inf
f32 = np.float32


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(f32)


def model_of(nodes, opset=21, outputs="y", functions="", **stored):
    """A model with no inputs, whose operands are initializers."""
    head = f'<ir_version: 10, opset_import: ["" : {opset}, "my" : 1]>'
    model = onnx.parser.parse_model(f"{head} g () => ({outputs}) {{ {nodes} }} {functions}")
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(x), name) for name, x in stored.items())
    return model


def results(model, backend="eval"):
    return tenet.backend.run_model(model, [], backend=backend)


def expect(got, right):
    assert got.shape == np.shape(right)
    if got.dtype.kind == "f":
        np.testing.assert_allclose(got, right, rtol=2e-5, atol=1e-6)
    else:
        assert got.tolist() == np.asarray(right).tolist()


def case(name, opset, nodes, right, **stored):
    return pytest.param(model_of(nodes, opset, **stored), right, id=name)


X = f32([1, -2, 3])
LINE = f32([[[1, 3, 2, 0]]])
ONE = np.ones((1, 1, 1), f32)
IMAGE = np.arange(8, dtype=f32).reshape(1, 2, 2, 2)
BREAK = """<body = b (int64 i, bool c, float v) => (bool more, float w) {
    w = Add(v, v) more = Less(w, limit) }>"""
SCAN = """<num_scan_inputs = 1, body = b (float s, float v) => (float t, float u) {
    t = Add(s, v) u = Identity(t) }>"""

# fmt: off
FORMS = [
    case("unsorted", 21, "y = Neg(r) r = Relu(h) h = Neg(x)", [0, -2, 0], x=X),
    case("unsorted_capture", 21, """y = If(k)<then_branch = t () => (a) { a = Neg(n) n = Abs(r) },
         else_branch = e () => (b) { b = Abs(x) }> r = Relu(x)""", [-1, 0, -3], x=X, k=True),
    case("unsorted_function", 21, "y = my.F(x)", [-1, 0, -3], x=X,
         functions='<domain: "my", opset_import: ["" : 21]> F (a) => (b) { b = Neg(c) c = Relu(a) }'),
    case("break", 21, f"y = Loop(n, , x){BREAK}", 8, n=10, x=f32(1), limit=f32(7)),
    case("break_without_count", 21, f'y = Loop("", , x){BREAK}', 8, x=f32(1), limit=f32(7)),
    case("counter_as_vector", 21, """y = Loop(n, go)<body = b (int64[1] i, bool c) => (bool d, int64[1] j) {
         d = Identity(c) j = Identity(i) }>""", [[0], [1]], n=2, go=True),
    case("scan_lengths", 8, f"s, y = Scan(n, z, x){SCAN}", [[1, 3, 0], [4, 9, 15]],
         n=[2, 3], z=f32([0, 0]), x=f32([[1, 2, 3], [4, 5, 6]])),
    case("unused_strings", 21, 's = Constant<value_string = "a">() y = Neg(x)', -X, x=X, note=["b"]),
    case("private_attribute", 21, 'y = Neg<__origin = "tool">(x)', -X, x=X),
    case("pads_and_auto_pad", 21,
         'y = MaxPool<kernel_shape = [3], pads = [2, 2], auto_pad = "SAME_UPPER">(x)',
         [[[3, 3, 3, 2]]], x=LINE),
    case("empty_auto_pad", 21, 'y = MaxPool<kernel_shape = [3], auto_pad = "">(x)', [[[3, 3]]], x=LINE),
    case("empty_strides", 21, "y = MaxPool<kernel_shape = [3], strides: ints = []>(x)", [[[3, 3]]], x=LINE),
    case("empty_squeeze_axes", 11, "y = Squeeze<axes: ints = []>(x)", [1, 3, 2, 0], x=LINE),
    case("concat_empty", 21, "y = Concat<axis = 0>(e, x, v)", [X], e=noise(0, 0), x=X[None], v=f32([])),
    case("affine_activation", 21, """y = RNN<activations = ["Affine"], activation_alpha = [2.0],
         activation_beta = [1.0]>(w, w, w)""", [[[[3]]]], w=ONE),
    case("lower_case_activation", 21, """y = RNN<activations = ["scaledtanh"], activation_alpha = [2.0],
         activation_beta = [0.5]>(w, w, w)""", [[[[2 * np.tanh(0.5)]]]], w=ONE),
    case("no_steps", 21, "y = RNN(x, w, w)", np.zeros((0, 1, 1, 1)), x=ONE[:0], w=ONE),
    case("negative_pads", 21, "y = AveragePool<kernel_shape = [2], pads = [-1, 1]>(x)", [[[2.5, 1, 0]]],
         x=LINE),
    case("bias_as_a_row", 21, "y = Conv(x, w, b)", LINE + 1, x=LINE, w=ONE, b=ONE[0]),
    case("repeated_axes", 11, "h = ReduceMax<axes = [2, -1]>(x) y = Squeeze<axes = [0, 0]>(h)",
         [[3]], x=LINE),
    case("clip_by_vectors", 21, "y = Clip(x, v, v)", 1, x=f32(3), v=f32([1])),
    case("constant_and_initializer", 21, "x = Constant<value_float = 2.0>() y = Neg(x)", -2, x=X),
    case("pad_past_the_axis", 21, "y = Pad(x, p, v)", [7, 7], x=X, p=[-4, 3], v=f32(7)),
    case("pad_away_the_axis", 21, "y = Pad(x, p, v)", [7], x=X, p=[1, -3], v=f32(7)),
    case("stash_in_f64", 21, "n, y = LayerNormalization<stash_type = 11>(x, s)", [0.5],
         x=f32([2**25, 1, 1, -(2**25)]), s=np.ones(4, f32)),
    case("batch_norm_of_a_vector", 21, "y = BatchNormalization<epsilon = 0.0>(x, a, a, a, v)", [1, -0.5, 2],
         x=X, a=f32([1]), v=f32([4])),
    case("batch_norm_of_each_element", 7, "y = BatchNormalization<spatial = 0, epsilon = 0.0>(x, s, z, z, v)",
         LINE**2, x=LINE, s=LINE[0], z=0 * LINE[0], v=np.ones((1, 4), f32)),
    case("hardmax_of_nothing", 21, "y = Hardmax(x)", np.zeros((2, 0)), x=noise(2, 0)),
    case("scatter_or", 21, 'y = ScatterElements<reduction = "add">(x, i, u)', [True, True, False],
         x=[True, False, False], i=[0, 1, 1], u=[True, True, True]),
    case("scatter_and", 21, 'y = ScatterND<reduction = "mul">(x, i, u)', [False, True],
         x=[True, True], i=[[0], [0]], u=[False, True]),
    case("mvn_in_f64", 21, "y = MeanVarianceNormalization<axes = [0]>(x)", [-1, 1], x=[1e9, 1e9 + 2]),
    case("mean_loss_in_f16", 21, "y = NegativeLogLikelihoodLoss(x, t)", 40000,
         x=np.full((2, 1), -40000, np.float16), t=[0, 0]),
    case("mvn_1", 7, "y = MeanVarianceNormalization<across_channels = 1, normalize_variance = 0>(x)",
         IMAGE - 3.5, x=IMAGE),
    case("cast_1", 1, 'y = Cast<to = "INT32">(x)', [1, -2], x=f32([1.5, -2])),
    case("pad_1", 1, "y = Pad<paddings = [1, 0], value = 7.0>(x)", [7, 1, -2, 3], x=X),
    case("tile_1", 1, "y = Tile(x, n, a)", [[*X, *X]], x=X[None], n=f32(2), a=f32(1)),
    case("lp_pool_1", 1, "y = GlobalLpPool<p = 0.5>(x)", [[[25]]], x=f32([[[4, 9]]])),
    case("upsample_1", 1, "y = Upsample<height_scale = 1.0, width_scale = 2.0>(x)",
         IMAGE.repeat(2, 3), x=IMAGE),
    case("image_scaler", 7, "y = ImageScaler<scale = 2.0, bias = [0.0, -8.0]>(x)",
         [[[[0, 2], [4, 6]]] * 2], x=IMAGE),
    case("crop", 7, "y = Crop<border = [1, 0, 0, 1]>(x)", IMAGE[..., :1, 1:], x=IMAGE),
    case("scaled_softplus", 7, "h = Scale<scale = 2.0>(x) y = ParametricSoftplus<alpha = 3.0, beta = 0.5>(h)",
         3 * np.logaddexp(0, X), x=X),
    case("dynamic_slice", 9, "y = DynamicSlice(x, a, b)", [-2], x=X, a=[1], b=[2]),
]

LATER_OPSETS = [
    case("expm1", 29, "h = Expm1(x) y = Div(h, x)", [1, np.e - 1], x=f32([1e-10, 1])),
    case("log1p", 29, "h = Log1p(x) y = Div(h, x)", [1, INF], x=f32([1e-10, -1])),
    case("swiglu", 28, "y = SwiGLU<alpha = 2.0>(x, x)", X * X / (1 + np.exp(-2 * X)), x=X),
    case("geglu", 29, "y = GeGLU(a, b)", [1.6826895, 0], a=f32([1, 0]), b=f32([2, 5])),
    case("geglu_tail", 29, 'y = GeGLU<approximate = "tanh">(a, b)', [-70.245948], a=f32([-4]), b=f32([1e6])),
    case("floored_mod", 28, "y = Mod(a, b)",
         [2, -2, INF, 5], a=f32([-7, 7, -1, 5]), b=f32([3, -3, INF, INF])),
    case("signed_shift", 28, 'y = BitShift<direction = "RIGHT">(a, b)', [-4, -1, 0],
         a=np.int8([-8, -8, 8]), b=np.int8([1, -1, 9])),
    case("gemm_of_rank_3", 29, "y = Gemm<transA = 1>(a, b)", noise(2, 3, 4).swapaxes(1, 2) @ noise(3, 5),
         a=noise(2, 3, 4), b=noise(3, 5)),
    case("gemm_of_a_vector", 29, "y = Gemm<transA = 1>(a, b)", X @ noise(3, 5), a=X, b=noise(3, 5)),
    case("grouped_matmul", 29, "y = GroupedMatMul<transB = 1>(x, w, g, b)", [[[12], [-1]]],
         x=f32([[1, 2]]), w=f32([[[1, -1]], [[0, 1]]]), g=[[1, 0]], b=f32([[0], [10]])),
    case("log_cum_sum_exp", 29, "y = LogCumSumExp(x)", [-INF, -INF, -200, 100, 100 + np.log(2), INF, INF],
         x=f32([-INF, -INF, -200, 100, 100, INF, INF])),
    case("scatter_mean", 29, 'y = ScatterElements<reduction = "mean">(x, i, u)', [3, -2, 3],
         x=X, i=[0, -3], u=f32([2, 6])),
    case("scatter_mean_of_large_integers", 29, 'y = ScatterND<reduction = "mean">(x, i, u)', [2**63 - 2, -3],
         x=[2**63 - 1, -2], i=np.int32([[0], [1]]), u=[2**63 - 2, -3]),
    case("space_to_depth", 28, 'y = SpaceToDepth<blocksize = 2, mode = "CRD">(x)',
         IMAGE.reshape(1, 8, 1, 1), x=IMAGE),
    case("hamming_17", 28, "y = HammingWindow(n)", [4 / 46, 1], n=2),
    case("hamming_29", 29, "y = HammingWindow(n)", [0.08, 1], n=2),
    case("mvn_epsilon", 29, "y = MeanVarianceNormalization<axes = [0], epsilon = 1.0>(x)",
         [-0.5, 0.5], x=f32([0, 2])),
    case("dilated_causal_conv", 29, "y, s = CausalConvWithState<dilation = 2>(x, w, , p)",
         [[[51, 63, 12, 30]]],
         x=LINE, w=f32([[[10, 1]]]), p=f32([[[5, 6]]])),
    case("linear_attention_states", 29, """o, s, y = LinearAttention<q_num_heads = 1, kv_num_heads = 1,
         v_num_heads = 2, update_rule = "linear">(k, k, v)""", np.reshape([1, 2, 7, 10], (1, 2, 2, 1, 1)),
         k=f32([[[1], [2]]]), v=f32([[[1, 2], [3, 4]]])),
    case("pack", 29, "y = Pack<bits = 3>(x)", [136, 198, 250], x=np.arange(8, dtype=np.uint8)),
    case("unpack", 29, "y = Unpack<radix = 3, group_size = 5>(x, n)",
         [0, 1, 2, 0, 1, 1, 2], x=np.uint8([102, 7]), n=7),
]
# fmt: on


@pytest.mark.parametrize(("model", "right"), FORMS + LATER_OPSETS)
def test_the_result_is_right(model, right):
    expect(results(model)[0], right)


def test_of_two_initializers_with_one_name_the_later_counts():
    model = model_of("y = Neg(x)", x=X)
    model.graph.initializer.append(numpy_helper.from_array(f32([5]), "x"))
    expect(results(model)[0], [-5])


def test_an_output_may_be_listed_twice():
    first, _, again = results(model_of("y = Neg(x) z = Abs(x)", outputs="y, z, y", x=X))
    assert first.tolist() == again.tolist() == [-1, 2, -3]


@pytest.mark.parametrize("indices", [[1, 2], [[0, 1], [1, 0]]])
def test_a_sparse_initializer_gets_its_zeros(indices):
    model = model_of("y = Identity(x)")
    values, places = numpy_helper.from_array(f32([5, 6]), "x"), numpy_helper.from_array(np.array(indices))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [2, 2]))
    expect(results(model)[0], [[0, 5], [6, 0]])
    model.graph.sparse_initializer[0].dims[0] = 1
    with pytest.raises(tenet.InputError, match="lies outside"):
        results(model)


# fmt: off
REFUSED = [
    case("cycle", 21, "[one] y = Neg(z) [two] z = Neg(y)", 'cycle.*node "one", node "two"'),
    case("cycle_through_a_branch", 21, """y = If(k)<then_branch = t () => (a) { a = Neg(z) },
         else_branch = e () => (b) { b = Neg(k) }> z = Neg(y)""", "cycle", k=True),
    case("function_output", 21, "h = my.F(x) y = Clip(x, h)", 'no node gives the output "b"', x=X,
         functions='<domain: "my", opset_import: ["" : 21]> F (a) => (b) { c = Neg(a) }'),
    case("used_strings", 21, "y = Identity(note)", "the type STRING", note=["b"]),
    case("negative_size", 21, "y = Pad(x, p)", "Pad", x=X, p=[-5, 1]),
    case("negative_group", 29, "y = GroupedMatMul(x, w, g)", "the index -1", x=ONE[0], w=ONE, g=[[-1]]),
    case("code_too_large", 29, "y = Pack<bits = 2>(x)", "the index 4", x=np.uint8([4])),
    case("later_opset", 30, "y = Neg(x)", "opset 30", x=X),
]
# fmt: on


@pytest.mark.parametrize(("model", "message"), REFUSED)
def test_the_model_is_refused(model, message):
    with pytest.raises(tenet.InputError, match=message):
        results(model)


def attended(q, k, v, sees):
    k, v = (x.repeat(q.shape[1] // k.shape[1], 1) for x in (k, v))
    weights = np.exp(q @ k.swapaxes(2, 3) / np.sqrt(q.shape[3])) * sees
    return weights / np.maximum(weights.sum(3, keepdims=True), 1e-30) @ v


QUERY, KEY = np.arange(3)[:, None], np.arange(5)
LENGTHS = np.array([2, 4])
ENDS = LENGTHS.reshape(2, 1, 1, 1)
MASK = np.array([[0, 0, 0, 0, 0], [1, 0, 1, 0, 0], [0, 1, 1, 1, 0]], bool)


@pytest.mark.parametrize("backend", ["eval", "llvm"])
@pytest.mark.parametrize(
    ("call", "sees"),
    [
        ("<is_causal = 1>(q, k, v)", KEY <= QUERY),
        ("<is_causal = 1>(q, k, v, , , , lengths)", KEY <= QUERY + ENDS - 3),
        (
            "<is_causal = 1, left_window_size = 1>(q, new_k, new_v, , old_k, old_v)",
            abs(KEY - QUERY - 3.5) < 1,
        ),
        ("<left_window_size = 0, right_window_size = 1>(q, k, v, mask)", MASK & (abs(KEY - QUERY - 0.5) < 1)),
        ("(q, k, v, short_bias)", MASK),
    ],
)
def test_a_query_attends_to_the_keys_that_it_sees(call, sees, backend):
    q, k, v = noise(2, 4, 3, 6), noise(2, 2, 5, 6), noise(2, 2, 5, 7)
    past = {"old_k": k[:, :, :4], "old_v": v[:, :, :4], "new_k": k[:, :, 4:], "new_v": v[:, :, 4:]}
    masks = {"mask": MASK, "short_bias": f32(np.where(MASK, 0, -INF))[:, :4], "lengths": LENGTHS}
    model = model_of(f"y = Attention{call}", 29, q=q, k=k, v=v, **past, **masks)
    expect(results(model, backend)[0], attended(q, k, v, sees))
