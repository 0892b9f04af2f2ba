"""First and second derivatives at special points, held against PyTorch's.

PyTorch works in f64 on the same inputs, and again in f32. A result may agree with either. It is not judged
where the function or the result is NaN in f64, and a second derivative is not where either is not finite.
"""

import itertools

import numpy as np
import onnx
import pytest
import tenet

torch = pytest.importorskip("torch")
F = torch.nn.functional

ONNX_TYPES = {tenet.DType.f16: "float16", tenet.DType.f32: "float", tenet.DType.f64: "double"}
EVALUATOR = tenet.Options(backend="eval")

SIZES = [0, 1e-30, 1e-10, 1e-4, 0.3, 0.5, 0.999, 1, 1.5, 2, 3, 6, 20, 60, 90, 1000, 1e10, 1e30]
POINTS = np.array([sign * size for size in SIZES for sign in (1.0, -1.0)])
PAIRS = np.array(list(itertools.product([0, 1e-30, 0.5, 1, -1, 2, -3, 90, -1000, 1e30], repeat=2))).T
ROWS = np.array(
    [
        [0, 0, 0, 0],
        [0, -0.0, 0, 3],
        [0, 2, 0, -3],
        [2, 0, -1, 4],
        [1, 1, 1, 1],
        [3, -1, 3, -1],
        [0.3, -0.5, 2, 1.5],
        [1e-30, -1e-30, 0, 1e-30],
        [20, -20, 0, 20],
        [90, -90, 1, 0],
        [1000, -1000, 0, 1000],
        [-1000, -1000, -1000, -1000],
        [1e30, 1, 0, -1e30],
    ]
)
MASKED = np.concatenate(
    [ROWS, [[0, -np.inf, 1, -np.inf], [-np.inf, -np.inf, 2, -np.inf], [-1e30, 0, 0, -1e30]]]
)
MODEST = ROWS[:-1]
FACTORS = ROWS[:-3]  # no product overflows f16
MODEST_PAIRS = PAIRS[:, ~np.isin(PAIRS, [1e-30, 1e30]).any(0)]
# PyTorch gets the sign wrong for a negative base and an exponent so large that taking 1 off it rounds.
POWERS = np.concatenate([MODEST_PAIRS, [[0, 0.5, 1, 2, 1e30], [1e30, 1e30, 1e30, 1e-30, 0.5]]], 1)
IMAGES = MODEST.reshape(3, 4, 2, 2)
SCALE, BIAS = np.array([1, 0, -2, 0.5]), np.array([0, 1, 0, -1.0])


def spread(*shape):
    """Small numbers of both signs, among them zeros and ties."""
    return (np.arange(np.prod(shape)) * 5 % 7 - 3).reshape(shape) / 2


def operator(nodes, **constants):
    """ONNX nodes that make y from x, then from a, b, c and d, as a function of tensors."""

    def run(*inputs):
        named = dict(zip("xabcd", inputs, strict=False))
        kind = ONNX_TYPES[inputs[0].dtype]
        ports = ", ".join(f"{kind}{list(x.shape)} {name}" for name, x in named.items())
        text = f'<ir_version: 10, opset_import: ["": 29]> g({ports}) => ({kind}[] y) {{ {nodes} }}'
        model = onnx.parser.parse_model(text)
        for name, value in constants.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.int64(value), name))
        return tenet.load(model, EVALUATOR).run(named)["y"]

    return run


def by_tenet(f, inputs):
    def weighted(results):
        return [tenet.tensor(weights_for(y.shape), y.dtype) for y in results]

    def first(*xs):
        return tenet.vjp(lambda *us: [f(*us)], xs, weighted([value]))[1]

    tensors = tuple(map(tenet.tensor, inputs))
    value = f(*tensors)
    results = [[value], *tenet.vjp(lambda *xs: list(first(*xs)), tensors, weighted(tensors))]
    tenet.eval(results, options=EVALUATOR)
    return [[y.numpy().astype(float) for y in order] for order in results]


