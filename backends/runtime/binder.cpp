#include "backends/runtime/binder.h"

#include <algorithm>

#include "ir/core/symbolic.h"
#include "ir/core/typing.h"
#include "ir/program/mismatch.h"

namespace tenet {
namespace {

UOp leaves_in(Graph& graph, UOp sink, std::span<const UOp> params) {
  UOps leaves;
  for (const UOp param : params) leaves.push_back(graph.make(Op::Param, {}, param.arg()));
  for (const SizeVar& variable : size_variables(sink))
    leaves.push_back(size_node(graph, Size(variable), DType::I64));
  return graph.make(Op::Sink, leaves, Names(leaves.size()));
}

}  // namespace

Binder::Binder(UOp sink, std::span<const UOp> params)
    : leaves_(leaves_in(graph_, sink, params)), sizes_(leaves_), given_(params.size()) {}

void Binder::bind(const Inputs& inputs) {
  for (size_t number = 0; number < given_.size(); ++number) {
    const ParamArg& wanted = param(number);
    const auto found = inputs.find(wanted.name);
    const Array* array = given_[number] = found == inputs.end() ? nullptr : &found->second;
    if (array == nullptr) {
      if (!wanted.is_state)
        fail("the input `{}`, of type {}, is missing", wanted.name, type_of(leaves_[number]));
    } else if (wanted.sizes.empty() && (array->dtype() != wanted.dtype || array->shape() != wanted.shape)) {
      fail_mismatched_input(wanted.name, type_of(leaves_[number]), type_of(*array));
    }
  }
  values_ = sizes_.bind(inputs);
}

void Binder::add_sizes_to(Inputs& inputs) const {
  for (size_t i = 0; i < values_.size(); ++i)
    inputs.insert_or_assign(variables()[i].name, size_entry(values_[i]));
}

std::optional<size_t> Binder::state_named(std::string_view name) const {
  for (size_t number = 0; number < given_.size(); ++number) {
    if (param(number).is_state && param(number).name == name) return number;
  }
  return std::nullopt;
}

SizedLaunch::SizedLaunch(LaunchSpec spec, std::span<const SizeVar> known)
    : spec_(std::move(spec)), values_(spec_.variables.size()) {
  for (const SizeVar& variable : spec_.variables) {
    const auto found = std::ranges::find(known, variable);
    if (found == known.end()) fail<InternalError>("a pass added the size `{}`", variable.name);
    positions_.push_back(found - known.begin());
  }
  if (values_.empty()) dims_ = spec_.launch_dims(values_);
}

void SizedLaunch::update(std::span<const int64_t> values) {
  if (values_.empty()) return;
  for (size_t i = 0; i < values_.size(); ++i) values_[i] = values[positions_[i]];
  dims_ = spec_.launch_dims(values_);
}

}  // namespace tenet
