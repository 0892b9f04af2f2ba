#pragma once

// Calls of named ops, and the primitives that they stand for.

#include "ir/core/typing.h"
#include "ir/named/definition.h"

namespace tenet {

/// An Op::Named. `attributes` has each list, and a list of one entry for each number. Throws InputError if
/// the operands do not suit the op.
inline UOp call_named(std::string name, std::initializer_list<UOp> tensors,
                      std::vector<Ints> attributes = {}) {
  return tensors.begin()->graph().make(Op::Named, tensors, NamedArg{std::move(name), std::move(attributes)});
}

/// The op's definition, written out over these tensors in their graph. It adds no Op::Named. Throws
/// InputError if the operands do not suit the op.
UOp inline_named(const NamedArg& call, std::span<const UOp> tensors);

/// The same in another graph, over an Argument buffer in place of each tensor.
UOp named_body(Graph& graph, const NamedArg& call, std::span<const UOp> tensors);

/// The type of the call's result. Throws InputError if the operands do not suit the op. An unbounded size is
/// taken to be large enough, as it is in every run that does not fail.
TensorType named_type(const NamedArg& call, std::span<const UOp> tensors);

/// The op that a node calls, which must be an Op::Named.
inline const NamedOp& named_op_of(UOp call) { return *named_op(call.arg_as<NamedArg>().name); }

}  // namespace tenet
