"""Loaded models, alone and within transforms."""

import numpy as np
import onnx.parser
import pytest
import tenet

X = np.float32([0, 2, 3])


def loaded(graph, **options):
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 18]>' + graph)
    return tenet.load(model, tenet.Options(**options))


@pytest.fixture
def written(tmp_path):
    def load(text):
        (tmp_path / "m.tenet").write_text(text)
        return tenet.load(tmp_path / "m.tenet")

    return load


def test_gradients_pass_through_a_model(written):
    for model in (
        loaded("g (float[n] x, float[n] w) => (float[n] y) { s = Mul(x, x) y = Mul(s, w) }"),
        written("dim n: 1..8\ninput x: f32[n]\ninput w: f32[n]\noutput y = x * x * w\n"),
    ):
        w = np.float32([1, 1, 2])
        slope = tenet.grad(lambda x, model=model, w=w: tenet.sum(model.run(x=x, w=w)["y"]))
        assert tenet.compile(slope)(X).tolist() == [0, 4, 12]
        first, second = slope(X), tenet.grad(lambda x, slope=slope: tenet.sum(slope(x)))(X)
        w[:] = 100
        assert first.tolist() == [0, 4, 12] and second.tolist() == [2, 2, 4]
        with pytest.raises(tenet.InputError, match="f64"):
            slope(np.float64(X))


def test_a_traced_model_takes_symbolic_sizes():
    model = loaded("g (float[n] x) => (float y) { y = ReduceMean<keepdims = 0>(x) }")
    mean = tenet.compile(lambda x: model.run(x=x)["y"], shapes=[(tenet.Size("rows", 1, 9),)])
    assert [mean(X[1:]).item(), mean(X[:2]).item(), mean.compilations] == [2.5, 1, 1]


def test_a_traced_model_reads_the_values_that_decide_a_shape():
    model = loaded("g (float[3] x) => (float[k] y) { c = Cast<to = 9>(x) y = Compress(x, c) }")
    assert tenet.grad(lambda x: tenet.sum(model.run(x=x)["y"] ** 2))(X).tolist() == [0, 4, 6]
    with pytest.raises(tenet.InputError, match='values of input "x"'):
        tenet.compile(lambda x: model.run(x=x))(X)


def test_a_traced_model_keeps_its_checks():
    model = loaded("g (float[3] x, int64 i) => (float y) { y = Gather(x, i) }")
    slope = tenet.compile(tenet.grad(lambda x, i: model.run(x=x, i=i)["y"]))
    assert slope(X, -1).tolist() == [0, 0, 1]
    with pytest.raises(tenet.InputError, match="the index 3 is out of range"):
        slope(X, 3)
    with pytest.raises(tenet.InputError, match="f64"):
        model.run(x=X, i=1.5)


def test_a_model_keeps_its_state_however_it_is_called(written):
    counter = written("state n: f32[] = 10\ninput x: f32[]\nassign n = n + x\noutput y = n * x\n")
    step = tenet.compile(lambda x: counter.run(x=x)["n"])
    counts = [counter.run(x=1)["n"], counter.run(x=1)["n"], step(1), step(1), counter.run(x=1)["n"]]
    assert [count.item() for count in counts] == [11, 12, 13, 14, 15]
    assert tenet.grad(lambda x: counter.run(x=x)["y"])(np.float32(2)).item() == 19
    assert counter.run(x=1)["n"].item() == 18
    assert counter.run(x=1, n=0)["n"].item() == 1 and step(1).item() == 2


def test_only_unseeded_noise_changes_between_runs():
    model = loaded(
        "g (float[3] x) => (float[3] y, float[3] z)"
        "{ y = RandomNormalLike(x) z = RandomNormalLike<seed = 1.0>(x) }",
        backend="eval",
    )
    compiled = tenet.compile(lambda: model.run(x=X))
    runs = [model.run(x=X), model.run(x=X), compiled(), compiled()]
    assert [len({tuple(run[name].tolist()) for run in runs}) for name in "yz"] == [4, 1]


def test_a_nested_function_or_model_keeps_its_math_mode():
    x = np.random.default_rng(0).standard_normal(10_000).astype(np.float32)
    in_order = np.cumsum(x)[-1]
    assert tenet.sum(x).item() != in_order
    model = loaded("g (float[n] x) => (float y) { y = ReduceSum<keepdims = 0>(x) }", math="exact")
    for total in (tenet.compile(tenet.sum, tenet.Options(math="exact")), lambda x: model.run(x=x)["y"]):
        assert tenet.compile(total)(x).item() == in_order
        assert tenet.value_and_grad(total)(x)[0].item() == in_order
