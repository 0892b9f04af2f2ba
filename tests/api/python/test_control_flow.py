"""Loops, branches and computed sizes: in the library, in programs, and in ONNX models."""

import ctypes
import signal
import subprocess
import sys

import numpy as np
import pytest
import tenet
from onnx_text import floats, model_of, served

EXACT = tenet.Options(math="exact")


def assert_close(got, wanted):
    np.testing.assert_allclose(np.asarray(got), wanted, rtol=1e-4, atol=1e-5)


# The library.


def recurrence(w, xs):
    def step(h, x):
        h = tenet.tanh(w @ h + x)
        return h, {"peak": tenet.max(h)}

    last, rows = tenet.scan(step, tenet.zeros([3]), xs)
    return tenet.sum(last) + tenet.sum(rows["peak"])


def unrolled_recurrence(w, xs):
    h, total = tenet.zeros([3]), 0
    for i in range(xs.shape[0]):
        h = tenet.tanh(w @ h + xs[i])
        total = total + tenet.max(h)
    return tenet.sum(h) + total


def test_a_scan_and_its_gradient_are_compiled_once_for_all_lengths():
    compiled = tenet.compile(
        tenet.value_and_grad(recurrence, (0, 1)), shapes=[[3, 3], [tenet.Size("n", 1, 99), 3]]
    )
    for n in [1, 20]:
        w, xs = floats(3, 3) / 2, floats(n, 3)
        value, slopes = compiled(w, xs)
        wanted, wanted_slopes = tenet.value_and_grad(unrolled_recurrence, (0, 1))(w, xs)
        for got, expected in zip([value, *slopes], [wanted, *wanted_slopes], strict=True):
            assert_close(got, np.asarray(expected))
    assert compiled.compilations == 1


def test_a_while_loop_takes_as_many_steps_as_its_data_needs():
    def collatz(n):
        def step(state):
            n, count = state
            return tenet.cond(n % 2 == 0, lambda n: n // 2, lambda n: 3 * n + 1, n), count + 1

        return tenet.while_loop(lambda state: state[0] != 1, step, (n, 0))[1]

    compiled = tenet.compile(collatz)
    assert [compiled(np.int64(n)).item() for n in [1, 6, 27]] == [0, 8, 111]
    assert compiled.compilations == 1


def test_a_while_loop_has_a_gradient_only_with_a_limit():
    def doubled(x, most=None):
        return tenet.while_loop(lambda y: y < 100, lambda y: y * x, x, most)

    assert tenet.grad(doubled)(np.float32(3), 30).item() == 5 * 3**4
    assert tenet.grad(doubled)(np.float32(3), 2).item() == 3 * 3**2
    with pytest.raises(tenet.InputError, match="no derivative unless"):
        tenet.grad(doubled)(np.float32(3))


def test_the_side_that_is_not_taken_gives_no_nan_and_fails_no_check():
    def safe(x):
        return tenet.cond(x > 0, tenet.sqrt, lambda x: -x, x)

    assert [tenet.grad(safe)(np.float32(x)).item() for x in [4, -4]] == [0.25, -1]
    table = tenet.tensor([5, 6])

    def look_up(limit):
        return lambda i: tenet.cond(i < limit, lambda i: table[i], lambda i: table[0] * 0, i)

    assert [look_up(2)(tenet.tensor(i)).item() for i in [1, 7]] == [6, 0]
    with pytest.raises(tenet.InputError, match="7"):
        look_up(9)(tenet.tensor(7)).item()


def test_what_a_function_makes_of_other_tensors_runs_only_with_it():
    def risky(i):
        return tenet.tensor([5, 6])[i] + tenet.while_loop(lambda k: k != 0, lambda k: k * k - k, i)

    on_a_side = tenet.compile(lambda i: tenet.cond(i < 2, lambda: risky(i), lambda: -i))
    in_a_step = tenet.compile(lambda i: tenet.while_loop(lambda k: k < 2, lambda k: risky(i), i))
    assert [f(np.int64(i)).item() for f in (on_a_side, in_a_step) for i in (1, 2)] == [6, -2, 6, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda x: tenet.scan(lambda c, r: (x, None), 0.0, x),
            r"carries f64\[\], but its function gives f64\[2\]",
        ),
        (lambda x: tenet.scan(lambda c, r: c, 0.0, x), "must give a pair"),
        (lambda x: tenet.scan(lambda c, r: (c, None), 0.0, None), "needs a sequence"),
        (lambda x: tenet.while_loop(lambda c: c < 1, lambda c: c, x), "one bool"),
        (lambda x: tenet.cond(True, lambda: x, lambda: x[0]), "where the other gives"),
    ],
)
def test_a_misuse_is_explained(call, message):
    with pytest.raises(tenet.InputError, match=message):
        call(tenet.tensor([1.0, 2.0]))