def by_pytorch(f, inputs):
    def pulled(results):
        total = sum((y * torch.tensor(weights_for(y.shape), dtype=y.dtype)).sum() for y in results)
        if not total.requires_grad:
            return [torch.zeros_like(x) for x in tensors]
        return torch.autograd.grad(total, tensors, create_graph=True, materialize_grads=True)

    tensors = [torch.tensor(x, requires_grad=True) for x in inputs]
    results = [[f(*tensors)]]
    results += [first := pulled(results[0]), pulled(first)]
    return [[y.double().numpy(force=True) for y in order] for order in results]


def weights_for(shape):
    return (np.arange(np.prod(shape, dtype=int)) * 3 % 5 / 4 + 0.5).reshape(tuple(shape))


def disagreements(name, kind):
    ours, theirs, inputs = CASES[name]
    limit = np.finfo(kind).max / 4
    inputs = [np.where(np.isinf(x), x, np.clip(x, -limit, limit)).astype(kind) for x in inputs]
    got = by_tenet(ours, inputs)
    in_f64 = by_pytorch(theirs, [x.astype(float) for x in inputs])
    in_f32 = in_f64 if kind == np.float64 else by_pytorch(theirs, [x.astype(np.float32) for x in inputs])
    # ONNX's attributes are f32 at every type.
    tolerance = {np.float16: 2e-2, np.float32: 2e-5, np.float64: 1e-7}[kind]
    for order, position in [(0, 0), *itertools.product((1, 2), range(len(inputs)))]:
        value, wide, narrow = (results[order][position] for results in (got, in_f64, in_f32))
        passes = np.isnan(wide)
        if in_f64[0][0].shape == value.shape:
            passes |= np.isnan(in_f64[0][0])
        if order == 2:
            passes |= ~np.isfinite(wide + narrow)
        if order == 2 and name in KINKED_AT_ZERO:
            passes |= inputs[0] == 0
        for right in (wide, narrow):
            passes |= np.isclose(value, right.astype(kind).astype(float), tolerance, tolerance)
        for at in map(tuple, np.argwhere(~passes).tolist()):
            given = [x[at].item() for x in inputs if x.shape == value.shape]
            yield f"order {order} by input {position} at {at} {given}: {value[at]}, not {wide[at]}"


def power(x, a):
    """PyTorch's own loses a second derivative at an exponent of 0."""
    is_lost = (a == 0) & (x > 0)
    return torch.where(is_lost, (a * torch.where(is_lost, x, 1).log()).exp(), x**a)


def hard_sigmoid(x):
    return F.hardtanh(0.25 * x + 0.5, 0, 1)


def exact_softplus(x):
    return -F.logsigmoid(-x)


