#pragma once

// What lowering relies on about the roles of loops, whichever action came last.

#include "ir/core/node.h"
#include "passes/target.h"

namespace tenet {

/// The message is the reason.
class IllegalAction : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* reason) {
  if (!holds) throw IllegalAction(reason);
}

inline bool is_plain(UOp range) { return range.role() == Role::Serial || range.role() == Role::Ordered; }

/// Throws IllegalAction.
void check_roles(UOp kernel, const Target& target);

}  // namespace tenet
