#pragma once

// The searches that a `with` clause can call. None is trusted: the rule's guard checks what it proposes.

#include <string_view>
#include <vector>

#include "ir/core/node.h"

namespace tenet {

/// The arguments and results of one call are all of one type.
struct Proposer {
  std::string_view name;
  size_t arguments;
  size_t results;
  bool (*takes)(DType type);
  /// Gives no nodes if it has nothing to propose.
  UOps (*propose)(std::span<const UOp> arguments);
};

/// Gives null for an unknown name.
const Proposer* proposer_named(std::string_view name);

/// For messages.
std::vector<std::string_view> proposer_names();

}  // namespace tenet
