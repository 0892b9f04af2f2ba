#pragma once

// The `.tenet` text form of every stage. docs/ir.md is its reference.

#include <string>

#include "ir/core/node.h"
#include "support/source.h"

namespace tenet {

struct PrintOptions {
  /// Constant tensors with more elements are elided, after which the text no longer parses.
  int64_t longest_data = kMaxElements;
  /// Written as the default values of the inputs, states and dims that they name.
  const Inputs* defaults = nullptr;
};

/// For dumps, where weights would bury the rest.
inline constexpr PrintOptions kBrief{.longest_data = 64};

/// Text that `parse_tensor_program` reads back to the same node. `root` is a Sink or a Linear.
std::string print_program(UOp root, const PrintOptions& options = {});

/// One node as one expression, for messages and tests. Shared sources are written out each time, and
/// those that run to thousands of characters are elided.
std::string print_expression(UOp node);

/// An `input`, `state` or `dim` statement.
struct DeclaredInput {
  UOp param;  ///< a Param, or a dim's Var
  std::optional<Array> default_value;

  bool is_dim() const { return param.op() == Op::Var; }
  std::string name() const;
};

}  // namespace tenet
