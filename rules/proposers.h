#pragma once

// The searches that a `with` clause can call. None is trusted: the rule's guard checks what it proposes.

#include <string>

#include "ir/node.h"

namespace tenet {

/// Arguments and results are all of type `index`.
struct Proposer {
  std::string_view name;
  size_t arguments;
  size_t results;
  /// Gives no nodes if it has nothing to propose.
  UOps (*propose)(std::span<const UOp> arguments);
};

/// Gives null for an unknown name.
const Proposer* proposer_named(std::string_view name);

/// For messages.
std::string proposer_names();

}  // namespace tenet
