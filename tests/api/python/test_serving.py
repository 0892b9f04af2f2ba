"""A loaded model whose inputs change shape from run to run."""

import ctypes
from pathlib import Path

import numpy as np
import onnx
import pytest
import tenet
from onnx_text import floats, model_of, served


def skip_connection():
    return model_of(
        """g (float[1, 2, height, width] x) => (float[] y) {
          a = Conv<pads = [1, 1, 1, 1]>(x, w)
          b = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(a)
          c = AveragePool<kernel_shape = [2, 2], strides = [2, 2]>(b)
          d = ConvTranspose<strides = [2, 2]>(c, up)
          e = Add(b, d)
          f = Resize<mode = "linear">(e, , scales)
          y = Concat<axis = 1>(a, f) }""",
        w=floats(3, 2, 3, 3),
        up=floats(3, 3, 2, 2),
        scales=np.float32([1, 1, 2, 2]),
    )


def test_compilations_grow_with_the_logarithm_of_the_size():
    model = model_of("g (float[n] x) => (float[] y) { y = Softmax(x) }")
    assert served(model, ({"x": floats(n)} for n in [*range(2, 300), 1, 0, 1, 5000, 17])).compilations <= 7


def test_strided_windows_slices_and_pads_serve_every_remainder():
    model = model_of(
        """g (float[1, 2, length] x) => (float[] y, float[] z) {
          a = Conv<strides = [3], pads = [1, 1]>(x, w)
          b = Slice(a, one, six, two, two)
          y = Pad<mode = "reflect">(b, pads)
          z = Resize<mode = "nearest">(x, , scales) }""",
        w=floats(2, 2, 3),
        one=[1],
        two=[2],
        six=[6],
        pads=[0, 0, 1, 0, 0, 1],
        scales=np.float32([1, 1, 0.5]),
    )
    assert served(model, ({"x": floats(1, 2, n)} for n in range(10, 40))).compilations == 2


@pytest.mark.parametrize(
    "node",
    [
        'Conv<strides = [2], auto_pad = "SAME_UPPER">(x, w)',
        'Conv<strides = [5], auto_pad = "SAME_LOWER">(x, w)',
        'MaxPool<kernel_shape = [4], strides = [3], auto_pad = "SAME_UPPER">(x)',
        "MaxPool<kernel_shape = [3], strides = [2], ceil_mode = 1>(x)",
        "MaxPool<kernel_shape = [2], strides = [3], pads = [0, 1], ceil_mode = 1>(x)",
        "AveragePool<kernel_shape = [3], strides = [3], pads = [1, 1], ceil_mode = 1>(x)",
        "AveragePool<kernel_shape = [4], strides = [3], ceil_mode = 1, count_include_pad = 1>(x)",
        "AveragePool<kernel_shape = [10000000], strides = [10000000], ceil_mode = 1>(x)",
        'Resize<mode = "nearest">(x, , tenths)',
        'Resize<mode = "linear">(x, , thirds)',
    ],
)
def test_padding_and_rounding_that_depend_on_a_length_serve_every_length(node):
    model = model_of(
        f"g (float[1, 2, n] x) => (float[] y) {{ y = {node} }}",
        w=floats(2, 2, 3),
        tenths=np.float32([1, 1, 0.7]),
        thirds=np.float32([1, 1, 1 / 3]),
    )
    assert assert_as_if_fresh(model, ({"x": floats(1, 2, n)} for n in range(8, 22))).compilations == 2


def test_a_skip_connection_takes_the_sizes_that_it_can():
    shapes = [(8, 8), (12, 16), (4, 28), (20, 4), (32, 12)]
    model = served(skip_connection(), ({"x": floats(1, 2, *shape)} for shape in shapes))
    assert model.compilations == 2
    with pytest.raises(tenet.InputError, match=r"\[1, 3, 5, 4\] and \[1, 3, 4, 4\] do not broadcast"):
        model.run(x=floats(1, 2, 10, 8))


