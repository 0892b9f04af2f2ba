#include "ir/text/outline.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "ir/core/calls.h"
#include "ir/text/fn_statements.h"
#include "ir/text/spelling.h"

namespace tenet::text {
namespace {

/// The dim that a node of a tensor program stands for, if it could stand for one.
std::optional<SizeVar> dim_of(UOp node) {
  const auto* var = std::get_if<VarArg>(&node.arg());
  if (var == nullptr || var->dtype != DType::I64 || !var->min || !var->max) return std::nullopt;
  if (*var->min < 0 || *var->max > kMaxElements) return std::nullopt;
  return SizeVar{var->name, *var->min, *var->max};
}

}  // namespace

bool has_outputs(UOp node) { return node.op() == Op::Sink && !node.arg_as<Names>().empty(); }

bool is_in_order(UOp linear) {
  std::unordered_set<UOp> listed;
  return std::ranges::all_of(linear.sources(), [&](UOp node) {
    return std::ranges::all_of(node.sources(), [&](UOp source) { return listed.contains(source); }) &&
           listed.insert(node).second;
  });
}

Stage apparent_stage(UOp root, std::span<const UOp> nodes) {
  if (root.op() == Op::Linear) return Stage::Linear;
  if (!has_outputs(root)) return Stage::Kernel;
  const bool has_functions = std::ranges::any_of(nodes, is_function_call);
  const auto fits = [&](UOp node) {
    if (node.op() == Op::Var) return dim_of(node).has_value();
    if (node.dtype() == DType::Index) return false;
    return has_outputs(node) || is_tensor_op(node.op()) || (has_functions && in_space(node, Space::Argument));
  };
  return std::ranges::all_of(nodes, fits) ? Stage::Tensor : Stage::KernelGraph;
}

std::set<SizeVar> dims_to_declare(std::span<const UOp> nodes, Stage stage) {
  std::set<SizeVar> dims;
  const auto add = [&](const Sizes& sizes) {
    for (const Size& size : sizes) std::ranges::copy(size.variables(), std::inserter(dims, dims.end()));
  };
  for (const UOp node : nodes) {
    if (node.is_symbolic()) add(node.sizes());
    if (const auto* lists = std::get_if<SizeLists>(&node.arg())) std::ranges::for_each(*lists, add);
    if (const std::optional<SizeVar> dim = dim_of(node); dim && stage == Stage::Tensor) dims.insert(*dim);
  }
  return dims;
}

Callee callee_of(UOp call, UOp function) {
  Names types;
  std::ranges::transform(argument_types(call), std::back_inserter(types), spell_type);
  return {function, types};
}

std::string written_name(UOp function) {
  const std::string& first = function.arg_as<Names>()[0];
  return first.substr(0, first.find('.'));
}

std::string spell_result_types(UOp function, std::string_view name) {
  const Names& names = function.arg_as<Names>();
  Names items;
  bool needs_brackets = names.size() > 1;
  for (size_t i = 0; i < names.size(); ++i) {
    const bool is_named = names[i] != default_result_name(name, i, names.size());
    needs_brackets |= is_named;
    items.push_back((is_named ? spell_name(names[i]) + ": " : "") + spell_type(type_of(function[i])));
  }
  return needs_brackets ? fmt::format("({})", fmt::join(items, ", ")) : items[0];
}

}  // namespace tenet::text
