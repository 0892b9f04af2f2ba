"""Small ONNX models, each with what `tenet.optimize` should leave of it."""

import math

import numpy as np
import onnx


def model_of(graph, opset=18, **weights):
    """Each keyword is an initializer: an array, or the shape of a random positive one."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "other": 1]>' + graph)
    random = np.random.default_rng(0)
    for name, given in weights.items():
        values = random.uniform(0.5, 1.5, given).astype(np.float32) if isinstance(given, tuple) else given
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), name))
    return model


def ints(*values):
    return np.array(values, np.int64)


def number(value):
    return np.float32(value)


NORM = {"g": (4,), "b": (4,), "m": (4,), "v": (4,)}
BORDER = ints(0, 0, 1, 1, 0, 0, 1, 1)
IMAGE = "g (float[n, 2, h, w] x) => (float[?, ?, ?, ?] y)"
CUBE = "g (float[n, 3, 4] x) => (float[?, ?, ?] y)"
PAIR = "g (float[2, 3, 4] x, float[2, 3, 4] z) => (float[?, ?, ?] y)"
THERE = "t = Transpose<perm = [1, 2, 0]>(x)"
BACK = "y = Transpose<perm = [2, 0, 1]>(u)"
GELU = {"root": number(math.sqrt(2)), "one": number(1), "half": number(0.5)}
ERF = "d = Div(x, root) e = Erf(d) s = Add(e, one)"
LAST = {"last": ints(-1), "two": number(2), "eps": number(1e-5)}

# Each has a model, and the operators that are left under exact math and under fast math.
CASES = {
    "batch norm into a strided conv": (
        model_of(
            IMAGE + "{ c = Conv<strides = [2, 2]>(x, k, a) y = BatchNormalization(c, g, b, m, v) }",
            k=(4, 2, 3, 3),
            a=(4,),
            **NORM,
        ),
        "Conv BatchNormalization",
        "Conv",
    ),
    "a shared conv is not computed twice": (
        model_of(
            IMAGE + "{ c = Conv(x, k) z = BatchNormalization(c, g, b, m, v) y = Add(c, z) }",
            k=(4, 2, 3, 3),
            **NORM,
        ),
        "Conv BatchNormalization Add",
        "Conv BatchNormalization Add",
    ),
    "a written-out norm into a grouped conv": (
        model_of(
            IMAGE + "{ c = Conv<group = 2>(x, k) d = Sub(c, m) e = Div(d, v) f = Mul(e, s) y = Add(f, s) }",
            k=(4, 1, 3, 3),
            m=(4, 1, 1),
            v=(1, 4, 1, 1),
            s=number(3),
        ),
        "Conv Div Mul Add",
        "Conv",
    ),
    "a scale along the rows stays": (
        model_of(
            "g (float[1, 2, 6, 6] x) => (float[1, 4, 4, 4] y) { c = Conv(x, k) y = Mul(c, g) }",
            k=(4, 2, 3, 3),
            g=(4,),
        ),
        "Conv Mul",
        "Conv Mul",
    ),
    "a pad into a conv": (
        model_of(
            IMAGE + "{ p = Pad(x, widths) y = Conv<pads = [1, 0, 0, 0]>(p, k) }",
            widths=ints(0, 0, 1, 2, 0, 0, 0, 1),
            k=(4, 2, 3, 3),
        ),
        "Conv",
        "Conv",
    ),
    "a pad into an average": (
        model_of(IMAGE + "{ p = Pad(x, widths) y = AveragePool<kernel_shape = [3, 3]>(p) }", widths=BORDER),
        "AveragePool",
        None,
    ),
    "a pad of -inf into a maximum": (
        model_of(
            IMAGE + "{ p = Pad(x, widths, least) y = MaxPool<kernel_shape = [3, 3], strides = [2, 2]>(p) }",
            widths=BORDER,
            least=number(-np.inf),
        ),
        "MaxPool",
        None,
    ),
    "a pad of zeros stays before a maximum": (
        model_of(IMAGE + "{ p = Pad(x, widths) y = MaxPool<kernel_shape = [3, 3]>(p) }", widths=BORDER),
        "Pad MaxPool",
        None,
    ),
    "a pad as wide as its window stays": (
        model_of(IMAGE + "{ p = Pad(x, widths) y = AveragePool<kernel_shape = [1, 1]>(p) }", widths=BORDER),
        "Pad AveragePool",
        None,
    ),
    "a pad of ones stays": (
        model_of(
            IMAGE + "{ p = Pad(x, widths, one) y = Conv(p, k) }",
            widths=ints(0, 0, 1, 1, 0, 0, 1, 1),
            one=number(1),
            k=(4, 2, 3, 3),
        ),
        "Pad Conv",
        "Pad Conv",
    ),
    "gemm": (
        model_of(
            "g (float[3, n] x) => (float[n, 4] y) { t = Transpose(x) p = MatMul(t, k) s = Add(a, p) "
            "y = BatchNormalization(s, g, b, m, v) }",
            k=(3, 4),
            a=(4,),
            **NORM,
        ),
        "Gemm BatchNormalization",
        "Gemm",
    ),
    "gemm of one row": (
        model_of(
            "g (float[1, 3] x) => (float[1, 4] y) { p = Gemm(x, k, a) q = Mul(p, g) y = Add(q, b) }",
            k=(3, 4),
            a=(4,),
            g=(4,),
            b=(4,),
        ),
        "Gemm Mul Add",
        "Gemm",
    ),
    "scales around a projection": (
        model_of(
            CUBE + "{ h = Mul(x, s) p = MatMul(h, k) q = Add(p, a) r = Mul(q, g) f = Reshape(r, shape) "
            "t = Transpose<perm = [0, 2, 1]>(f) y = Mul(t, s) }",
            k=(4, 4),
            a=(4,),
            g=(4,),
            s=number(0.3),
            shape=ints(0, 6, 2),
        ),
        "Mul MatMul Add Mul Reshape Transpose Mul",
        "MatMul Add Reshape Transpose",
    ),
    "a scale after a reshape": (
        model_of(
            CUBE + "{ p = MatMul(x, k) f = Reshape(p, shape) y = Mul(f, s) }",
            k=(4, 4),
            s=number(0.3),
            shape=ints(0, 6, 2),
        ),
        "MatMul Reshape Mul",
        "MatMul Reshape",
    ),
    "transposes around activations": (
        model_of(
            CUBE + f"{{ {THERE} a = Abs(t) b = Sqrt(a) c = Exp(b) d = Log(c) e = Neg(d) f = Tanh(e) "
            f"g = Erf(f) h = Relu(g) i = Sigmoid(h) u = Gelu(i) {BACK} }}",
            20,
        ),
        "Abs Sqrt Exp Log Neg Tanh Erf Relu Sigmoid Gelu",
        None,
    ),
    "transposes around choices": (
        model_of(
            CUBE + f"{{ {THERE} a = LeakyRelu(t) b = HardSwish(a) u = Clip(b, low, high) {BACK} }}",
            low=number(-0.1),
            high=number(0.7),
        ),
        "LeakyRelu HardSwish Clip",
        None,
    ),
    "transposes around more activations": (
        model_of(
            CUBE + f'{{ {THERE} a = Elu(t) b = PRelu(a, k) c = Softplus(b) u = Gelu<approximate = "tanh">(c) '
            f"{BACK} }}",
            20,
            k=(4, 1),
        ),
        "Elu PRelu Softplus Gelu",
        None,
    ),
    "attention and its written-out twin": (
        model_of(
            "g (float[2, 2, 3, 4] x) => (float[2, 2, 3, 4] y) { k = Transpose<perm = [0, 1, 3, 2]>(x) "
            "s = MatMul(x, k) p = Softmax(s) a = MatMul(p, x) b = Attention<scale = 1.0>(x, x, x) "
            "y = Mul(a, b) }",
            23,
        ),
        "Attention Mul",
        None,
    ),
    "transposes around scalars": (
        model_of(
            CUBE + f"{{ {THERE} a = Max(t, s) b = Add(a, s) c = Div(b, r) d = Sub(r, c) e = Min(d, r) "
            f"f = Cast<to = 10>(e) g = Cast<to = 1>(f) h = Mul(g, s) u = Sub(h, r) {BACK} }}",
            s=number(0.3),
            r=number(3),
        ),
        "Max Add Div Sub Min Cast Cast Mul Sub",
        None,
    ),
    "transposes around constants": (
        model_of(
            CUBE + f"{{ {THERE} a = Max(t, k) b = Min(a, j) c = Div(b, k) d = Sub(j, c) e = Add(d, k) "
            f"u = Mul(e, k) {BACK} }}",
            k=(4, 1),
            j=(3, 1, 1),
        ),
        "Max Min Div Sub Add Mul",
        None,
    ),
    "transposes around a pad and a slice": (
        model_of(
            CUBE + f"{{ {THERE} p = Pad(t, widths) u = Slice(p, zero, two, one) {BACK} }}",
            widths=ints(1, 0, 0, 0, 0, 0),
            zero=ints(0),
            two=ints(2),
            one=ints(1),
        ),
        "Pad Slice",
        None,
    ),
    "transposes around softmaxes": (
        model_of(CUBE + f"{{ {THERE} a = Softmax<axis = 0>(t) u = Softmax<axis = 1>(a) {BACK} }}"),
        "Softmax Softmax",
        None,
    ),
    "transposes below a sum": (
        model_of(PAIR + f"{{ {THERE} u = Transpose<perm = [1, 2, 0]>(z) y = Add(t, u) }}"),
        "Add Transpose",
        None,
    ),
    "transposes below a concat of channels": (
        model_of(PAIR + f"{{ {THERE} u = Transpose<perm = [1, 2, 0]>(z) y = Concat<axis = 0>(t, u) }}"),
        "Concat Transpose",
        None,
    ),
    "transposes below a concat of rows": (
        model_of(PAIR + f"{{ {THERE} u = Transpose<perm = [1, 2, 0]>(z) y = Concat<axis = 1>(t, u) }}"),
        "Concat Transpose",
        None,
    ),
    "reshapes, casts and relus": (
        model_of(
            CUBE + "{ a = Flatten(x) b = Unsqueeze(a, one) c = Reshape(b, shape) d = Cast<to = 11>(c) "
            "e = Cast<to = 1>(d) f = Relu(e) g = Dropout(f) y = Relu(g) }",
            one=ints(1),
            shape=ints(0, 2, 6),
        ),
        "Reshape Relu",
        None,
    ),
    "a relu before a clip": (
        model_of(CUBE + "{ a = Relu(x) y = Clip(a, low, high) }", low=number(-1), high=number(0.7)),
        "Clip",
        None,
    ),
    "two scales": (model_of(CUBE + "{ a = Mul(x, g) y = Mul(a, b) }", g=(4,), b=(4,)), "Mul Mul", "Mul"),
    "a cast that rounds stays": (
        model_of(CUBE + "{ a = Cast<to = 10>(x) y = Cast<to = 1>(a) }"),
        "Cast Cast",
        None,
    ),
    "concats": (
        model_of(
            PAIR + "{ a = Concat<axis = 1>(x, z) b = Concat<axis = 1>(z, x) y = Concat<axis = 1>(a, b) }"
        ),
        "Concat",
        None,
    ),
    "a split of a concat": (
        model_of(
            PAIR + "{ c = Concat<axis = 1>(x, z) a, b = Split<axis = 1, num_outputs = 2>(c) y = Sub(b, a) }"
        ),
        "Sub",
        None,
    ),
    "a concat of slices": (
        model_of(
            CUBE + "{ p = Pad(x, widths) a = Slice(p, one, two, two) b = Slice(p, two, four, two) "
            "y = Concat<axis = 2>(a, b) }",
            widths=ints(0, 0, 1, 0, 0, 0),
            one=ints(1),
            two=ints(2),
            four=ints(4),
        ),
        "Slice",
        None,
    ),
    "shape arithmetic": (
        model_of(
            CUBE + "{ s = Shape(x) n = Gather(s, zero) r = Gather(s, one) c = Mul(r, two) "
            "shape = Concat<axis = 0>(n, two, c) y = Reshape(x, shape) }",
            zero=ints(0),
            one=ints(1),
            two=ints(2),
        ),
        "Reshape",
        None,
    ),
    "dead and repeated nodes": (
        model_of(
            IMAGE + "{ dead = Sin(x) a = Resize(x, , scales) b = Resize(x, , scales) k = Exp(g) "
            "c = Mul(a, k) d = Mul(b, k) y = Add(c, d) }",
            scales=np.float32([1, 1, 2, 2]),
            g=(2, 1, 1),
        ),
        "Resize Mul Add",
        None,
    ),
    "gelu, halved last": (
        model_of(CUBE + f"{{ {ERF} p = Mul(x, s) y = Mul(p, half) }}", 20, **GELU),
        "Div Erf Add Mul Mul",
        "Gelu",
    ),
    "gelu, halved inside": (
        model_of(CUBE + f"{{ {ERF} p = Mul(half, s) y = Mul(x, p) }}", 20, **GELU),
        "Div Erf Add Mul Mul",
        "Gelu",
    ),
    "gelu before its opset": (
        model_of(CUBE + f"{{ {ERF} p = Mul(x, s) y = Mul(p, half) }}", 17, **GELU),
        "Div Erf Add Mul Mul",
        None,
    ),
    "nearly gelu": (
        model_of(CUBE + f"{{ {ERF} p = Mul(x, s) y = Mul(p, half) }}", 20, **GELU | {"root": number(1.5)}),
        "Div Erf Add Mul Mul",
        None,
    ),
    "layer norm": (
        model_of(
            CUBE + "{ m = ReduceMean(x, last) d = Sub(x, m) q = Pow(d, two) v = ReduceMean(q, last) "
            "e = Add(v, eps) r = Sqrt(e) z = Div(d, r) s = Mul(g, z) y = Add(s, b) }",
            g=(4,),
            b=(4,),
            **LAST,
        ),
        "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add",
        "LayerNormalization",
    ),
    "rms norm": (
        model_of(
            CUBE + "{ q = Pow(x, two) v = ReduceMean(q, last) e = Add(v, eps) r = Sqrt(e) i = Reciprocal(r) "
            "z = Mul(x, i) y = Mul(g, z) }",
            23,
            g=(4,),
            **LAST,
        ),
        "RMSNormalization",
        None,
    ),
    "attention": (
        model_of(
            "g (float[2, 2, 3, 4] q, float[2, 2, 5, 4] k, float[2, 2, 5, 4] v) => (float[2, 2, 3, 4] y) "
            "{ t = Transpose<perm = [0, 1, 3, 2]>(k) s = MatMul(q, t) d = Div(s, c) p = Softmax(d) "
            "y = MatMul(p, v) }",
            23,
            c=number(3),
        ),
        "Transpose MatMul Div Softmax MatMul",
        "Mul Attention",
    ),
    "before axes were inputs": (
        model_of(
            CUBE + "{ a = Slice<starts = [1], ends = [3], axes = [1]>(x) "
            "b = Slice<starts = [1], ends = [3], axes = [2]>(a) c = Unsqueeze<axes = [0]>(b) "
            "y = Squeeze<axes = [0]>(c) }",
            9,
        ),
        "Slice",
        None,
    ),
}
