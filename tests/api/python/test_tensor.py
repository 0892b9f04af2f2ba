import copy
import math
import pickle
import threading
from collections import namedtuple

import numpy as np
import pytest
import tenet

X = np.sin(np.arange(24, dtype=np.float32) * 1.7).reshape(2, 3, 4)


def assert_like(actual, expected):
    np.testing.assert_allclose(actual.numpy(), expected, rtol=1e-5, atol=1e-6, strict=True)


@pytest.mark.parametrize(
    "expression",
    [
        "2 - x / 3 + (-x) ** 2 * abs(x)",
        "X * x + x[0] @ X[1].T[:, :1]",
        "(x > 0) & ~(1 <= X) | (x == x.T.T) ^ True",
        "(m.argmax(x, 1) << 2 >> 1) // 3 % 2",
        "x[-1, ::-2, None, [3, 0]]",
        "x[..., np.int64(1)][x[..., 0] > 0]",
        "m.sum(x, (0, 2), keepdims=True) + m.var(x, ddof=1) + m.max(x, -1)[..., None]",
        "m.where(x < 0, m.exp(x), np.float64(1))",
        "m.concatenate([x, X], 1)",
        "m.einsum('abc,abd->cd', x, X)",
        "m.transpose(m.reshape(m.sort(x), (4, -1)))",
    ],
)
def test_an_expression_means_what_it_does_in_numpy(expression):
    names = {"X": X, "np": np}
    assert_like(
        eval(expression, {**names, "x": tenet.tensor(X), "m": tenet}),
        eval(expression, {**names, "x": X, "m": np}),
    )


def test_a_tensor_acts_as_a_python_value():
    x = tenet.tensor([[1, 2], [3, 4]], tenet.i16)
    assert (x.shape, x.ndim, x.dtype, len(x)) == ((2, 2), 2, tenet.i16, 2)
    assert repr(x) == "i16[2, 2] [[1, 2], [3, 4]]"
    assert [row.tolist() for row in x] == [[1, 2], [3, 4]]
    assert (int(x[1, 0]), float(x[0, 1]), bool(x[0, 0] == 2)) == (3, 2.0, False)
    assert x.updated((slice(None), 0), 9).tolist() == [[9, 2], [9, 4]]
    assert x.astype(tenet.bf16)[0, 1].item() == 2


def test_errors_are_raised_at_the_call():
    with pytest.raises(tenet.InputError, match=r"\[2, 3\] and \[4\]"):
        tenet.zeros((2, 3)) + tenet.zeros(4)
    with pytest.raises(ValueError, match="does not fit in 64 bits"):
        tenet.zeros(1) + 2**70
    for bad in ("text", [1j], {}):
        with pytest.raises(TypeError):
            tenet.tensor(bad)
    with pytest.raises(tenet.MissingError, match="abacus"):
        tenet.eval(tenet.ones(1), options=tenet.Options(backend="abacus"))


@pytest.mark.parametrize("dtype", ["i1", "u2", "i8", "f2", "f4", "f8"])
def test_arrays_pass_both_ways_without_copies(dtype):
    array = np.arange(40).astype(dtype)[1:]
    x = tenet.from_dlpack(array)
    assert np.shares_memory(np.from_dlpack(x), array) and np.shares_memory(np.asarray(x), array)
    assert not x.numpy().flags.writeable
    assert_like(x + x, array + array)


def test_other_arrays_are_copied():
    array = X.copy()
    kept, doubled, strided = tenet.tensor(array), tenet.ones(1) * array, tenet.from_dlpack(array[:, ::2])
    array[...] = 0
    for actual, expected in ((kept, X), (doubled, X), (strided, X[:, ::2])):
        assert_like(actual, expected)


def test_pytorch_shares_memory_too():
    torch = pytest.importorskip("torch")
    for dtype in (torch.float32, torch.bfloat16):
        theirs = torch.arange(6, dtype=dtype)
        assert torch.from_dlpack(tenet.from_dlpack(theirs)).data_ptr() == theirs.data_ptr()
        assert torch.equal(torch.from_dlpack(tenet.from_dlpack(theirs) * 2), theirs * 2)
    assert tenet.from_dlpack(torch.tensor([1 + 2j]).conj().imag).tolist() == [-2]


Pair = namedtuple("Pair", "weight bias")


def test_gradients_are_nested_as_their_arguments_are():
    def loss(layers, x, *, scale):
        return tenet.sum(x * layers["first"].weight + layers["first"].bias) * scale

    layers = {"first": Pair(np.float32([1, 2]), tenet.zeros(())), "absent": None}
    value, (by_layers, by_x) = tenet.value_and_grad(loss, (0, 1))(layers, np.float32([3, 4]), scale=2)
    assert value.item() == 22 and by_x.tolist() == [2, 4] and by_layers["absent"] is None
    assert by_layers["first"].weight.tolist() == [6, 8] and by_layers["first"].bias.item() == 4
    assert tenet.grad(tenet.grad(lambda x: x**3))(2.0).item() == 12
    assert tenet.vjp(lambda x: {"y": x * x}, (np.float32([3]),), {"y": np.float32([2])})[1][0].tolist() == [
        12
    ]
    with pytest.raises(tenet.InputError, match="argnums 1"):
        tenet.grad(loss, 1)(layers)


