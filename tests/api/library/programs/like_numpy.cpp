// Saves tensors under the Python expressions that should give them, for like_numpy.py to try in NumPy.

#include <tenet/tenet.h>

#include <iostream>

namespace {

std::string joined(const auto&... parts) { return (std::string() + ... + parts); }

using namespace tenet;

void add_promotions(NamedTensors& cases) {
  const std::map<DType, std::string> types = {{DType::Bool, "b1"}, {DType::I8, "i1"},  {DType::I16, "i2"},
                                              {DType::I32, "i4"},  {DType::I64, "i8"}, {DType::U8, "u1"},
                                              {DType::U16, "u2"},  {DType::U32, "u4"}, {DType::U64, "u8"},
                                              {DType::F16, "f2"},  {DType::F32, "f4"}, {DType::F64, "f8"}};
  for (const auto& [type, code] : types) {
    const Tensor a = astype(tensor({1, 2, 3}), type);
    const std::string name = "np.array([1, 2, 3], '" + code + "')";
    for (const auto& [other, other_code] : types) {
      const Tensor b = astype(tensor({3, 1, 2}), other);
      const auto with = [&](const char* op) {
        return joined(name, op, "np.array([3, 1, 2], '", other_code, "')");
      };
      cases.insert({{with(" + "), a + b},
                    {with(" * "), a * b},
                    {with(" / "), a / b},
                    {with(" < "), a < b},
                    {with(" @ "), matmul(a, b)}});
    }
    cases.insert({{name + " + 2", a + 2},
                  {name + " * 2.5", a * 2.5},
                  {name + " + True", a + true},
                  {name + " < 300", a < 300},
                  {name + " != -1", a != -1},
                  {name + " / 2", a / 2},
                  {name + ".sum()", sum(a)},
                  {name + ".prod()", prod(a)},
                  {name + ".mean()", mean(a)},
                  {name + ".var()", var(a)},
                  {name + ".cumsum()", cumsum(a, 0)},
                  {"np.sqrt(" + name + ")", sqrt(a)},
                  {"np.floor(" + name + ")", floor(a)}});
  }
}

void add_indexing(NamedTensors& cases) {
  const Tensor x = reshape(arange(120), {2, 3, 4, 5});
  const std::vector<std::pair<std::string, Index>> choices = {{":", Slice{}},
                                                              {"-1", -1},
                                                              {"None", newaxis},
                                                              {"::-2", Slice{.step = -2}},
                                                              {"1:9", Slice{1, 9}},
                                                              {"[1, 0, -1]", tensor({1, 0, -1})},
                                                              {"[[0], [1]]", tensor({0, 1}, {2, 1})}};
  for (const auto& [first_text, first] : choices) {
    for (const auto& [second_text, second] : choices) {
      for (const auto& [third_text, third] : choices) {
        const std::string start = joined("np.s_[", first_text, ", ", second_text);
        cases[joined("x[", start, ", ", third_text, "]]")] = x[{first, second, third}];
        cases[joined("x[", start, ", ..., ", third_text, "]]")] = x[{first, second, ellipsis, third}];
        cases[joined("written(x, ", start, ", ", third_text, "], -1)")] = x.with({first, second, third}, -1);
      }
    }
  }
  cases.insert(
      {{"x[x % 7 == 0]", x[x % 7 == 0]},
       {"x[:, x[0, :, :, 0] > 20, 1]", x[{Slice{}, x[{0, ellipsis, 0}] > 20, 1}]},
       {"x[:, :, -3:-1, 3:0:-1]", x[{Slice{}, Slice{}, Slice{-3, -1}, Slice{3, 0, -1}}]},
       {"x[:, 2:1]", x[{Slice{}, Slice{2, 1}}]},
       {"x[:, [0, 1], ..., [2, 3], :]", x[{Slice{}, tensor({0, 1}), ellipsis, tensor({2, 3}), Slice{}}]},
       {"written(x, np.s_[0, 0, 0, :2], np.array([[7, 8]]))",
        x.with({0, 0, 0, Slice{0, 2}}, tensor({7, 8}, {1, 2}))},
       {"written(x, x > 100, 0)", x.with({x > 100}, 0)},
       {"written(x, np.s_[..., 1::2], [7, 8])",
        x.with({ellipsis, Slice{.start = 1, .step = 2}}, tensor({7, 8}))}});
}

void add_operations(NamedTensors& cases) {
  const Tensor x = reshape(arange(120), {2, 3, 4, 5});
  const Tensor y = sin(x * 1.7);
  const Tensor p = x % 4;
  cases.insert(
      {{"(x - 60) // 7", floor_divide(x - 60, 7)},
       {"(x - 60) % -7", (x - 60) % -7},
       {"(~x << 2 ^ x >> 1 | 64) & 255", (((~x << 2) ^ (x >> 1)) | 64) & 255},
       {"x ** p", pow(x, p)},
       {"abs(y) ** y", pow(abs(y), y)},
       {"np.where(p, y, 2)", where(p, y, 2)},
       {"np.maximum(y, 0) - np.minimum(y[0], 0)", maximum(y, 0) - minimum(y[0], 0)},
       {"np.exp(y) + np.log(x + 1) + np.cos(y) + np.tanh(y)", exp(y) + log(x + 1) + cos(y) + tanh(y)},
       {"np.round(x / 2) + np.ceil(y)", round(x / 2) + ceil(y)},
       {"y.sum((0, -1), keepdims=True)", sum(y, {0, -1}, true)},
       {"y.max(1) - y.min(1)", max(y, 1) - min(y, 1)},
       {"y.var(0, ddof=1)", var(y, 0, false, 1)},
       {"(y > 0).any(0) != (y >= 0).all(0)", any(y > 0, 0) != all(y >= 0, 0)},
       {"y.argmax(keepdims=True)", argmax(y, std::nullopt, true)},
       {"p.argmin(2)", argmin(p, 2)},
       {"y.cumsum(1)", cumsum(y, 1)},
       {"x.reshape(4, -1).T", transpose(reshape(x, {4, -1}))},
       {"x.transpose(1, -1, 0, 2).swapaxes(0, 1)", swapaxes(transpose(x, {1, -1, 0, 2}), 0, 1)},
       {"np.expand_dims(x[:1], -1).squeeze()", squeeze(expand_dims(x[Slice{0, 1}], -1))},
       {"np.flip(x, (0, 2))", flip(x, {0, 2})},
       {"np.pad(x[0, 0], ((1, 0), (2, 3)), constant_values=9)", pad(x[{0, 0}], {1, 2}, {0, 3}, 9)},
       {"np.concatenate([x, y], -2)", concatenate({x, y}, -2)},
       {"np.stack([x, p], 1)", stack({x, p}, 1)},
       {"np.take(y, p[0, 0], 2)", take(y, p[{0, 0}], 2)},
       {"np.take_along_axis(y, p[:1] - 2, 2)", gather(y, p[Slice{0, 1}] - 2, 2)},
       {"scattered(y, p, x, 3, False)", scatter(y, p, x, 3)},
       {"scattered(y, p, x, 3, True)", scatter_add(y, p, x, 3)},
       {"np.sort(y, 1)", sort(y, 1)},
       {"np.argsort(p, stable=True)", argsort(p)},
       {"np.argsort(-p, stable=True)[..., :2]", top_k(p, 2).positions},
       {"y @ y[0].swapaxes(1, 2)", matmul(y, swapaxes(y[0], 1, 2))},
       {"np.einsum('abij,abik->kj', y, x)", einsum("abij,abik->kj", {y, x})},
       {"np.einsum('ncijkl,ockl->noij', windows(y, 1, (2, 3))[:, :, ::2], y[:, :, :2, :3])",
        conv(y, y[{ellipsis, Slice{0, 2}, Slice{0, 3}}], {.stride = {2, 1}, .padding = {1}})},
       {"windows(y, 0, (2, 2))[:, :, ::2, ::2].max((4, 5))", max_pool(y, {2})},
       {"windows(y, 1, (3, 3)).mean((4, 5))", avg_pool(y, {3}, {.stride = {1}, .padding = {1}})},
       {"np.exp(y) / np.exp(y).sum(1, keepdims=True)", softmax(y, 1)},
       {"y - np.log(np.exp(y).sum(-1, keepdims=True))", log_softmax(y)},
       {"1 / (1 + np.exp(-y)) + y * (y > 0)", sigmoid(y) + relu(y)},
       {"(y - y.mean(-1, keepdims=True)) / np.sqrt(y.var(-1, keepdims=True) + 1e-5) * 2 + 3",
        layer_norm(y, 2, 3)}});
}

}  // namespace

int main(int argc, char** argv) {
  try {
    NamedTensors cases;
    add_promotions(cases);
    add_indexing(cases);
    Tensors many;
    for (const auto& [name, x] : cases) many.push_back(x);
    eval(many, {.backend = "eval"});
    add_operations(cases);
    save(argc > 1 ? argv[1] : "", cases);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
