#pragma once

#include <string>

#include "ir/core/node.h"

namespace tenet {

/// A Sink of any stage, in Graphviz's language. A kernel graph has one box for each call. Constants, and a
/// kernel's loop counters and buffers, are written where they are used. A node's `id` is "n" and its number.
std::string print_dot(UOp sink);

}  // namespace tenet