def test_cotangents_find_their_results_by_name():
    def f(x):
        return {"weight": 2 * x, "bias": [3 * x, None]}

    for cotangents in ({"bias": (10.0, None), "weight": 1.0}, Pair(1.0, [10.0, None])):
        results, (slope,) = tenet.vjp(f, (1.0,), cotangents)
        assert list(results) == ["weight", "bias"] and results["weight"].item() == 2 and slope.item() == 32
    for cotangents in ({"weight": 1.0, "other": 10.0}, [1.0, 10.0], {"weight": 1.0, "bias": [None, 10.0]}):
        with pytest.raises(tenet.InputError, match="nested as the results are"):
            tenet.vjp(f, (1.0,), cotangents)


def test_no_conversion_loses_a_gradient_unasked():
    assert tenet.grad(lambda x: tenet.sum([[x, 2 * x], [1.0, x * x]]))(3.0).item() == 9
    for convert in (np.sin, math.sin, np.from_dlpack):
        with pytest.raises(TypeError, match="lose its gradient"):
            tenet.grad(convert)(1.0)
    assert tenet.grad(lambda x: x * float(tenet.detach(x)) * x.item() * np.asarray(x > 0))(3.0).item() == 9


def test_no_conversion_changes_a_value():
    masked = np.ma.array([1.0, 2], mask=[0, 1])
    for bad in (masked, [masked], [1.0, np.ma.masked]):
        with pytest.raises(TypeError, match="masked"):
            tenet.sum(bad)
    assert tenet.tensor([2**63 + 1, 1], tenet.u64).tolist() == [2**63 + 1, 1]
    with pytest.raises(tenet.InputError, match="300"):
        tenet.zeros(2, tenet.u8).updated(..., [1, 300])


def test_dlpack_copies_when_it_is_asked_to():
    x = tenet.tensor([1, 2])
    np.from_dlpack(x, copy=True)[:] = 0
    assert x.tolist() == [1, 2]
    with pytest.raises(BufferError):
        x.__dlpack__(dl_device=(2, 0))


def test_a_compiled_step_trains_and_keeps_its_type():
    x = tenet.random.normal(tenet.random.key(0), (64, 3))
    y = x @ np.float32([1, -2, 0.5])

    @tenet.compile
    def step(weights, rate):
        return {"w": weights["w"] - rate * tenet.grad(lambda w: tenet.mean((x @ w - y) ** 2))(weights["w"])}

    weights = {"w": np.zeros(3, np.float32)}
    for turn in range(200):
        weights = step(weights, 0.2 - turn * 1e-4)
    assert_like(weights["w"], np.float32([1, -2, 0.5]))
    assert step.compilations == 1


def test_a_compiled_function_within_grad_keeps_what_it_was_given():
    loss, x = tenet.compile(lambda w, x: tenet.sum(w * x)), np.float32([1, 2])
    slope = tenet.grad(lambda w: loss(w, x=x))(tenet.ones(2))
    x[:] = 100
    assert slope.tolist() == [1, 2] and loss(x=x, w=2).item() == 400


def test_objects_follow_the_protocols_of_python():
    x = tenet.tensor([[1.5, 2]], tenet.bf16)
    for same in (copy.copy(x), copy.deepcopy(x), pickle.loads(pickle.dumps(x))):
        assert (same.dtype, same.tolist()) == (tenet.bf16, [[1.5, 2]])
    assert x in [None, x] and f"{x[0, 0]:.2f}" == "1.50" and f"{x}" == repr(x)
    assert len({tenet.Size("n", 1, 4) + 1, 1 + tenet.Size("n", 1, 4)}) == 1
    options = tenet.Options(math="exact")
    assert options.math == "exact" and "backend='llvm', math='exact'" in repr(options)


def test_states_and_symbolic_sizes():
    at, rows = tenet.Size("at", 0, 3), tenet.Size("rows", 1, 5)
    cache = tenet.State(tenet.zeros(4))

    def remember(x):
        cache.set(cache.get().updated(at, tenet.sum(x) / x.shape[0]))
        return cache.get()[: at + 1]

    step = tenet.compile(remember, shapes=[(rows,)])
    step(np.float32([1, 2, 6]), sizes={"at": 0})
    assert step(np.float32([5]), sizes={"at": 1}).tolist() == [3, 5]
    assert step.compilations == 1


def test_an_exception_passes_through_a_transform():
    def broken(x):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        tenet.compile(tenet.grad(broken))(1.0)
    assert tenet.compile(lambda x: x + 1)(1).item() == 2


def test_threads_share_a_compiled_function():
    doubled = tenet.compile(lambda x: x * 2)
    results = {}
    threads = [
        threading.Thread(target=lambda i=i: results.update({i: doubled(np.int32([i])).item()}))
        for i in range(6)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {i: 2 * i for i in range(6)} and doubled.compilations == 1


def test_tensors_go_through_a_file(tmp_path):
    tenet.save_tensors(tmp_path / "w.safetensors", {"x": X})
    assert_like(tenet.load_tensors(tmp_path / "w.safetensors")["x"], X)


def test_a_tensor_on_a_gpu_is_used_there_and_read_anywhere():
    gpu = tenet.Options(backend="ptx", simulate=True)
    x = tenet.to_gpu(np.arange(6, dtype=np.float32), gpu)
    square = tenet.compile(lambda x: x * x, options=gpu)
    assert square(square(x)).tolist() == [0, 1, 16, 81, 256, 625]
    assert (x + 1).tolist() == [1, 2, 3, 4, 5, 6]
    # No other library could read a simulated GPU's memory.
    assert x.__dlpack_device__() == (1, 0) and np.from_dlpack(x).tolist() == x.tolist()