def test_bounds_are_narrowed_to_what_a_model_needs():
    bound = tenet.bind(skip_connection(), dims={"height": (1, 64), "width": (1, 64)}, use="export")
    program = bound.program()
    assert 'dim "height // 4": 1..16' in str(program)
    assert tenet.run(program, {"x": floats(1, 2, 12, 64)})["y"].shape == (1, 6, 12, 64)
    with pytest.raises(tenet.InputError, match=r"axis 2 of the input `x` is 10, but it must be 4 \*"):
        tenet.run(program, {"x": floats(1, 2, 10, 8)})


def test_a_dim_whose_name_spells_another_size_keeps_its_own_strides():
    program = tenet.Program.parse(
        """tenet 1
        dim a: 1..8
        dim "a + 1": 2..9
        input x: f32[3, "a + 1"]
        input y: f32[3, a + 1]
        output u = -x
        output v = -y""".replace("\n        ", "\n")
    )
    x, y = floats(3, 7), floats(3, 4)
    results = tenet.run(program, {"x": x, "y": y, "a": np.int64(3)})
    assert np.array_equal(results["u"], -x) and np.array_equal(results["v"], -y)


def test_a_decoder_learns_that_its_mask_covers_its_cache():
    model = model_of(
        """g (float[past, 4] cache, float[new, 4] x, float[total, 1] mask) => (float[] next, float[] y) {
          next = Concat<axis = 0>(cache, x)
          count = Shape<end = 1>(next)
          places = Slice(table, zero, count)
          sum = Add(next, places)
          y = Mul(sum, mask) }""",
        table=floats(50, 4),
        zero=[0],
    )
    steps = [(0, 5), *((past, 1) for past in range(5, 50))]
    calls = ({"cache": floats(p, 4), "x": floats(n, 4), "mask": floats(p + n, 1)} for p, n in steps)
    loaded = served(model, calls)
    assert loaded.compilations == 3
    with pytest.raises(tenet.InputError, match="do not broadcast"):
        loaded.run(cache=floats(50, 4), x=floats(1, 4), mask=floats(51, 1))


def test_axes_that_were_equal_may_part_and_may_broadcast():
    model = model_of("g (float[n, n] x, float[n] b) => (float[] y) { y = Add(x, b) }")
    shapes = [(2, 2, 2), (3, 3, 3), (4, 5, 5), (4, 5, 1), (4, 1, 6), (7, 7, 7)]
    served(model, ({"x": floats(rows, columns), "b": floats(n)} for rows, columns, n in shapes))


def test_an_axis_that_a_node_needs_fixed_leaves_the_others_symbolic():
    model = model_of(
        """g (float[rows, 1, n] x) => (float[] y) {
          y = AveragePool<kernel_shape = [2], strides = [2], auto_pad = "SAME_UPPER">(x) }"""
    )
    shapes = [(2, 25), (3, 26), (4, 26), (5, 26), (2, 27), (6, 27)]
    assert served(model, ({"x": floats(rows, 1, n)} for rows, n in shapes)).compilations == 3


