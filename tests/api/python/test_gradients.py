"""Derivatives of ONNX operators at the points where their spelling could mislead."""

import math

import numpy as np
import onnx
import pytest
import tenet

EVALUATOR = tenet.Options(backend="eval")


def derivative(nodes, x, order, **constants):
    """Of the sum of y, and then of the sum of each gradient in turn."""
    x = np.float32(x)
    head = f'<ir_version: 10, opset_import: ["": 24]> g(float{list(x.shape)} x) => (float[] y)'
    graph = onnx.parser.parse_model(f"{head} {{ {nodes} }}")
    graph.graph.initializer.extend(onnx.numpy_helper.from_array(v, name) for name, v in constants.items())
    model = tenet.load(graph, EVALUATOR)

    def of_order(v, order):
        if order == 0:
            return model.run(x=v)["y"]
        return tenet.grad(lambda u: tenet.sum(of_order(u, order - 1)))(v)

    result = of_order(tenet.tensor(x), order)
    tenet.eval(result, options=EVALUATOR)
    return result.numpy()


def assert_close(got, right):
    np.testing.assert_allclose(got, right, rtol=1e-5, atol=1e-30, equal_nan=False)


@pytest.mark.parametrize(
    ("operator", "right"),
    [
        ("Sigmoid", [0.25, 0, -0.125]),
        ("Softplus", [0.5, 0.25, 0]),
        ("Mish", [0.6, 0.64, -0.096]),
        ("Swish", [0.5, 0.5, 0]),
        ("Atan", [1, 0, -2]),
        ("Asin", [1, 0, 1]),
        ("Acos", [-1, 0, -1]),
        ("Sinh", [1, 0, 1]),
        ("Cosh", [0, 1, 0]),
        ("Asinh", [1, 0, -1]),
        ("Atanh", [1, 0, 2]),
        ("Sign", [0, 0, 0]),
    ],
)
def test_three_derivatives_at_zero(operator, right):
    for order, value in enumerate(right, 1):
        got = derivative(f"y = {operator}(x)", [0, -0.0, 1e-10, -1e-30], order)
        np.testing.assert_allclose(got, value, atol=1e-6)


@pytest.mark.parametrize(
    ("operator", "x", "right"),
    [
        ("Sigmoid", [-1000, -90, -60, 60, 1e30], [0, 0, math.exp(-60), 0, 0]),
        ("Swish", [-1000, -90, 100], [0, 0, 1]),
        ("Mish", [-1000, 1000], [0, 1]),
        ("Elu", [-1000, 0, 1000], [0, 1, 1]),
        ("Celu", [-1000, 0, 1000], [0, 1, 1]),
        ("Selu", [-1000, 0, 1000], [0, 1.7580993, 1.050701]),
        ('Gelu<approximate = "tanh">', [-1e30, 1e30], [0, 1]),
        ("Asinh", [-1e20, 1e20], [1e-20, 1e-20]),
        ("Acosh", [1, 1e20], [math.inf, 1e-20]),
        ("Asin", [-1, 1], [math.inf, math.inf]),
        ("Acos", [-1, 1], [-math.inf, -math.inf]),
        ("Atanh", [-1, 1], [math.inf, math.inf]),
        ("Sinh", [-1000, 100], [math.inf, math.inf]),
        ("Cosh", [1e-10], [1e-10]),
        ("Relu", [0, -0.0], [0, 0]),
        ("LeakyRelu", [0], [0.01]),
        ("HardSigmoid<alpha = 0.25>", [-2, 0, 2], [0, 0.25, 0]),
        ("ReduceL2", [0, 0], [0, 0]),
        ("LogSoftmax", [0, 0, -1000], [-0.5, -0.5, 1]),
        ("Det", [[0, 2], [0, 4]], [[4, 0], [-2, 0]]),
        ("Det", [[1, 2, 3], [2, 4, 5], [3, 6, 1]], [[-26, 13, 0], [16, -8, 0], [-2, 1, 0]]),
    ],
)
def test_slopes_at_special_points(operator, x, right):
    assert_close(derivative(f"y = {operator}(x)", x, 1), right)


def test_a_remainder_and_a_clip_pass_the_whole_gradient_at_zero():
    two, zero = np.float32(2), np.float32(0)
    assert_close(derivative("y = Mod<fmod = 1>(x, c)", [0, -0.0, -4], 1, c=two), [1, 1, 1])
    assert_close(derivative("y = Clip(x, a, b)", [-1, 0, 2, 3], 1, a=zero, b=two), [0, 1, 1, 0])


def test_a_row_of_zeros_is_normalised_by_the_least_norm():
    nodes = "n = ReduceL2(x, a) c = Max(n, e) y = Div(x, c)"
    got = derivative(nodes, [[0, 0], [3, 4]], 1, a=np.int64([1]), e=np.float32(1e-3))
    assert_close(got, [[1000, 1000], [0.032, -0.024]])


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_a_determinant_has_its_highest_derivatives_at_zero(size):
    w = np.float32([[1, 2, 5, 3], [3, 4, 1, 7], [2, 9, 4, 1], [6, 1, 8, 2]])[:size, :size]
    cofactors = np.linalg.det(np.float64(w)) * np.linalg.inv(np.float64(w)).T
    got = derivative("m = Mul(x, w) y = Det(m)", np.zeros_like(w), size, w=w)
    assert_close(got, math.factorial(size - 1) * w * cofactors)


def loaded(inputs, nodes):
    text = f'<ir_version: 10, opset_import: ["": 19]> g({inputs}) => (float[] y) {{ {nodes} }}'
    return tenet.load(onnx.parser.parse_model(text), EVALUATOR)


def test_a_range_follows_its_start_and_its_step():
    model = loaded("float a, float b, float d", "y = Range(a, b, d)")
    total = tenet.grad(lambda a, b, d: tenet.sum(model.run(a=a, b=b, d=d)["y"]), (0, 1, 2))
    assert [g.item() for g in total(*(np.float32(v) for v in (1, 4.5, 1)))] == [4, 0, 6]


def test_a_resize_has_no_gradient_by_its_scales():
    model = loaded("float[2] x, float[1] s", 'y = Resize<mode = "linear">(x, , s)')
    x, s = np.float32([1, 3]), np.float32([2])

    def total(x, s):
        return tenet.sum(model.run(x=x, s=s)["y"])

    assert tenet.grad(total)(x, s).tolist() == [2, 2]
    with pytest.raises(tenet.InputError, match="Resize by its region or scales"):
        tenet.grad(total, 1)(x, s)


def test_a_power_keeps_the_precision_of_its_exponent():
    assert derivative("y = Pow(x, e)", [-1], 0, e=np.float64([2**24 + 1])).tolist() == [-1]


def test_a_clip_with_no_bound_stops_at_the_greatest_finite_value():
    most = np.finfo(np.float32).max
    got = derivative("y = Clip(x, low)", [np.inf, -np.inf, -0.0, np.nan], 0, low=np.float32(0))
    assert got.tobytes() == np.float32([most, 0, 0, np.nan]).tobytes()
    assert derivative("y = Clip(x)", [-np.inf, -0.0], 0).tobytes() == np.float32([-most, -0.0]).tobytes()
