#include "ir/core/computed_sizes.h"

#include <algorithm>

#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/postorder.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"

namespace tenet {

UOp make_measure(const SizeVar& variable, UOp count) {
  return count.graph().make(Op::Measure, {count},
                            VarArg{variable.name, DType::I64, variable.least, variable.greatest});
}

SizeVar measured_variable(UOp measure) {
  const auto& var = measure.arg_as<VarArg>();
  return {var.name, var.min.value(), var.max.value()};
}

ComputedSizes::ComputedSizes(std::span<const UOp> roots) {
  for (const UOp node : nodes_outside_callees(roots)) {
    if (node.op() == Op::Measure) add(node);
  }
}

void ComputedSizes::add(UOp measure) {
  const std::string& name = measure.arg_as<VarArg>().name;
  if (measures_.emplace(name, measure).first->second != measure)
    fail("the size `{}` is computed twice", name);
  used_by_count_.clear();
}

UOps ComputedSizes::used_by(std::span<const UOp> roots) const {
  UOps measures;
  for (const SizeVar& variable : variables_named_in(roots)) {
    if (defines(variable)) measures.push_back(measures_.at(variable.name));
  }
  return measures;
}

UOps ComputedSizes::needed_by(std::span<const UOp> roots) const {
  if (empty()) return {};
  const auto needs_of = [&](UOp measure) -> const UOps& {
    const auto [entry, is_new] = used_by_count_.try_emplace(measure);
    if (is_new) entry->second = used_by(measure.sources());
    return entry->second;
  };
  const UOps order = postorder<UOp>(used_by(roots), nullptr, needs_of);
  std::unordered_set<UOp> earlier;
  for (const UOp measure : order) {
    if (!std::ranges::all_of(needs_of(measure), [&](UOp other) { return earlier.contains(other); }))
      fail("the size `{}` is computed from itself", measure.arg_as<VarArg>().name);
    earlier.insert(measure);
  }
  return order;
}

UOp ComputedSizes::attached(UOp tensor) const {
  const UOps measures = needed_by({&tensor, 1});
  return measures.empty() ? tensor : tensor.graph().make(Op::Let, concatenated(measures, {&tensor, 1}));
}

UOps ComputedSizes::attached(UOps tensors) const {
  for (UOp& tensor : tensors) tensor = attached(tensor);
  return tensors;
}

UOps without_lets(std::span<const UOp> tensors, ComputedSizes& sizes) {
  NodeMap stripped;
  const auto current = [&](std::span<const UOp> nodes) {
    UOps parts;
    for (const UOp node : nodes) parts.push_back(node.op() == Op::Sink ? node : stripped.at(node));
    return parts;
  };
  for (const UOp node : nodes_outside_callees(tensors)) {
    const UOps sources = current(node.sources());
    const UOp made = stripped[node] = node.op() == Op::Let ? sources.back() : node.with_sources(sources);
    if (node.op() == Op::Measure) sizes.add(made);
  }
  return current(tensors);
}

}  // namespace tenet
