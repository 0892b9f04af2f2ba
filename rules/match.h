#pragma once

// What a pattern has bound, and the two things that are done with it: deciding guards and making results.

#include "rules/chain.h"
#include "rules/term_kinds.h"

namespace tenet {

/// What one variable stands for.
struct Binding {
  UOp node;                     ///< for a Counter, the Fold whose ranges it counts
  const Chain* rest = nullptr;  ///< in place of `node`, for a rest that has not been made into one
  const Ints* axes = nullptr;   ///< of a PerAxis variable
  int counter = -1;             ///< of a Function

  bool is_bound() const { return node || rest != nullptr || axes != nullptr; }
  UOp to_node() const { return rest != nullptr ? rest->rest() : node; }
};

struct Match {
  const RuleInstance* rule = nullptr;
  Graph* graph = nullptr;
  bool over_reals = false;  ///< whether the rule's proof may have ignored rounding; see rules/over_reals.h
  std::vector<Binding> bindings;  ///< by variable
  std::vector<int> ranks;         ///< by rank class; -1 until it is known
};

/// The rank-0 Const that the node is or broadcasts, or null.
inline UOp constant_behind(UOp node) {
  // As much as `broadcast_to` makes.
  if (node.op() == Op::Expand) node = node[0];
  if (node.op() == Op::Reshape) node = node[0];
  return node.is_const() ? node : UOp();
}

/// The op on these operands, computed if all are constants. Gives null if any is not. Throws IndexOverflow.
UOp folded(Op op, DType result, std::span<const UOp> operands);

/// The number of steps that a Fold takes, if that fits an extent.
std::optional<int64_t> step_count(UOp fold);

/// Whether facts and linear forms show that the clause always holds, on every axis. Makes no nodes.
bool is_established(const Term& clause, const Match& match);

/// The value of a term that is made of constants alone.
std::optional<Scalar> known_value(const Term& term, const Match& match, size_t axis = 0);

/// The node that a term of the result stands for, or null if it cannot be made. Throws IndexOverflow.
UOp instantiate(const Term& term, const Match& match);

}  // namespace tenet
