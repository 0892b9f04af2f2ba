#pragma once

// Which node of a model each tensor came from. Equal tensors are one node and equal kernels are one kernel,
// so this is kept beside the graph. It changes no result, and is in no cache key.

#include <functional>
#include <string>

#include "ir/core/node.h"

namespace tenet {

/// A node of a model.
struct Origin {
  std::string name;  ///< or, if it has none, that of its first output
  std::string op;
  auto operator<=>(const Origin&) const = default;
};

struct NodeResult {
  Origin origin;
  UOp tensor;
};

/// The results of a model's nodes, in the order in which they were built. A tensor on the way to one belongs
/// to the first that reaches it.
using Origins = std::vector<NodeResult>;

/// Gives the results to `change` as one Sink, and takes what it makes of them.
void follow_origins(Origins& origins, const std::function<UOp(UOp sink)>& change);

/// For a message, as in `Conv, Relu at "conv1" and 1 more`. It is empty if there are none.
std::string summary_of(std::span<const Origin> nodes);

}  // namespace tenet
