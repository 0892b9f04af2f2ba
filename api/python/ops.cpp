// The functions of tenet/ops.h, under the names of their arguments in NumPy.

#include "api/python/arguments.h"

namespace tenet::python {
namespace {

using Like = const TensorLike&;
using Spatial = std::variant<int64_t, Ints>;

Ints list_from(const Spatial& value) {
  return std::holds_alternative<Ints>(value) ? std::get<Ints>(value) : Ints{std::get<int64_t>(value)};
}

Axes axes_from(const AxesLike& axes) { return axes ? Axes(list_from(*axes)) : Axes(); }
Tensors tensors_from(const std::vector<TensorLike>& values) { return {values.begin(), values.end()}; }

/// The function that makes a parameter of type `T` from what Python may pass for it.
template <class T>
constexpr auto kReader = +[](const T& value) { return value; };
template <>
constexpr auto kReader<Tensor> = +[](Like value) { return tensor_from(value.value); };
template <>
constexpr auto kReader<Tensors> = &tensors_from;
template <>
constexpr auto kReader<Axes> = &axes_from;
template <>
constexpr auto kReader<Size> = &size_from;
template <>
constexpr auto kReader<Shape> = &shape_from;

/// `op`, as a function of what its parameters' readers take.
template <class... Parameters, class... Given>
auto behind_readers(auto op, Parameters (*... read)(const Given&)) {
  return [=](const Given&... given) { return op(read(given)...); };
}

/// Binds `op` so that each parameter takes whatever its reader does. `extra` is as for nanobind's `def`.
template <class... Parameters>
void def(nb::module_& module, const char* name, Tensor (*op)(Parameters...), const auto&... extra) {
  module.def(name, behind_readers(op, kReader<std::remove_cvref_t<Parameters>>...), extra...);
}

void bind_elementwise(nb::module_& module) {
  def(module, "abs", api::abs, "x"_a);
  def(module, "floor", api::floor, "x"_a);
  def(module, "ceil", api::ceil, "x"_a);
  def(module, "round", api::round, "x"_a);
  def(module, "sqrt", api::sqrt, "x"_a);
  def(module, "exp", api::exp, "x"_a);
  def(module, "log", api::log, "x"_a);
  def(module, "sin", api::sin, "x"_a);
  def(module, "cos", api::cos, "x"_a);
  def(module, "tanh", api::tanh, "x"_a);
  def(module, "erf", api::erf, "x"_a);
  def(module, "relu", relu, "x"_a);
  def(module, "sigmoid", sigmoid, "x"_a);
  def(module, "detach", detach, "x"_a);
  def(module, "maximum", maximum, "a"_a, "b"_a);
  def(module, "minimum", minimum, "a"_a, "b"_a);
  def(module, "matmul", matmul, "a"_a, "b"_a);
  def(module, "where", where, "condition"_a, "a"_a, "b"_a);
  def(module, "gelu", gelu, "x"_a, "by_tanh"_a = false);
}

void bind_reductions(nb::module_& module) {
  const auto reduction = [&](const char* name, auto op, const auto&... more) {
    def(module, name, op, "x"_a, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false, more...);
  };
  reduction("sum", sum);
  reduction("prod", prod);
  reduction("max", max);
  reduction("min", min);
  reduction("mean", mean);
  reduction("any", any);
  reduction("all", all);
  reduction("var", var, "ddof"_a = 0);
  reduction("argmax", argmax);
  reduction("argmin", argmin);
  def(module, "sort", sort, "x"_a, "axis"_a = -1);
  def(module, "argsort", argsort, "x"_a, "axis"_a = -1);
  def(module, "softmax", softmax, "x"_a, "axis"_a = -1);
  def(module, "log_softmax", log_softmax, "x"_a, "axis"_a = -1);
  def(module, "cumsum", cumsum, "x"_a, "axis"_a);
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
  def(module, "layer_norm", layer_norm, "x"_a, "scale"_a, "bias"_a, "epsilon"_a = 1e-5);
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
  def(module, "reshape", reshape, "x"_a, "shape"_a);
  def(module, "broadcast_to", broadcast_to, "x"_a, "shape"_a);
  def(module, "expand_dims", expand_dims, "x"_a, "axis"_a);
  def(module, "transpose", transpose, "x"_a, "axes"_a = nb::none());
  def(module, "squeeze", squeeze, "x"_a, "axes"_a = nb::none());
  def(module, "flip", flip, "x"_a, "axes"_a = nb::none());
  def(module, "concatenate", concatenate, "parts"_a, "axis"_a = 0);
  def(module, "stack", stack, "parts"_a, "axis"_a = 0);
  def(module, "take", take, "x"_a, "positions"_a, "axis"_a);
  def(module, "gather", gather, "x"_a, "positions"_a, "axis"_a);
  def(module, "scatter", scatter, "x"_a, "positions"_a, "updates"_a, "axis"_a);
  def(module, "scatter_add", scatter_add, "x"_a, "positions"_a, "updates"_a, "axis"_a);
  def(module, "swapaxes", swapaxes, "x"_a, "a"_a, "b"_a);
  def(module, "pad", pad, "x"_a, "before"_a, "after"_a, "value"_a = 0);
  def(module, "shard", shard, "x"_a, "devices"_a, "axis"_a = 0);
  def(module, "replicate", replicate, "x"_a, "devices"_a);
}

void bind_creation(nb::module_& module) {
  def(module, "zeros", zeros, "shape"_a, "dtype"_a = DType::F32);
  def(module, "ones", ones, "shape"_a, "dtype"_a = DType::F32);
  def(module, "full", full, "shape"_a, "value"_a, "dtype"_a = DType::F32);
  def(module, "arange", arange, "count"_a, "dtype"_a = DType::I64);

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