@pytest.mark.parametrize("backend", ["llvm", "eval"])
def test_an_endless_loop_is_stopped_by_an_interrupt(backend):
    script = f"""if True:
        import os, signal, threading, tenet
        endless = tenet.compile(lambda x: tenet.while_loop(lambda y: y != 0, lambda y: y * 1, x),
                                tenet.Options(backend="{backend}"))
        endless(0)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        endless(1)"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == -signal.SIGINT and "KeyboardInterrupt" in done.stderr


# Programs.

POSITIVE = """
dim n: 0..8
input x: f32[8]
size n = sum(i64(x > 0))
output y = shrink(x, [0], [n]) * f32(n)
"""

HALVING = """
input x: f32[4]
fn halve(go: bool[], x: f32[4]) -> (bool[], f32[4]):
  next = x * 0.5
  return maximum(next) > 1, next
go, y = while(halve, [maximum(x) > 1, x], [])
output y
"""


def test_a_computed_size_has_a_gradient_and_is_no_input():
    program = tenet.Program.parse(POSITIVE)
    assert program.inputs == ["x"] and str(tenet.Program.parse(str(program))) == str(program)
    results = tenet.run(program.with_gradients(), {"x": np.float32([1, -1, 2, 3, 0, 0, 0, 0])})
    assert results["y"].tolist() == [3, -3, 6] and results["x.grad"].tolist() == [3, 3, 3, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("size n = n + 1\noutput y = n", "computed from itself"),
        ("size n = 1\nsize n = 2\noutput y = n", "computed twice"),
        ("size n = 1\ninput x: f32[n]\noutput x", "the input `x` cannot have it"),
        ("size n = [1, 2]\noutput y = n", r"as i64\[\]"),
        ("size m = 1\noutput y = n", "`m` is not a dim"),
        ("fn f(k: i64[]) -> i64[]:\n  size n = k\n  return n\noutput y = f(1) + n", "outside the function"),
    ],
)
def test_a_size_has_one_definition_and_one_scope(text, message):
    with pytest.raises(tenet.InputError, match=message):
        tenet.Program.parse("dim n: 0..8\n" + text)


@pytest.mark.parametrize(
    ("text", "old", "new", "verdict"),
    [
        (POSITIVE, "x > 0", "0 < x", "proved"),
        (POSITIVE, "shrink(x, [0], [n]) * f32(n)", "shrink(f32(n) * x, [0], [n])", "proved"),
        (POSITIVE, "x > 0", "x >= 0", "refuted"),
        (POSITIVE, "0..8", "0..7", "refuted"),
        (HALVING, "x * 0.5", "0.5 * x", "proved"),
        (HALVING, "x * 0.5", "x * 0.25", "refuted"),
        (HALVING, "(next) > 1", "(next) > 2", "refuted"),
        (HALVING, "(next) > 1", "(next) > 1 or maximum(next) == 0.87654", "unknown"),
    ],
)
def test_equiv_pairs_loops_and_sizes(text, old, new, verdict):
    first, second = tenet.Program.parse(text), tenet.Program.parse(text.replace(old, new))
    assert tenet.equiv(first, second, timeout=6).verdict == verdict


def test_equiv_takes_no_carried_value_to_be_finite():
    text = """dim n: 1..9\ninput x: f32[n]
fn step(a: f32[], r: f32[]) -> f32[]:\n  return {}
output y = scan(step, [f32(-inf)], [x])"""
    pair = (tenet.Program.parse(text.format(body)) for body in ["max(a, r)", "a + max(r - a, 0)"])
    assert tenet.equiv(*pair, math="fast", timeout=6).verdict == "unknown"


@pytest.mark.parametrize(
    "result",
    ["branch(c, f, g, x) + (f(x) - f(x))", "branch(c, f, slow_g, x)", "left(branch(c, f, g, x), f(x))"],
)
def test_equiv_proves_nothing_of_a_program_that_may_not_end_where_the_first_does(result):
    text = """input x: i32[]\ninput c: bool[]
