#pragma once

#include <map>

#include "ir/core/traverse.h"

namespace tenet::equiv {

/// Gives constant tensors one canonical form, however they were computed or laid out.
class ConstantFolder {
 public:
  /// The same program, in which the evaluator has computed what depends on no input. A constant that repeats
  /// along an axis becomes a broadcast, an arithmetic progression becomes a formula, and a reshape or
  /// transposition of a constant that any call has met becomes a view of that one.
  UOp folded(UOp sink);

  /// For a Data that was computed, the size of what was rounded on the way to each element. Where terms
  /// cancel, their roundings remain. Null for any other constant.
  const Array* magnitudes_of(UOp constant);

 private:
  UOp magnitude_for(UOp node) const;
  UOp canonical(Graph& graph, const Array& array, UOp magnitude);
  UOp as_view(Graph& graph, const Array& array);

  /// By a hash of their elements in any order.
  std::multimap<size_t, UOp> known_;
  NodeMap folded_;
  /// For each float that was computed, rather than stored, a tensor that gives its magnitudes.
  NodeMap magnitudes_;
  std::unordered_map<UOp, Array> evaluated_;
};

}  // namespace tenet::equiv
