import _thread
import re
import runpy
import threading
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
import tenet
import tenet.backend

ROOT = Path(__file__).resolve().parents[3]
RULES = "table mine for u8\nback: x + y - y => x\nmove: x + c1 < c2 => x < c2 - c1\n"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def model_of(graph):
    return onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 18]>' + graph)


def test_prove_takes_text_or_a_file(tmp_path):
    back, move = tenet.prove(RULES)
    assert back and not move
    assert (move.rule, move.verdict, move.counterexample["c1"]) == ("mine.move", "refuted", "1")
    assert "255 (wrapped)" in str(move)
    assert any((tmp_path / "cache/tenet/proofs").iterdir())
    (tmp_path / "mine.rules").write_text(RULES + "bad: x => y\n")
    with pytest.raises(tenet.InputError, match=r"mine\.rules:4:11: error: the pattern does not bind `y`"):
        tenet.prove(tmp_path / "mine.rules")


def test_an_inferred_guard_mends_its_rule():
    back, move = tenet.infer(RULES)
    assert back.guard is None and f"proved if {move.guard}" in str(move)
    assert all(tenet.prove(f"{RULES}  if {move.guard}"))


def test_simplify_shows_its_steps_and_takes_only_proved_rules():
    simplified = tenet.simplify("(x * 8 + y) // 8", ["y=0..7"])
    assert str(simplified) == "x" and simplified.steps[0].before == "(x * 8 + y) // 8"
    with pytest.raises(tenet.InputError, match=r"refuted: mine\.move"):
        tenet.simplify("x", rules=RULES)


def test_a_model_follows_its_inputs(tmp_path):
    onnx.save(
        model_of(
            "g (float[n] x, int64[2] s) => (float[a, b] z, float[n] y) { z = Reshape(x, s) y = Neg(x) }"
        ),
        tmp_path / "m.onnx",
    )
    model = tenet.load(tmp_path / "m.onnx")
    assert repr(model) == "<model (x, s) -> (z, y)>"
    reused = np.int64([0, 0])
    for shape in ([2, 3], [3, 2], [3, 2], [1, 4]):
        reused[:] = shape
        x = np.arange(np.prod(shape), dtype=np.float32)
        z, y = model.run(x=x, s=reused).values()
        assert z.tolist() == x.reshape(shape).tolist() and y.tolist() == (-x).tolist()
    with pytest.raises(tenet.InputError, match=r"x: f32\[n\]"):
        model.run(x=np.float64([1]), s=np.int64([1, 1]))
    with pytest.raises(tenet.InputError, match="not an ONNX model"):
        tenet.load(b"text")


def test_a_tenet_file_runs_too():
    outputs = tenet.run(ROOT / "examples/classifier.tenet", {"x": np.ones((4, 3), np.float32)})
    assert list(outputs) == ["logits", "y"] and tenet.sum(outputs["y"]).item() == pytest.approx(4)


def test_the_onnx_backend_runs_a_model_and_a_node():
    assert tenet.backend.supports_device("CPU") and not tenet.backend.supports_device("ABACUS")
    prepared = tenet.backend.prepare(model_of("g (float[2] x) => (float[2] y) { y = Relu(x) }"), rtol=1e-3)
    assert prepared.run([np.float32([-1, 2])])["y"].tolist() == [0, 2]
    node = onnx.helper.make_node("Clip", ["x", "", "high"], ["y"])
    assert tenet.backend.run_node(node, [np.float32([1, 5]), np.float32(2)])[0].tolist() == [1, 2]


def test_the_onnx_backend_carries_bf16():
    x = np.float32([1.5, -3]).astype(onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16))
    (y,) = tenet.backend.run_node(onnx.helper.make_node("Neg", ["x"], ["y"]), [x])
    assert y.dtype == x.dtype and y.tolist() == [-1.5, 3] and y.flags.writeable


@pytest.mark.parametrize("backend", ["llvm", "eval"])
def test_a_result_outlives_the_array_that_it_came_from(backend, tmp_path):
    (tmp_path / "m.tenet").write_text("input x: f32[2]\noutput y = x\n")
    options, x, state = tenet.Options(backend=backend), np.float32([1, 2]), tenet.State(tenet.zeros(2))
    y = tenet.run(tmp_path / "m.tenet", {"x": x}, options)["y"]
    tenet.compile(state.set, options)(x)
    x[:] = 100
    assert y.tolist() == state.get().tolist() == [1, 2]


def on_tenet(model, inputs):
    return tenet.run(model, inputs, tenet.Options(backend="eval"))


def test_fuzzing_a_function_finds_and_shrinks_its_fault():
    assert tenet.fuzz(on_tenet, cases=30)

    def mistaken(model, inputs):
        proto = onnx.load_from_string(model)
        for node in proto.graph.node:
            node.op_type = node.op_type.replace("ReduceMax", "ReduceMin")
        return list(on_tenet(proto, inputs).values())

    report = tenet.fuzz(mistaken, cases=200, most_failures=1)
    assert not report and "1 of" in str(report)
    assert re.search(r"output \w+ = maximum\(x\d", report.failures[0].reproducer)


def test_a_function_may_decline_or_fail():
    def raising(error):
        def backend(model, inputs):
            raise error

        return backend

    declined = tenet.fuzz(raising(NotImplementedError()), cases=3)
    assert not declined and (declined.unsupported, declined.failures) == (3, ())
    assert "KeyError: 'mine'" in tenet.fuzz(raising(KeyError("mine")), cases=1).failures[0].message
    with pytest.raises(KeyboardInterrupt):
        tenet.fuzz(raising(KeyboardInterrupt()))
    with pytest.raises(TypeError, match="a function or Options"):
        tenet.fuzz("llvm")


def test_a_built_in_back_end_is_fuzzed():
    report = tenet.fuzz(tenet.Options(math="exact"), cases=10)
    assert (report.cases, report.failures) == (10, ())


HARD = "table t for u64\nr: (x * y) % 1000003 * (x ^ y) // (y | 1) == 987654321987 => false\n"


@pytest.mark.parametrize(
    "call",
    [
        lambda: tenet.prove(HARD, timeout=3600),
        lambda: tenet.infer(HARD, timeout=3600),
        lambda: tenet.fuzz(tenet.Options(), seconds=3600),
        lambda: tenet.fuzz(on_tenet, seconds=3600),
    ],
)
def test_a_long_call_lets_threads_run_and_stops_on_ctrl_c(call):
    def interrupt():
        time.sleep(0.5)
        _thread.interrupt_main()

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        call()


def test_ctrl_c_abandons_a_compilation():
    @tenet.compile
    def many_kernels(x):
        products = [x[:rows] @ x for rows in range(1, 200)]
        threading.Timer(0.1, _thread.interrupt_main).start()
        return products

    with pytest.raises(KeyboardInterrupt):
        many_kernels(np.ones((200, 200), np.float32))
    assert many_kernels.compilations == 0


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/sample_model.py"), run_name="__main__")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert len(blocks) >= 4
    exec("\n".join(blocks), {})
