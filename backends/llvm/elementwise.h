#pragma once

#include <span>

#include "backends/llvm/builder.h"
#include "ir/analysis/facts.h"
#include "ir/core/op.h"

namespace tenet::llvm_ir {

struct Operand {
  Value value;
  Facts facts;  ///< gives the type, and lets checks for cases that cannot occur be left out
};

/// Writes any elementwise op that a Renderer can be given. The operands have equally many lanes.
/// The code has no undefined behaviour and makes no poison, whatever the operands' values.
Value write_elementwise(Builder& out, Op op, DType result, std::span<const Operand> operands);

}  // namespace tenet::llvm_ir
