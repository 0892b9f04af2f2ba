#include "ir/program/specialize.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ir/core/computed_sizes.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"
#include "ir/program/mismatch.h"

namespace tenet {
namespace {

constexpr int64_t kUnknown = -1;

void check_fit(const ParamArg& input, const Inputs& inputs) {
  const auto wanted = [&] { return TensorType{input.dtype, input.shape, input.sizes}; };
  const auto found = inputs.find(input.name);
  if (found == inputs.end()) fail("the input `{}`, of type {}, is missing", input.name, wanted());
  const auto fits = [](const Size& size, int64_t given) {
    return !size.is_fixed() || size.constant() == given;
  };
  if (found->second.dtype() != input.dtype || !std::ranges::equal(input.sizes, found->second.shape(), fits))
    fail_mismatched_input(input.name, wanted(), type_of(found->second));
}

Sizes substituted(const Sizes& sizes, const SizeReplacer& replace) {
  return with_variables_replaced(sizes, [&](const SizeVar& x) { return replace(x).value_or(Size(x)); });
}

/// The argument of a Param or a Buffer.
template <class Leaf>
Leaf resized(Leaf leaf, const SizeReplacer& replace) {
  TensorType type = TensorType::of_sizes(leaf.dtype, substituted(leaf.sizes, replace));
  leaf.shape = std::move(type.shape);
  leaf.sizes = std::move(type.sizes);
  return leaf;
}

}  // namespace

SizeBinder::SizeBinder(UOp program)
    : variables_(size_variables(program)), values_(variables_.size()), origins_(variables_.size()) {
  if (variables_.empty()) return;
  for (const UOp param : find_all(program, Op::Param)) {
    if (!param.is_symbolic()) continue;
    const ParamArg* input = inputs_.emplace_back(&param.arg_as<ParamArg>());
    for (size_t axis = 0; axis < input->sizes.size(); ++axis) {
      if (!input->sizes[axis].is_fixed()) axes_.push_back({input, axis});
    }
  }
  std::ranges::stable_sort(axes_, {}, [](const Axis& axis) { return axis.size().variables().size(); });
}

std::span<const int64_t> SizeBinder::bind(const Inputs& inputs) {
  for (const ParamArg* input : inputs_) check_fit(*input, inputs);
  std::ranges::fill(values_, kUnknown);
  take_named(inputs);
  for (bool learnt = true; std::exchange(learnt, false);) {
    for (const Axis& axis : axes_) learnt |= solve(axis, axis.given(inputs));
  }
  for (size_t i = 0; i < values_.size(); ++i) {
    if (values_[i] != kUnknown) continue;
    fail("the size `{}`, from {} to {}, has no value: no input's shape settles it, so give it by name",
         variables_[i].name, variables_[i].least, variables_[i].greatest);
  }
  for (const Axis& axis : axes_) {
    if (value_of(axis.size()) == axis.given(inputs)) continue;
    std::vector<std::string> known;
    for (const SizeVar& variable : axis.size().variables()) {
      const size_t i = position_of(variable);
      known.push_back(fmt::format("`{}` is {} {}", variable.name, values_[i], origin_of(i)));
    }
    fail("axis {} of the input `{}` is {}, but it must be {}, and {}", axis.number, axis.input->name,
         axis.given(inputs), axis.size(), fmt::join(known, " and "));
  }
  return values_;
}

int64_t SizeBinder::value_of(const Size& size) const {
  const auto value = [&](const SizeVar& x) { return values_[position_of(x)]; };
  return size.folded<int64_t>(std::identity(), value, size_arithmetic);
}

SizeValues SizeBinder::values() const {
  SizeValues named;
  for (size_t i = 0; i < values_.size(); ++i) named.emplace(variables_[i].name, values_[i]);
  return named;
}

size_t SizeBinder::position_of(const SizeVar& variable) const {
  const auto found = std::ranges::find(variables_, variable);
  if (found == variables_.end()) fail<InternalError>("the program has no size `{}`", variable.name);
  return found - variables_.begin();
}

void SizeBinder::take_named(const Inputs& inputs) {
  for (size_t i = 0; i < variables_.size(); ++i) {
    const auto found = inputs.find(variables_[i].name);
    if (found == inputs.end()) continue;
    if (found->second.dtype() != DType::I64 || !found->second.shape().empty())
      fail("the size `{}` must be given as i64[], not {}", found->first, type_of(found->second));
    set(i, static_cast<int64_t>(found->second.at(0).as_int()), nullptr);
  }
}

/// Gives a value to the one variable that the axis lacks, if its size is `slope * variable + rest`.
bool SizeBinder::solve(const Axis& axis, int64_t given) {
  std::optional<size_t> unknown;
  Wide slope = 0;
  Wide rest = axis.size().constant();
  for (const auto& [factors, coefficient] : axis.size().terms()) {
    Wide product = coefficient;
    bool is_open = false;
    for (const Size::Factor& factor : factors) {
      if (factor.operation) return false;
      const size_t i = position_of(factor);
      if (values_[i] != kUnknown) {
        product *= values_[i];
        continue;
      }
      if (std::exchange(is_open, true) || unknown.value_or(i) != i) return false;
      unknown = i;
    }
    (is_open ? slope : rest) += product;
  }
  if (!unknown || slope == 0) return false;
  if ((given - rest) % slope != 0) {
    fail("axis {} of the input `{}` is {}, but it must be {}, and no value of `{}` gives that", axis.number,
         axis.input->name, given, axis.size(), variables_[*unknown].name);
  }
  set(*unknown, static_cast<int64_t>((given - rest) / slope), &axis);
  return true;
}

void SizeBinder::set(size_t variable, int64_t value, const Axis* origin) {
  values_[variable] = value;
  origins_[variable] = origin != nullptr ? std::optional(*origin) : std::nullopt;
  const auto& [name, least, greatest] = variables_[variable];
  if (value < least || value > greatest) {
    fail("the size `{}` is {} {}, but it must be from {} to {}", name, value, origin_of(variable), least,
         greatest);
  }
}

std::string SizeBinder::origin_of(size_t variable) const {
  const std::optional<Axis>& axis = origins_[variable];
  return axis ? fmt::format("by axis {} of the input `{}`", axis->number, axis->input->name) : "as given";
}

SizeValues bind_sizes(UOp program, const Inputs& inputs) {
  SizeBinder binder(program);
  binder.bind(inputs);
  return binder.values();
}

Array size_entry(int64_t value) {
  Array entry(DType::I64, {});
  entry.set(0, Scalar::from_int(DType::I64, value));
  return entry;
}

int64_t named_value_of(const Size& size, const Inputs& inputs) {
  const auto of_variable = [&](const SizeVar& x) {
    return static_cast<int64_t>(inputs.at(x.name).at(0).as_int());
  };
  return size.folded<int64_t>(std::identity(), of_variable, size_arithmetic);
}

Shape shape_at(std::span<const Size> sizes, const SizeValues& values) {
  Shape shape;
  for (const Size& size : sizes) shape.push_back(size.at(values));
  return shape;
}

UOp specialize(Graph& graph, UOp program, const SizeValues& values) {
  return replace_sizes(graph, program, [&](const SizeVar& variable) {
    return values.contains(variable.name) ? std::optional<Size>(Size(variable).at(values)) : std::nullopt;
  });
}

UOp replace_sizes(Graph& graph, UOp program, const SizeReplacer& replace) {
  return transform(program, [&](UOp node, std::span<const UOp> sources) {
    const Op op = node.op();
    if (op == Op::Param && node.is_symbolic())
      return graph.make(op, {}, resized(node.arg_as<ParamArg>(), replace));
    if (op == Op::Buffer && node.is_symbolic())
      return graph.make(op, {}, resized(node.arg_as<BufferArg>(), replace));
    if (const auto* var = std::get_if<VarArg>(&node.arg())) {
      const auto size = replace({var->name, var->min.value_or(0), var->max.value_or(kMaxElements)});
      if (size && op == Op::Measure && !size->is_fixed())
        return make_measure(size->variables().at(0), sources[0]);
      if (size) return size_node(graph, *size, var->dtype);
    }
    if (op == Op::Let) {
      UOps kept;
      std::ranges::copy_if(sources.first(sources.size() - 1), std::back_inserter(kept),
                           std::not_fn(&UOp::is_const));
      kept.push_back(sources.back());
      return kept.size() == 1 ? kept[0] : graph.make(op, kept);
    }
    if (!std::holds_alternative<SizeLists>(node.arg())) return graph.make(op, sources, node.arg());
    SizeLists lists = node.arg_as<SizeLists>();
    for (Sizes& list : lists) list = substituted(list, replace);
    // An iota is as long as its bound, which may be far more than any run could hold.
    if (op == Op::Shrink && sources[0].op() == Op::Iota && lists[0][0] == 0)
      return iota(graph, node.dtype(), lists[1][0]);
    return moved(op, sources[0], std::move(lists));
  });
}

}  // namespace tenet
