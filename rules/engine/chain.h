#pragma once

#include <llvm/ADT/SmallVector.h>

#include <bit>

#include "ir/core/node.h"

namespace tenet {

/// A tree of one associative and commutative op, seen as the list of its terms, from which a pattern
/// takes some. What is left keeps its order and grouping, and so stays shared with its other users.
class Chain {
 public:
  /// In a longer sum, whole subtrees count as terms. That bounds the work at each node.
  static constexpr size_t kMaxTerms = 32;

  /// A set of positions, which is also its own iterator.
  struct Positions {
    uint64_t bits;

    Positions begin() const { return *this; }
    static Positions end() { return {0}; }
    size_t operator*() const { return std::countr_zero(bits); }
    void operator++() { bits &= bits - 1; }
    bool operator==(const Positions&) const = default;
  };

  /// A root that is not an `op` is the only term.
  Chain(Op op, UOp root);

  Op op() const { return op_; }
  /// Of the terms that are not taken.
  Positions available() const { return {terms_ & ~taken_}; }
  UOp operator[](size_t position) const { return entries_[position].node; }
  void take(size_t position) { taken_ |= uint64_t{1} << position; }
  void put_back(size_t position) { taken_ &= ~(uint64_t{1} << position); }

  /// Whether at least this many terms are not taken.
  bool has_left(int count) const {
    Positions left = available();
    for (; count > 1; --count) ++left;
    return left.bits != 0;
  }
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
  llvm::SmallVector<Entry, 2 * kMaxTerms - 1> entries_;
  uint64_t terms_ = 0;
  uint64_t taken_ = 0;
};

}  // namespace tenet
