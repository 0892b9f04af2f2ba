"""Each thing that the command does, done from Python."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import tenet

ROOT = Path(__file__).resolve().parents[3]
CLASSIFIER = ROOT / "examples/classifier.tenet"
BACK = "table mine for i32\nback: (x & y) + (x | y) => x + y\n"
CARRY = "input x: i32[4]\ninput y: i32[4]\noutput z = (x & y) + (x | y)\n"
EXACT = tenet.Options(math="exact")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def model_of(graph):
    return onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 18]>' + graph)


def dense():
    model = model_of("g (float[n, 32] x) => (float[n, 8] y) { y = MatMul(x, w) }")
    weights = np.random.default_rng(0).normal(size=(32, 8)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    return model, weights


def test_dims_fix_a_size_or_bound_it(tmp_path):
    mean = model_of(
        "g (float[n] x) => (float y, int64[1] s) { y = ReduceMean<keepdims = 0>(x) s = Shape(x) }"
    )
    bounded = tenet.load(mean, tenet.Options(cache_directory=str(tmp_path / "code")), dims={"n": (1, 4)})
    assert bounded.run(x=np.float32([1, 3]))["y"].item() == 2
    compiled = sorted((tmp_path / "code").rglob("*"))
    assert [value.tolist() for value in bounded.run(x=np.float32([1, 2, 6])).values()] == [3, [3]]
    assert compiled and sorted((tmp_path / "code").rglob("*")) == compiled
    for model in bounded, tenet.load(mean, dims={"n": 2}):
        with pytest.raises(tenet.InputError, match=r"\b5\b"):
            model.run(x=np.ones(5, np.float32))

    program = tenet.Program.parse("dim n: 1..8\ninput x: f32[n]\noutput y = -x\n")
    assert "f32[3]" in str(tenet.bind(program, dims={"n": 3}).program())
    assert tenet.load(program, dims={"n": 1}).run(x=np.float32([2]))["y"].tolist() == [-2]
    with pytest.raises(tenet.InputError, match='no dimension "m"'):
        tenet.load(program, dims={"m": 3})


def test_info_describes_a_file(tmp_path):
    onnx.save(dense()[0], tmp_path / "m.onnx")
    info = tenet.info(tmp_path / "m.onnx", {"n": 5})
    assert (info.opset, info.operators, info.weight_elements) == (18, {"MatMul": 1}, 256)
    assert (info.inputs[0].shape, info.outputs[0].shape) == (["n", 32], [5, 8])
    assert "x: f32[n, 32]" in str(info)


def test_a_run_is_validated_and_checked_on_random_inputs():
    report = tenet.bind(CLASSIFIER, seed=1).run(validate=True, check=True)
    assert report and report.validation.verdict is tenet.Verdict.PROVED
    assert dict(report.validation.kinds)["bounds"].proved > 0 and not report.validation.findings
    assert [(output.name, bool(output.check)) for output in report.outputs] == [("logits", True), ("y", True)]
    assert np.allclose(report.outputs[1].value.numpy().sum(axis=1), 1)
    with pytest.raises(tenet.InputError, match="x: f32"):
        tenet.bind(CLASSIFIER, {})


def test_a_compilation_is_validated_printed_and_explained():
    model = tenet.bind(CLASSIFIER)
    assert model.validate().total.proved > 0
    assert "define" in model.emit("source") and model.emit("dot:kernel-graph").startswith("digraph")
    fused = {decision.fusion_class for decision in model.fusions() if decision.happened}
    apart = tenet.bind(CLASSIFIER, options=tenet.Options(disabled_fusions=["elementwise"])).fusions()
    assert "elementwise" in fused - {decision.fusion_class for decision in apart if decision.happened}
    with pytest.raises(tenet.InputError, match="runs a program as written"):
        tenet.bind(CLASSIFIER, options=tenet.Options(backend="eval")).validate()


def test_a_model_becomes_standalone_c():
    files = tenet.bind(CLASSIFIER, use="export").to_c("mine", validate=True)
    assert '#include "mine.h"' in files.source and "mine_" in files.header and files.validation


def test_options_choose_the_chip_and_the_loop_actions():
    def source(stage, **options):
        return tenet.bind(tenet.Program.parse(CARRY), options=tenet.Options(**options)).emit(stage)

    assert ".target sm_90" in source("assembly", backend="ptx", arch="sm_90")
    assert source("assembly", cpu="neon") != source("assembly", cpu="sse2")
    assert source("linear", actions="") != source("linear")
    assert tenet.bind(tenet.Program.parse(CARRY), options=tenet.Options(beam=1), seed=0).run(check=True)
    with pytest.raises(tenet.InputError, match="beam"):
        source("linear", beam=-1)


def test_rules_are_proved_and_then_compiled_with():
    def kernel(**options):
        return tenet.bind(tenet.Program.parse(CARRY), options=tenet.Options(**options)).emit("linear")

    assert "&" in kernel() and "&" not in kernel(rules=BACK)
    assert "&" in kernel(rules=BACK, disabled_rules=["mine.*"])
    with pytest.raises(tenet.InputError, match=r"refuted: mine\.back"):
        kernel(rules=BACK.replace("x + y", "x"))


def test_quantised_products_keep_their_bound():
    model, weights = dense()
    x = np.random.default_rng(1).normal(size=(4, 32)).astype(np.float32)
    options = tenet.Options(backend="eval")
    report = tenet.bind(model, {"x": x}, options, quantize=True).run(check=True)
    assert report and 0 < report.products[0].share_of_bound < 1 and 0 < report.outputs[0].drift < 0.05
    y = tenet.load(model, options, quantize=True).run(x=x)["y"].numpy()
    assert np.array_equal(y, report.outputs[0].value.numpy()) and not np.allclose(y, x @ weights, atol=1e-4)


def test_gradients_become_outputs():
    square = tenet.Program.parse("input x: f32[2]\noutput y = x * x\n")
    x = np.float32([1, 3])
    assert tenet.run(square.with_gradients(), {"x": x})["x.grad"].tolist() == [2, 6]
    vjp = tenet.bind(square, gradients=tenet.Gradients(takes_cotangents=True)).program()
    assert tenet.run(vjp, {"x": x, "y.cotangent": np.float32([10, 1])})["x.grad"].tolist() == [20, 6]
    assert tenet.bind(dense()[0], seed=0, gradients=tenet.Gradients()).outputs == ["y", "x.grad"]


def test_bench_times_runs_and_kernels():
    timing = tenet.bind(CLASSIFIER, seed=0).bench(runs=5)
    assert len(timing.runs) == 5 and timing.median == timing.runs[2] > 0 and timing.compile > 0
    simulated = tenet.bind(CLASSIFIER, options=tenet.Options(backend="ptx", simulate=True), seed=0)
    assert simulated.bench(runs=1, profile=True).kernels[0].counts.warp_instructions > 0


def test_a_rewritten_program_is_proved_equivalent():
    program = tenet.Program.parse(CARRY)
    rewritten = program.rewritten(BACK)
    assert "output z = x + y" in str(rewritten) and rewritten.inputs == ["x", "y"]
    assert tenet.equiv(program, rewritten) and tenet.equiv(program, rewritten.to_onnx())


def test_equiv_shows_where_two_models_differ():
    first, second = (model_of(f"g (float[n] x) => (float[n] y) {{ y = {op}(x) }}") for op in ("Abs", "Relu"))
    found = tenet.equiv(first, second, dims={"n": 3})
    assert not found and (found.verdict, found.difference.output) == ("refuted", "y")
    ours, theirs = (tenet.run(model, found.difference.inputs)["y"].numpy() for model in (first, second))
    assert ours.tobytes() != theirs.tobytes()
    with pytest.raises(tenet.InputError, match='neither program has a dimension "m"'):
        tenet.equiv(first, second, dims={"n": 3, "m": 1})


def test_prove_selects_lints_and_exports(tmp_path):
    rules = "table t for u8\na: x + 0 => x\nb: x + 0 => x\nc: x * 1 => x\n"
    (b,) = tenet.prove(rules, only=["b"], smt_lib=tmp_path / "smt")
    assert b.scope == "proved" and "never fires" in b.warnings[0]
    assert all(path.name.startswith("t.b") for path in (tmp_path / "smt").iterdir())
    assert [proof.rule for proof in tenet.prove(rules, shard=(0, 2), jobs=1)] == ["t.a", "t.c"]
    assert [found.rule for found in tenet.infer(rules, only=["c"])] == ["t.c"]


def test_simplify_profiles_and_disables_rules():
    found = tenet.simplify("x + 0", profile=True)
    (fired,) = (row.rule for row in found.profile if row.firings)
    assert found.result == "x" and fired == found.steps[0].rule
    assert tenet.simplify("x + 0", disabled_rules=["*"]).result == "x + 0"


def test_fuzzing_takes_gradients_devices_shards_and_a_command(tmp_path):
    assert tenet.fuzz(cases=2, gradients=True).failures == ()
    assert tenet.fuzz(cases=4, devices=2, shard=(1, 2), jobs=1).cases == 2
    failing = "read hello; echo ready; while read folder; do echo error; done"
    (failure,) = tenet.fuzz(command=failing, cases=1).failures
    assert failure.kind == "error"
    assert tenet.fuzz(tenet.Options(backend="ptx", simulate=True), command=failing, cases=1).failures
    (tmp_path / "case.tenet").write_text(failure.reproducer)
    assert tenet.replay(tmp_path / "case.tenet")


def test_the_prover_is_fuzzed_on_rules(tmp_path):
    report = tenet.fuzz_rules(cases=4)
    assert (report.cases, sum(report.verdicts.values()), report.failures) == (4, 4, [])
    (tmp_path / "mine.rules").write_text(BACK)
    replayed = tenet.replay_rules(tmp_path / "mine.rules")
    assert replayed and replayed.verdicts["proved"] == 1


def test_a_back_end_is_checked():
    assert tenet.available_backends()[:2] == ["eval", "llvm"] and "ptx" in tenet.available_backends(True)
    examples = tenet.check_examples(EXACT)
    assert "examples/softmax.tenet" in [result.name for result in examples] and all(examples)
    conformance = tenet.check_conformance(tenet.Options(backend="eval"))
    assert "ops_f32" in [result.name for result in conformance] and all(conformance)