NAMED_ALIKE = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Expm1 Floor Log Log1p Neg
    Reciprocal Relu Round Sigmoid Sign Sin Sinh Sqrt Tan Tanh"""
# There PyTorch takes the first derivative from the left, and the second from the right.
KINKED_AT_ZERO = {"Elu", "Elu<alpha = 2.0>", "Selu", "PRelu"}

OF_ONE = {
    **{name: getattr(torch, name.lower()) for name in NAMED_ALIKE.split()},
    "Celu<alpha = 2.0>": lambda x: F.celu(x, 2),
    "Elu": F.elu,
    "Elu<alpha = 2.0>": lambda x: F.elu(x, 2),
    "Gelu": F.gelu,
    'Gelu<approximate = "tanh">': lambda x: F.gelu(x, approximate="tanh"),
    "HardSigmoid<alpha = 0.25>": hard_sigmoid,
    "HardSwish": F.hardswish,
    "LeakyRelu": F.leaky_relu,
    "Mish": lambda x: x * exact_softplus(x).tanh(),
    "Selu": F.selu,
    "Shrink<bias = 0.5>": F.softshrink,
    "Softplus": exact_softplus,
    "Softsign": F.softsign,
    "Swish": lambda x: x * x.sigmoid(),
    "ThresholdedRelu": lambda x: F.threshold(x, 1, 0),
}
OF_TWO = {
    "Add": torch.add,
    "Sub": torch.sub,
    "Mul": torch.mul,
    "Div": torch.div,
    "Mod": torch.remainder,
    "SwiGLU": lambda x, a: x * x.sigmoid() * a,
    "Max": torch.maximum,
    "Min": torch.minimum,
    "Mean": lambda x, a: (x + a) / 2,
    "Mod<fmod = 1>": torch.fmod,
    "PRelu": lambda x, a: F.prelu(x[None], a)[0],
    "Clip": lambda x, a: x.clamp(min=a),
}
OF_ROWS = {
    "ReduceSum": lambda x: x.sum(1),
    "ReduceMean": lambda x: x.mean(1),
    "ReduceMax": lambda x: x.amax(1),
    "ReduceMin": lambda x: x.amin(1),
    "ReduceSumSquare": lambda x: x.square().sum(1),
    "ReduceL1": lambda x: x.norm(1, 1),
    "ReduceL2": lambda x: x.norm(2, 1),
    "ReduceLogSum": lambda x: x.sum(1).log(),
    "ReduceLogSumExp": lambda x: x.logsumexp(1),
}


def running_log_sum_exp(x):
    return torch.stack([x[:, : last + 1].logsumexp(1) for last in range(x.shape[1])], 1)


def recurrent(cell, gates):
    """PyTorch's layer, whose gates are these of ONNX's."""

    def run(x, w, r):
        weights = [torch.cat([matrix[0].chunk(len(gates))[gate] for gate in gates]) for matrix in (w, r)]
        state = x.new_zeros(1, x.shape[1], r.shape[2])
        first = (state, state) if cell is torch.lstm else state
        return cell(x, first, weights, False, 1, 0.0, False, False, False)[0][:, None]

    return run, [POINTS[:-4].reshape(2, -1, 1), spread(1, 2 * len(gates), 1), spread(1, 2 * len(gates), 2)]


def cofactor_expansion(x):
    """PyTorch's own determinant loses its derivatives at singular matrices."""
    size = x.shape[-1]
    if size == 1:
        return x[:, 0, 0]
    minors = (x[:, 1:, [j for j in range(size) if j != i]] for i in range(size))
    return sum((-1) ** i * x[:, 0, i] * cofactor_expansion(minor) for i, minor in enumerate(minors))


def matrices(size):
    """Of zeros and small integers, so that every rank is among them."""
    random = np.random.default_rng(size)
    entries = random.integers(-2, 3, (60, size, size)).astype(float)
    return entries * (random.random(entries.shape) < np.linspace(0, 1, 60)[:, None, None])


def sampled(mode, padding, aligns):
    """The grid lands on elements, between them and outside."""
    nodes = f'y = GridSample<mode = "{mode}", padding_mode = "{padding}", align_corners = {aligns}>(x, a)'
    theirs = {"mode": "bi" + mode, "padding_mode": padding, "align_corners": bool(aligns)}
    grid = np.array(list(itertools.product([-0.5, -0.25, 0, 0.125, 0.25, 3.125], repeat=2))).reshape(
        1, 6, 6, 2
    )
    return (
        operator(nodes),
        lambda x, a: F.grid_sample(x, a, **theirs),
        [spread(1, 2, 5 - (not aligns), 5), grid],
    )


def attention(x, a, b, mask):
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        return F.scaled_dot_product_attention(x, a, b, mask)


LABELS = np.arange(len(MASKED)) % 2 * 2
PLACES = np.array([[0, 0, 3], [1, 2, 1]] * 6)
MASK = np.array([[0, -np.inf, 0], [-np.inf] * 3, [0, -1000, 90]])
QUERIES = [spread(1, 2, 3, 4), spread(1, 2, 3, 4)[..., ::-1].copy(), spread(1, 2, 3, 2)]

