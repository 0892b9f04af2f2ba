#pragma once

#include <array>

#include "ir/node.h"

namespace tenet {

/// A tree of one associative and commutative op, seen as the list of its terms, from which a pattern
/// takes some. What is left keeps its order and grouping, and so stays shared with its other users.
class Chain {
 public:
  /// In a longer sum, whole subtrees count as terms. That bounds the work at each node.
  static constexpr size_t kMaxTerms = 32;

  /// A root that is not an `op` is the only term.
  Chain(Op op, UOp root);

  Op op() const { return op_; }
  /// Positions run below this. Some are not terms.
  size_t size() const { return size_; }
  UOp operator[](size_t position) const { return entries_[position].node; }
  bool is_available(size_t position) const { return entries_[position].left == 0 && !is_taken(position); }
  void take(size_t position) { taken_ |= uint64_t{1} << position; }
  void put_back(size_t position) { taken_ &= ~(uint64_t{1} << position); }

  size_t remaining() const;
  /// The terms not taken, as one node. There must be some.
  UOp rest() const;
  /// The facts that `rest` would have, without making it.
  Facts rest_facts() const;

 private:
  struct Entry {
    UOp node;
    size_t left = 0;  ///< the position of the first of its two operands, or 0 for a term
  };

  bool is_taken(size_t position) const { return (taken_ >> position & 1) != 0; }
  template <class T>
  std::optional<T> pruned(size_t position, const auto& whole, const auto& combine, bool& changed) const;

  Op op_;
  std::array<Entry, 2 * kMaxTerms - 1> entries_;
  size_t size_ = 1;
  uint64_t taken_ = 0;
};

}  // namespace tenet