fn step(go: bool[], k: i32[]) -> (bool[], i32[]):\n  return k != 0, k
fn f(k: i32[]) -> i32[]:\n  go, last = while(step, [true, k], [])\n  return last
fn g(k: i32[]) -> i32[]:\n  return k
fn slow_g(k: i32[]) -> i32[]:\n  return k + (f(k) - f(k))
fn left(a: i32[], b: i32[]) -> i32[]:\n  return a
output y = """
    first = tenet.Program.parse(text + "branch(c, f, g, x)")
    assert tenet.equiv(first, first)
    assert tenet.equiv(first, tenet.Program.parse(text + result), timeout=2).verdict == "unknown"


# ONNX models.


def detector():
    return model_of(
        """g (float[1, 300, 4] boxes, float[1, 2, 300] scores) => (int64[] kept) {
          kept = NonMaxSuppression(boxes, scores, most, overlap, least) }""",
        most=[150],
        overlap=np.float32([0.3]),
        least=np.float32([0]),
    )


def detections(shift):
    corners = floats(1, 300, 2) * 4
    return {"boxes": np.concatenate([corners, corners + 1], 2), "scores": floats(1, 2, 300) + shift}


def test_suppression_is_compiled_once():
    assert served(detector(), map(detections, [0, 9, -9, -2])).compilations == 1


def test_standalone_c_and_printed_programs_hold_for_every_input(tmp_path):
    bound = tenet.bind(detector(), detections(0), use="export")
    files = bound.to_c("m", validate=True)
    assert files.validation
    (tmp_path / "m.h").write_text(files.header)
    (tmp_path / "m.c").write_text(files.source)
    subprocess.run(
        ["cc", "-std=c11", "-O1", "-shared", "-fPIC", "m.c", "-o", "m.so", "-lm"], cwd=tmp_path, check=True
    )
    library = ctypes.CDLL(str(tmp_path / "m.so"))
    library.m_create.restype = ctypes.c_void_p
    model = ctypes.c_void_p(library.m_create())
    printed, loaded = tenet.load(tenet.Program.parse(bound.emit("tensor"))), tenet.load(detector())
    for inputs in map(detections, [9, -9, -1]):
        kept, shape = np.zeros((300, 3), np.int64), np.zeros(2, np.int64)
        assert library.m_run(model, *(array.ctypes for array in [*inputs.values(), kept, shape])) == 0
        assert (
            kept[: shape[0]].tolist()
            == loaded.run(inputs)["kept"].tolist()
            == printed.run(inputs)["kept"].tolist()
        )


@pytest.mark.parametrize(
    "nodes",
    [
        "m = Greater(x, zero) y = NonZero(m)",
        "m = Greater(x, zero) y = Compress(x, m)",
        "r = Round(x) y = Unique(r)",
        "m = Greater(x, zero) p = Compress(x, m) k = Shape(p) y, at = TopK(p, k)",
    ],
)
def test_counts_of_elements_are_computed(nodes):
    model = model_of(f"g (float[n] x) => (float[] y) {{ {nodes} }}", zero=np.float32(0))
    calls = [floats(9), floats(9), -np.ones(9, np.float32), floats(5000), floats(6000), floats(2)]
    assert served(model, ({"x": x} for x in calls)).compilations <= 3


@pytest.mark.parametrize(
    ("nodes", "values"),
    [
        ("y = Slice(x, k, five)", [1, 2, -4, 7, -99]),
        ("y = Slice(x, five, k, origin, back)", [1, 2, -4, 7, -99]),
        ("y, at = TopK(x, k)", [1, 2, 9, 3]),
        ("n = Squeeze(k) y = Range(first, n, third)", [1, 2, -4, 4000]),
        ("s = Concat<axis = 0>(k, nine) y = Expand(x, s)", [3, 2, 1, 7]),
        ("y = Tile(x, k)", [3, 2, 0, 7]),
    ],
)
def test_a_size_that_an_input_gives_is_computed_once_it_changes(nodes, values):
    model = model_of(
        f"g (float[9] x, int64[1] k) => (float[] y) {{ {nodes} }}",
        five=[5], nine=[9], origin=[0], back=[-2], first=0, third=3,
    )  # fmt: skip
    assert served(model, ({"x": floats(9), "k": np.array([k])} for k in values)).compilations == 2


def test_the_bound_of_a_computed_size_grows():
    model = model_of("g (int64 n) => (int64[] y) { y = Range(zero, n, one) }", zero=0, one=1)
    assert served(model, ({"n": np.array(int(1.5**i))} for i in range(30))).compilations <= 5


def test_computed_sizes_that_must_match_are_checked():
    model = model_of(
        """g (float[6] x, bool[6] a, bool[6] b) => (float[] y) {
          p = Compress(x, a) q = Compress(x, b) y = Add(p, q) }"""
    )

    def call(i, j):
        return {"x": floats(6), "a": np.arange(6) < i, "b": np.arange(6) >= 6 - j}

    loaded = served(model, [call(2, 2), call(5, 5), call(0, 0), call(4, 1), call(3, 3)])
    assert loaded.compilations == 3
    with pytest.raises(tenet.InputError, match="do not broadcast"):
        loaded.run(call(2, 3))


def test_both_sides_of_an_if_are_compiled_once():
    model = model_of(
        """g (float[4] x, bool c, int64[2] i) => (float[] y) {
          y = If(c) <then_branch = a () => (float[] o) { o = Gather(x, i) },
                     else_branch = b () => (float[] p) { m = Greater(x, zero) p = Compress(x, m) }> }""",
        zero=np.float32(0),
    )
    calls = [{"x": floats(4), "c": np.array(c), "i": np.array([0, 3 if c else 9])} for c in [True, False] * 3]
    loaded = served(model, calls)
    assert loaded.compilations == 2
    with pytest.raises(tenet.InputError, match="the index 9 is out of range"):
        loaded.run(calls[1] | {"c": np.array(True)})


def test_a_loop_is_compiled_once_and_checks_its_indices():
    loaded = tenet.load(
        model_of(
            """g (int64 most, int64[5] links, int64 first) => (int64 last, int64[] path) {
              last, path = Loop(most, , first)
                <body = b (int64 i, bool c, int64 at) => (bool go, int64 to, int64 row) {
                to = Gather(links, at) go = Greater(to, zero) row = Add(to, i) }> }""",
            zero=0,
        )
    )

    def walk(most, links):
        return [
            x.tolist()
            for x in loaded.run(most=np.array(most), links=np.array(links), first=np.array(1)).values()
        ]

    assert walk(9, [0, 2, 4, 0, 3]) == [0, [2, 5, 5, 3]]
    assert walk(0, [0, 2, 4, 0, 3]) == [1, []]
    assert walk(3000, [0, 1, 0, 0, 0]) == [1, list(range(1, 3001))]
    with pytest.raises(tenet.InputError, match="the index 7 is out of range"):
        walk(2**62, [1, 7, 1, 1, 1])
    assert loaded.compilations == 1


def test_a_loop_of_no_steps_does_not_run_the_loop_within_it():
    model = model_of(
        """g (int64 n, bool forever) => (int64 y) {
          y = Loop(n, , n) <body = b (int64 i, bool c, int64 a) => (bool d, int64 e) {
            d = Identity(c)
            k = Loop(huge, forever, n) <body = inner (int64 j, bool f, int64 p) => (bool h, int64 q) {
              h = Identity(f) q = Add(p, j) }>
            e = Add(a, k) }> }""",
        huge=2**62,
    )
    assert tenet.run(model, {"n": np.array(0), "forever": np.array(True)})["y"].item() == 0


@pytest.mark.parametrize(("shape", "k"), [((3, 5000), 7), ((2, 9000), 100), ((4100,), 4100)])
def test_top_k_of_many_keeps_ties_in_order(shape, k):
    loaded = tenet.load(model_of("g (float[] x) => (float[] y, int64[] at) { y, at = TopK(x, k) }", k=[k]))
    for more in [0, 1, 37]:
        x = np.round(floats(*shape[:-1], shape[-1] + more) * 2)
        assert np.array_equal(loaded.run(x=x)["at"], np.argsort(-x, kind="stable")[..., :k])


def test_a_wide_running_sum_is_a_scan_with_the_same_bits():
    model = model_of("g (float[300, 200] x) => (float[] y) { y = CumSum(x, axis) }", axis=0)
    x = floats(300, 200)
    assert "scan(" in tenet.bind(model, {"x": x}).emit("tensor")
    assert np.array_equal(tenet.run(model, {"x": x}, EXACT)["y"], np.cumsum(x, 0))