CASES = {
    **{name: (operator(f"y = {name}(x)"), f, [POINTS]) for name, f in OF_ONE.items()},
    **{name: (operator(f"y = {name}(x, a)"), f, PAIRS) for name, f in OF_TWO.items()},
    **{name: (operator(f"y = {name}<keepdims = 0>(x, k)", k=[1]), f, [ROWS]) for name, f in OF_ROWS.items()},
    **{
        f"Pow {k}": (operator("y = Pow(x, k)", k=k), lambda x, k=k: x**k, [POINTS])
        for k in (-1, 0, 1, 2, 3, 9)
    },
    **{f"Det {n}": (operator("y = Det(x)"), cofactor_expansion, [matrices(n)]) for n in (1, 2, 3, 4)},
    "GeGLU": (operator("y = GeGLU(x, a)"), lambda x, a: F.gelu(x) * a, MODEST_PAIRS),
    "Pow": (operator("y = Pow(x, a)"), power, POWERS),
    "ReduceProd": (operator("y = ReduceProd(x, k)", k=[1]), lambda x: x.prod(1, True), [FACTORS]),
    "LogCumSumExp": (operator("y = LogCumSumExp<axis = 1>(x)"), running_log_sum_exp, [MASKED]),
    "CumSum": (operator("y = CumSum(x, k)", k=1), lambda x: x.cumsum(1), [MODEST]),
    "CumProd": (operator("y = CumProd(x, k)", k=1), lambda x: x.cumprod(1), [FACTORS]),
    "Softmax": (operator("y = Softmax(x)"), lambda x: x.softmax(1), [MASKED]),
    "LogSoftmax": (operator("y = LogSoftmax(x)"), lambda x: x.log_softmax(1), [MASKED]),
    "ReduceLogSumExp masked": (
        operator("y = ReduceLogSumExp(x, k)", k=[1]),
        lambda x: x.logsumexp(1, True),
        [MASKED],
    ),
    "SoftmaxCrossEntropyLoss": (
        operator('y = SoftmaxCrossEntropyLoss<reduction = "none">(x, k)', k=LABELS),
        lambda x: F.cross_entropy(x, torch.tensor(LABELS), reduction="none"),
        [MASKED],
    ),
    "NegativeLogLikelihoodLoss": (
        operator("y = NegativeLogLikelihoodLoss<ignore_index = 2>(x, k)", k=LABELS[: len(MODEST)]),
        lambda x: F.nll_loss(x, torch.tensor(LABELS[: len(MODEST)]), ignore_index=2),
        [MODEST],
    ),
    "LayerNormalization": (
        operator("y = LayerNormalization(x, a, b)"),
        lambda x, a, b: F.layer_norm(x, [4], a, b),
        [MODEST, SCALE, BIAS],
    ),
    "RMSNormalization": (
        operator("y = RMSNormalization(x, a)"),
        lambda x, a: F.rms_norm(x, [4], a, 1e-5),
        [MODEST, SCALE],
    ),
    "InstanceNormalization": (
        operator("y = InstanceNormalization(x, a, b)"),
        lambda x, a, b: F.group_norm(x, 4, a, b),
        [IMAGES, SCALE, BIAS],
    ),
    "GroupNormalization": (
        operator("y = GroupNormalization<num_groups = 2>(x, a, b)"),
        lambda x, a, b: F.group_norm(x, 2, a, b),
        [IMAGES, SCALE, BIAS],
    ),
    "BatchNormalization": (
        operator("y = BatchNormalization(x, a, b, c, d)"),
        lambda x, a, b, c, d: (x - c) / (d + 1e-5).sqrt() * a + b,
        [MODEST, SCALE, BIAS, SCALE, abs(SCALE) + 0.5],
    ),
    "BatchNormalization in training": (
        operator("y, m, v = BatchNormalization<training_mode = 1>(x, a, b, b, a)"),
        lambda x, a, b: F.batch_norm(x, None, None, a, b, True),
        [ROWS[:7].T.copy(), spread(7), spread(7)],
    ),
    "MeanVarianceNormalization": (
        operator("y = MeanVarianceNormalization<axes = [1]>(x)"),
        lambda x: (x - x.mean(1, True)) / (x.std(1, correction=0, keepdim=True) + 1e-9),
        [ROWS[:7]],
    ),
    "LRN": (operator("y = LRN<size = 3>(x)"), lambda x: F.local_response_norm(x, 3), [IMAGES]),
    **{
        f"LpNormalization {p}": (
            operator(f"y = LpNormalization<p = {p}>(x)"),
            lambda x, p=p: x / x.norm(p, 1, True),
            [np.delete(ROWS, 7, 0)],
        )
        for p in (1, 2)
    },
    **{
        f"{name} {p}": (
            operator(f"y = {name}<p = {p}{more}>(x)"),
            lambda x, p=p: torch.linalg.vector_norm(x, p, (2, 3), True),
            [IMAGES],
        )
        for p in (1, 2, 3, 4)
        for name, more in [("GlobalLpPool", ""), ("LpPool", ", kernel_shape = [2, 2]")]
    },
    "MaxPool": (operator("y = MaxPool<kernel_shape = [2, 2]>(x)"), lambda x: x.amax((2, 3), True), [IMAGES]),
    "AveragePool": (
        operator("y = AveragePool<kernel_shape = [2, 2], pads = [1, 1, 1, 1]>(x)"),
        lambda x: F.avg_pool2d(x, 2, 1, 1, count_include_pad=False),
        [IMAGES],
    ),
    "Conv": (
        operator("y = Conv<pads = [1, 1, 1, 1], group = 2>(x, a)"),
        lambda x, a: F.conv2d(x, a, padding=1, groups=2),
        [spread(2, 4, 3, 3), spread(2, 2, 2, 2)],
    ),
    "ConvTranspose": (
        operator("y = ConvTranspose<strides = [2, 2]>(x, a)"),
        lambda x, a: F.conv_transpose2d(x, a, stride=2),
        [spread(1, 2, 2, 2), spread(2, 3, 3, 3)],
    ),
    "Gemm": (operator("y = Gemm<transB = 1>(x, a, b)"), F.linear, [spread(3, 2), spread(4, 2), BIAS]),
    "Einsum": (
        operator('y = Einsum<equation = "ii,ij->j">(x, a)'),
        lambda x, a: x.diag() @ a,
        [spread(3, 3)] * 2,
    ),
    "Resize": (
        operator('y = Resize<mode = "linear">(x, , , k)', k=[1, 1, 4, 6]),
        lambda x: F.interpolate(x, (4, 6), mode="bilinear"),
        [spread(1, 1, 2, 3)],
    ),
    "Pad": (
        operator('y = Pad<mode = "reflect">(x, k)', k=[0, 2, 0, 1]),
        lambda x: F.pad(x, (2, 1), "reflect"),
        [ROWS],
    ),
    "DFT": (
        operator("y = DFT(x)"),
        lambda x: torch.view_as_real(torch.fft.fft(x[..., 0])),
        [spread(2, 4, 1)],
    ),
    "TopK": (
        operator("y, i = TopK(x, k)", k=[2]),
        lambda x: x.sort(stable=True, descending=True)[0][:, :2],
        [ROWS],
    ),
    "GatherElements": (
        operator("y = GatherElements<axis = 1>(x, k)", k=PLACES),
        lambda x: x.gather(1, torch.tensor(PLACES)),
        [MODEST],
    ),
    "ScatterElements": (
        operator('y = ScatterElements<axis = 1, reduction = "add">(x, k, a)', k=PLACES),
        lambda x, a: x.scatter_add(1, torch.tensor(PLACES), a),
        [MODEST, spread(12, 3)],
    ),
    **{
        f"GridSample {mode} {padding} {aligns}": sampled(mode, padding, aligns)
        for mode, padding, aligns in [("linear", "zeros", 1), ("linear", "border", 0), ("cubic", "zeros", 1)]
    },
    "Attention": (operator("y = Attention(x, a, b, c)"), attention, [*QUERIES, MASK]),
    "RNN": (operator("y = RNN<hidden_size = 2>(x, a, b)"), *recurrent(torch.rnn_tanh, [0])),
    "RNN with Relu": (
        operator('y = RNN<hidden_size = 2, activations = ["Relu"]>(x, a, b)'),
        *recurrent(torch.rnn_relu, [0]),
    ),
    "GRU": (
        operator("y = GRU<hidden_size = 2, linear_before_reset = 1>(x, a, b)"),
        *recurrent(torch.gru, [1, 0, 2]),
    ),
    "LSTM": (operator("y = LSTM<hidden_size = 2>(x, a, b)"), *recurrent(torch.lstm, [0, 2, 3, 1])),
    # The library.
    **{
        name: (getattr(tenet, name), getattr(torch, name), [POINTS])
        for name in NAMED_ALIKE.lower().split()
        if hasattr(tenet, name)
    },
    **{name: (getattr(tenet, name), getattr(torch, name), PAIRS) for name in ("maximum", "minimum")},
    "gelu": (tenet.gelu, F.gelu, [POINTS]),
    "gelu by tanh": (lambda x: tenet.gelu(x, True), OF_ONE['Gelu<approximate = "tanh">'], [POINTS]),
    "pow": (lambda x, a: x**a, power, POWERS),
    "divide": (lambda x, a: x / a, torch.div, PAIRS),
    "where": (lambda x, a: tenet.where(x < a, x * a, a), lambda x, a: torch.where(x < a, x * a, a), PAIRS),
    **{
        name: (lambda x, name=name: getattr(tenet, name)(x, 1), OF_ROWS["Reduce" + name.title()], [ROWS])
        for name in ("sum", "mean", "max", "min")
    },
    "prod": (lambda x: tenet.prod(x, 1), lambda x: x.prod(1), [FACTORS]),
    "var": (lambda x: tenet.var(x, 1), lambda x: x.var(1, correction=0), [MODEST]),
    "cumsum": (lambda x: tenet.cumsum(x, 1), lambda x: x.cumsum(1), [MODEST]),
    "sort": (tenet.sort, lambda x: x.sort(stable=True)[0], [ROWS]),
    "top_k": (
        lambda x: tenet.top_k(x, 2)[0],
        lambda x: x.sort(stable=True, descending=True)[0][:, :2],
        [ROWS],
    ),
    "softmax": (tenet.softmax, lambda x: x.softmax(1), [MASKED]),
    "log_softmax": (tenet.log_softmax, lambda x: x.log_softmax(1), [MASKED]),
    "layer_norm": (tenet.layer_norm, lambda x, a, b: F.layer_norm(x, [4], a, b), [MODEST, SCALE, BIAS]),
    "max_pool": (lambda x: tenet.max_pool(x, [2, 2]), lambda x: x.amax((2, 3), True), [IMAGES]),
    "avg_pool": (lambda x: tenet.avg_pool(x, [2, 2]), lambda x: F.avg_pool2d(x, 2), [IMAGES]),
    "conv": (tenet.conv, F.conv2d, [spread(2, 2, 3, 3), spread(3, 2, 2, 2)]),
    "matmul": (tenet.matmul, torch.matmul, [spread(2, 3, 2), spread(2, 4)]),
    "take": (lambda x: tenet.take(x, PLACES[0], 1), lambda x: x[:, PLACES[0]], [MASKED]),
    "scatter_add": (
        lambda x, a: tenet.scatter_add(x, PLACES, a, 1),
        lambda x, a: x.scatter_add(1, torch.tensor(PLACES), a),
        [MODEST, spread(12, 3)],
    ),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("name", CASES)
def test_derivatives_agree_with_pytorch(name, kind):
    found = list(disagreements(name, kind))
    assert not found, "\n".join(found)
