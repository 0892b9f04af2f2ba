#pragma once

#include <map>

#include "ir/core/node.h"

namespace tenet::equiv {

/// Gives constant tensors one canonical form, however they were computed or laid out.
class ConstantFolder {
 public:
  /// The same program, in which the evaluator has computed what depends on no input. A constant that repeats
  /// along an axis becomes a broadcast, an arithmetic progression becomes a formula, and a reshape or
  /// transposition of a constant that any call has met becomes a view of that one.
  UOp folded(UOp sink);

 private:
  UOp canonical(Graph& graph, const Array& array);
  UOp as_view(Graph& graph, const Array& array);

  /// By a hash of their elements in any order.
  std::multimap<size_t, UOp> known_;
};

}  // namespace tenet::equiv
