#pragma once

#include <string>

#include "ir/core/node.h"

namespace tenet {

struct RewriteText {
  std::string before;
  std::string after;
  /// A line for each name that they use: its type, and its range where that is known.
  std::string legend;
};

/// Both sides of one rewrite, in a length and a time that do not grow with the graph. A large term that the
/// sides share, or that lies far from their roots, is written as a name such as `#1`.
RewriteText print_rewrite(UOp before, UOp after);

}  // namespace tenet