@pytest.mark.parametrize(("layer", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_a_recurrent_layer_is_compiled_once_for_all_lengths(layer, gates):
    model = model_of(
        f"g (float[n, 2, 3] x) => (float[] y, float[] h) {{ y, h = {layer}<hidden_size = 5>(x, w, r) }}",
        w=floats(1, 5 * gates, 3),
        r=floats(1, 5 * gates, 5) / 4,
    )
    assert served(model, ({"x": floats(n, 2, 3)} for n in [40, 3, 17, 90, 2])).compilations == 2
    assert tenet.bind(model, {"x": floats(500, 2, 3)}).emit("spec").count("launch") < 15


def test_a_scan_is_a_loop_even_if_its_body_checks_an_index():
    def scan(body):
        return model_of(
            f"""g (float[2] s, float[n, 2] x) => (float[] last, float[] y) {{
              last, y = Scan<num_scan_inputs = 1,
                             body = b (float[2] a, float[2] r) => (float[2] c, float[2] d) {{
                {body} d = Neg(c) }}>(s, x) }}""",
            w=floats(2),
        )

    def calls():
        return ({"s": floats(2), "x": floats(n, 2)} for n in [3, 8, 5, 30])

    assert served(scan("t = Mul(r, w) c = Add(a, t)"), calls()).compilations == 2
    picked = scan("i = ArgMax(r) t = Gather(w, i) c = Add(a, t)")
    assert served(picked, calls()).compilations == 2


def test_a_long_loop_has_the_gradient_of_its_steps():
    model = tenet.load(
        model_of(
            """g (float s, float[n] x) => (float y) {
              y = Scan<num_scan_inputs = 1,
                       body = b (float a, float r) => (float c) { c = Mul(a, r) }>(s, x) }"""
        )
    )
    slope = tenet.grad(lambda s: model.run(s=s, x=np.full(20, 2, np.float32))["y"])
    assert slope(np.float32(3)).item() == 2**20


def assert_as_if_fresh(model, calls):
    """Each run has the bits that a model which has seen no other shape gives."""
    exact = tenet.Options(math="exact")
    warm = tenet.load(model, exact)
    for inputs in calls:
        fresh = tenet.load(model, exact).run(inputs)
        for name, result in warm.run(inputs).items():
            assert result.shape == fresh[name].shape
            assert np.asarray(result).tobytes() == np.asarray(fresh[name]).tobytes()
    return warm


def test_a_running_sum_has_the_same_bits_on_both_sides_of_its_blocking():
    model = model_of("g (float[2, n] x) => (float[] y) { y = CumSum(x, axis) }", axis=1)
    calls = ({"x": floats(2, n)} for n in [900, 1025, 1024, 3, 4000])
    assert assert_as_if_fresh(model, calls).compilations == 2


def test_a_resize_to_the_same_length_changes_nothing():
    model = model_of('g (float[n] x) => (float[] y) { y = Resize<mode = "linear">(x, , , size) }', size=[4])
    calls = [{"x": floats(3)}, {"x": np.float32([1, np.inf, -0.0, 2])}, {"x": floats(9)}]
    assert assert_as_if_fresh(model, calls).compilations == 2


def test_a_mask_that_comes_to_have_one_key_is_broadcast():
    model = model_of(
        """g (float[1, 1, n, 2] x, float[n] m) => (float[] y) {
          mask = Slice(m, one, end)
          y = Attention(x, x, x, mask) }""",
        one=[1],
        end=[2**40],
    )
    model.opset_import[0].version = 23
    assert_as_if_fresh(model, ({"x": floats(1, 1, n, 2), "m": floats(n)} for n in [4, 3, 2]))


def test_each_step_of_a_scan_draws_its_own_numbers():
    model = model_of(
        """g (float[n, 1] x) => (float[] y) {
          y = Scan<num_scan_inputs = 1, body = b (float[1] r) => (float[1] o) {
            u = RandomUniform<shape = [1], seed = 3.0>() o = Add(r, u) }>(x) }"""
    )
    loaded = tenet.load(model)
    for n in [3, 4, 20]:
        assert len(np.unique(loaded.run(x=np.zeros((n, 1), np.float32))["y"])) == n


def test_a_value_that_decides_a_shape_is_checked_at_each_use():
    model = model_of(
        """g (float[n, 6] x, int64[1] k) => (float[] y, float[] z) {
          rows = Shape<end = 1>(x)
          shape = Concat<axis = 0>(rows, k, rest)
          total = ReduceSum<keepdims = 0>(x)
          never = Greater(total, huge)
          z = If(never) <then_branch = a () => (float[] o) { q = Reshape(x, shape) o = Flatten(q) },
                         else_branch = b () => (float[] p) { p = Neg(x) }>
          y = Reshape(x, shape) }""",
        rest=[-1],
        huge=np.float32(1e9),
    )
    served(model, ({"x": floats(n, 6), "k": np.array([k])} for n, k in [(2, 2), (3, 2), (3, 3)]))


def test_values_that_must_be_fixed_keep_a_compilation_each():
    model = model_of("g (float[2, 3, 4] x, int64[1] axes) => (float[] y) { y = ReduceSum(x, axes) }")
    calls = ({"x": floats(2, 3, 4), "axes": np.array([axis])} for axis in [0, 1, 2] * 5)
    assert served(model, calls).compilations == 4


def test_a_few_shapes_that_recur_get_fixed_sizes():
    model = model_of("g (float[n] x) => (float[] y) { y = Softmax(x) }")
    assert served(model, ({"x": floats(n)} for n in [5, 6, 7] * 80)).compilations == 5


def test_a_window_that_data_moves_and_a_short_top_k_need_no_more_compilations():
    model = model_of(
        """g (float[10, n] x, int64[1] at) => (float[] y, int64[] i) {
          low = Max(at, zero) start = Min(low, six) end = Add(start, four)
          window = Slice(x, start, end)
          y, i = TopK(window, four) }""",
        zero=[0],
        six=[6],
        four=[4],
    )
    calls = ({"x": np.round(floats(10, 4 + at % 7)), "at": np.array([at])} for at in range(-2, 9))
    assert served(model, calls).compilations == 2


def resident_mib():
    ctypes.CDLL(None).malloc_trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 2**20


def test_memory_follows_the_live_sizes_of_every_axis():
    model = model_of(
        """g (float[rows, columns] x) => (float[] y) {
          a = Softmax<axis = 0>(x) b = Softmax<axis = 1>(a) c = Softmax<axis = 0>(b) y = Add(a, c) }"""
    )
    loaded = tenet.load(model, dims={"rows": (1, 8192), "columns": (1, 8192)})
    loaded.run(x=floats(2, 2))
    before = resident_mib()
    assert loaded.run(x=floats(8192, 4))["y"].shape == (8192, 4)
    assert resident_mib() - before < 8  # a page for each row would be 32 for each buffer


def wide_layer():
    """Each length of `v` is compiled by itself, since a strided SAME average needs it fixed."""
    return model_of(
        """g (float[64, 2048] x, float[1, 1, n] v) => (float[] y, float[] t) {
          y = MatMul(x, w)
          t = AveragePool<kernel_shape = [2], strides = [2], auto_pad = "SAME_UPPER">(v) }""",
        w=floats(2048, 4200),
    )


def test_compilations_share_their_packed_weights():
    model = tenet.load(wide_layer())
    used = []
    for n in range(20, 26):
        model.run(x=floats(64, 2048), v=floats(1, 1, n))
        used.append(resident_mib())
    assert model.compilations == 6 and used[-1] - used[1] < 32


@pytest.mark.parametrize("is_external", [False, True])
def test_large_weights_stay_in_their_file_and_a_change_to_it_is_noticed(tmp_path, is_external):
    model, path = wide_layer(), tmp_path / "m.onnx"
    inputs = {"x": floats(64, 2048), "v": floats(1, 1, 4)}
    wanted = np.asarray(tenet.run(model, inputs)["y"])
    onnx.save(model, path, save_as_external_data=is_external, location="weights")
    before = resident_mib()
    loaded = tenet.load(path)
    assert resident_mib() - before < 8
    assert np.array_equal(loaded.run(inputs)["y"], wanted)
    (tmp_path / "weights" if is_external else path).write_bytes(b"gone")
    assert np.array_equal(loaded.run(inputs)["y"], wanted)
    with pytest.raises(tenet.InputError, match="written to since it was loaded"):
        loaded.run(inputs | {"v": floats(1, 1, 6)})


def test_a_cache_grows_in_place_and_earlier_results_keep_their_values():
    loaded = tenet.load(
        model_of(
            """g (float[2, past, 3] cache, float[2, 1, 3] x) => (float[] next, float[] y) {
              next = Concat<axis = 1>(cache, x)
              y = ReduceMax(next, axis) }""",
            axis=[1],
        )
    )
    first = floats(2, 2, 3)
    history = [(first, first)]
    # Mostly the last result goes back in, but a search may return to any earlier one.
    for back in [1] * 6 + [3, 1, 1, 5, 2, 1, 12] + [1] * 600:
        given, values = history[-back]
        x = floats(2, 1, 3)
        results = loaded.run(cache=given, x=x)
        history.append((results["next"], np.concatenate([values, x], 1)))
        assert np.array_equal(results["y"], history[-1][1].max(1, keepdims=True))
    assert loaded.compilations == 3
    del loaded
    assert all(np.array_equal(result, values) for result, values in history)
