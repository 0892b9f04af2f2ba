#include "backends/binder.h"

#include "ir/symbolic.h"
#include "ir/typing.h"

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
      fail("the input `{}` must be {}, not {}", wanted.name, type_of(leaves_[number]), type_of(*array));
    }
  }
  values_ = sizes_.bind(inputs);
}

}  // namespace tenet
