// The functions of tenet/ops.h, under the names of their arguments in NumPy.

#include "api/python/arguments.h"

namespace tenet::python {
namespace {

using Like = const TensorLike&;
using OptionalAxis = std::optional<int64_t>;
using Spatial = std::variant<int64_t, Ints>;

Ints list_from(const Spatial& value) {
  return std::holds_alternative<Ints>(value) ? std::get<Ints>(value) : Ints{std::get<int64_t>(value)};
}

Axes axes_from(const AxesLike& axes) { return axes ? Axes(list_from(*axes)) : Axes(); }
Tensors tensors_from(const std::vector<TensorLike>& values) { return {values.begin(), values.end()}; }

void bind_elementwise(nb::module_& module) {
  using Unary = Tensor (*)(const Tensor&);
  for (const auto& [name, op] : std::initializer_list<std::pair<const char*, Unary>>{{"abs", api::abs},
                                                                                     {"floor", api::floor},
                                                                                     {"ceil", api::ceil},
                                                                                     {"round", api::round},
                                                                                     {"sqrt", api::sqrt},
                                                                                     {"exp", api::exp},
                                                                                     {"log", api::log},
                                                                                     {"sin", api::sin},
                                                                                     {"cos", api::cos},
                                                                                     {"tanh", api::tanh},
                                                                                     {"erf", api::erf},
                                                                                     {"relu", relu},
                                                                                     {"sigmoid", sigmoid},
                                                                                     {"detach", detach}})
    module.def(name, [op](Like x) { return op(x); }, "x"_a);
  using Binary = Tensor (*)(const Tensor&, const Tensor&);
  for (const auto& [name, op] : std::initializer_list<std::pair<const char*, Binary>>{
           {"maximum", maximum}, {"minimum", minimum}, {"matmul", matmul}})
    module.def(name, [op](Like a, Like b) { return op(a, b); }, "a"_a, "b"_a);
  module.def(
      "where", [](Like condition, Like a, Like b) { return where(condition, a, b); }, "condition"_a, "a"_a,
      "b"_a);
  module.def("gelu", [](Like x, bool by_tanh) { return gelu(x, by_tanh); }, "x"_a, "by_tanh"_a = false);
}

void bind_reductions(nb::module_& module) {
  using Reduction = Tensor (*)(const Tensor&, const Axes&, bool);
  for (const auto& [name, op] : std::initializer_list<std::pair<const char*, Reduction>>{{"sum", sum},
                                                                                         {"prod", prod},
                                                                                         {"max", max},
                                                                                         {"min", min},
                                                                                         {"mean", mean},
                                                                                         {"any", any},
                                                                                         {"all", all}}) {
    module.def(
        name, [op](Like x, const AxesLike& axis, bool keepdims) { return op(x, axes_from(axis), keepdims); },
        "x"_a, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false);
  }
  module.def(
      "var",
      [](Like x, const AxesLike& axis, bool keepdims, int64_t ddof) {
        return var(x, axes_from(axis), keepdims, ddof);
      },
      "x"_a, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false, "ddof"_a = 0);
  for (const auto& [name, op] : {std::pair("argmax", &argmax), std::pair("argmin", &argmin)}) {
    module.def(
        name, [op](Like x, OptionalAxis axis, bool keepdims) { return op(x, axis, keepdims); }, "x"_a,
        "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false);
  }
  for (const auto& [name, op] : {std::pair("sort", &sort), std::pair("argsort", &argsort),
                                 std::pair("softmax", &softmax), std::pair("log_softmax", &log_softmax)})
    module.def(name, [op](Like x, int64_t axis) { return op(x, axis); }, "x"_a, "axis"_a = -1);
  for (const auto& [name, op] : {std::pair("cumsum", &cumsum), std::pair("expand_dims", &expand_dims)})
    module.def(name, [op](Like x, int64_t axis) { return op(x, axis); }, "x"_a, "axis"_a);
  module.def(
      "top_k",
      [](Like x, int64_t count, int64_t axis) {
        const auto [values, positions] = top_k(x, count, axis);
        return std::pair(values, positions);
      },
      "x"_a, "count"_a, "axis"_a = -1, "The greatest values, and their positions.");
  module.def(
      "einsum",
      [](const std::string& equation, const nb::args& operands) {
        Tensors tensors;
        for (const nb::handle operand : operands) tensors.push_back(tensor_from(operand));
        return einsum(equation, tensors);
      },
      nb::sig("def einsum(equation: str, /, *operands: Tensor | numpy.typing.ArrayLike) -> Tensor"));
  module.def(
      "layer_norm",
      [](Like x, Like scale, Like bias, double epsilon) { return layer_norm(x, scale, bias, epsilon); },
      "x"_a, "scale"_a, "bias"_a, "epsilon"_a = 1e-5);
}

void bind_windows(nb::module_& module) {
  module.def(
      "conv",
      [](Like x, Like weights, const Spatial& stride, const Spatial& padding, const Spatial& dilation,
         int64_t groups) {
        return conv(x, weights, {list_from(stride), list_from(padding), list_from(dilation)}, groups);
      },
      "x"_a, "weights"_a, nb::kw_only(), "stride"_a = 1, "padding"_a = 0, "dilation"_a = 1, "groups"_a = 1);
  for (const auto& [name, op] : {std::pair("max_pool", &max_pool), std::pair("avg_pool", &avg_pool)}) {
    module.def(
        name,
        [op](Like x, const Spatial& size, const std::optional<Spatial>& stride, const Spatial& padding) {
          return op(x, list_from(size), {list_from(stride.value_or(size)), list_from(padding), {}});
        },
        "x"_a, "size"_a, nb::kw_only(), "stride"_a = nb::none(), "padding"_a = 0);
  }
}

void bind_movement(nb::module_& module) {
  for (const auto& [name, op] : {std::pair("reshape", &reshape), std::pair("broadcast_to", &broadcast_to)})
    module.def(
        name, [op](Like x, const ShapeLike& shape) { return op(x, shape_from(shape)); }, "x"_a, "shape"_a);
  for (const auto& [name, op] :
       {std::pair("transpose", &transpose), std::pair("squeeze", &squeeze), std::pair("flip", &flip)})
    module.def(
        name, [op](Like x, const AxesLike& axes) { return op(x, axes_from(axes)); }, "x"_a,
        "axes"_a = nb::none());
  for (const auto& [name, op] : {std::pair("concatenate", &concatenate), std::pair("stack", &stack)}) {
    module.def(
        name,
        [op](const std::vector<TensorLike>& parts, int64_t axis) { return op(tensors_from(parts), axis); },
        "parts"_a, "axis"_a = 0);
  }
  for (const auto& [name, op] : {std::pair("take", &take), std::pair("gather", &gather)})
    module.def(
        name, [op](Like x, Like positions, int64_t axis) { return op(x, positions, axis); }, "x"_a,
        "positions"_a, "axis"_a);
  for (const auto& [name, op] : {std::pair("scatter", &scatter), std::pair("scatter_add", &scatter_add)}) {
    module.def(
        name,
        [op](Like x, Like positions, Like updates, int64_t axis) { return op(x, positions, updates, axis); },
        "x"_a, "positions"_a, "updates"_a, "axis"_a);
  }
  module.def("swapaxes", [](Like x, int64_t a, int64_t b) { return swapaxes(x, a, b); }, "x"_a, "a"_a, "b"_a);
  module.def(
      "pad",
      [](Like x, const ShapeLike& before, const ShapeLike& after, Like value) {
        return pad(x, shape_from(before), shape_from(after), value);
      },
      "x"_a, "before"_a, "after"_a, "value"_a = 0);
  module.def(
      "shard", [](Like x, const Ints& devices, int64_t axis) { return shard(x, devices, axis); }, "x"_a,
      "devices"_a, "axis"_a = 0);
  module.def(
      "replicate", [](Like x, const Ints& devices) { return replicate(x, devices); }, "x"_a, "devices"_a);
}

void bind_creation(nb::module_& module) {
  for (const auto& [name, op] : {std::pair("zeros", &zeros), std::pair("ones", &ones)})
    module.def(
        name, [op](const ShapeLike& shape, DType type) { return op(shape_from(shape), type); }, "shape"_a,
        "dtype"_a = DType::F32);
  module.def(
      "full",
      [](const ShapeLike& shape, Like value, DType type) { return full(shape_from(shape), value, type); },
      "shape"_a, "value"_a, "dtype"_a = DType::F32);
  module.def(
      "arange", [](const SizeLike& count, DType type) { return arange(size_from(count), type); }, "count"_a,
      "dtype"_a = DType::I64);

  module.def("key", api::random::key, "seed"_a);
  module.def("split", api::random::split, "key"_a, "count"_a = 2);
  module.def("permutation", api::random::permutation, "key"_a, "count"_a);
  for (const auto& [name, op] :
       {std::pair("uniform", &api::random::uniform), std::pair("normal", &api::random::normal)}) {
    module.def(
        name,
        [op](const Tensor& key, const ShapeLike& shape, DType type) {
          return op(key, shape_from(shape), type);
        },
        "key"_a, "shape"_a, "dtype"_a = DType::F32);
  }
  module.def(
      "randint",
      [](const Tensor& key, const ShapeLike& shape, int64_t low, int64_t high) {
        return api::random::randint(key, shape_from(shape), low, high);
      },
      "key"_a, "shape"_a, "low"_a, "high"_a);
  module.def("load_tensors", load, WithoutGil());
  module.def("save_tensors", save, WithoutGil());
}

}  // namespace

void bind_ops(nb::module_& module) {
  bind_elementwise(module);
  bind_reductions(module);
  bind_windows(module);
  bind_movement(module);
  bind_creation(module);
}

}  // namespace tenet::python
