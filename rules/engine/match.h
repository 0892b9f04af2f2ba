#pragma once

// What a pattern has bound. rules/engine/matcher.h finds a Match, guard.cpp reads it, and result.cpp builds
// from it.

#include "rules/engine/chain.h"
#include "rules/language/term_kinds.h"

namespace tenet {

/// What one variable stands for.
struct Binding {
  UOp node;                     ///< for a Counter, the Fold whose ranges it counts
  const Chain* rest = nullptr;  ///< in place of `node`, for a rest that has not been made into one
  /// The entries of a PerAxis variable, or the one value of an axis or a `given`.
  const Sizes* axes = nullptr;
  const Term* read = nullptr;  ///< of a Function: the pattern's `f[i]`, whose operands are its counters

  bool is_indexed_by(int counter) const {
    return read != nullptr && std::ranges::count(read->operands, counter, &Term::variable) != 0;
  }
  bool is_bound() const { return node || rest != nullptr || axes != nullptr; }
  UOp to_node() const { return rest != nullptr ? rest->rest() : node; }
};

struct Match {
  const RuleInstance* rule = nullptr;
  Graph* graph = nullptr;
  bool over_reals = false;        ///< whether the rule's proof may have ignored rounding
  std::vector<Binding> bindings;  ///< by variable
  std::vector<int> ranks;         ///< by rank class; -1 until it is known
  bool is_symbolic = false;       ///< whether a tensor rule has bound a size that is not fixed
};

/// The op that the root of a term matches, if it is one op.
std::optional<Op> matched_op(const Term& term);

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

/// Whether facts and linear forms show that the clause always holds: on every axis, and at every value of
/// the symbolic sizes. Makes no nodes.
bool is_established(const Term& clause, const Match& match);

/// The value of a term that is made of constants and fixed sizes alone.
std::optional<Scalar> known_value(const Term& term, const Match& match, size_t axis = 0);

/// The same for a term that is made of literals alone, and so needs no match.
std::optional<Scalar> value_of_literals(const Term& term);

/// The polynomial that an `index` term equals at every value of the symbolic sizes; 0 or 1 for a bool.
std::optional<Size> known_size(const Term& term, const Match& match, size_t axis = 0);

/// The node that a term of the result stands for, or null if it cannot be made. Throws IndexOverflow.
UOp instantiate(const Term& term, const Match& match);

/// Makes a `scatter_sum`, which takes several ops.
using ScatterSumMaker = std::function<UOp(const Sizes& sizes, UOp positions, UOp updates, int64_t axis)>;

/// What the rule makes of `root`, where the match was found, or null if that cannot be made. A scalar result
/// is broadcast to the sizes of `root`. Throws InputError if the result is ill formed or overflows.
UOp build_result(const Match& match, UOp root, const ScatterSumMaker& scatter_sum = nullptr);

/// What a whole pattern is matched against at `node`: a rule's reduction keeps its axes, and a graph's drops
/// them.
UOp subject_for(const Term& pattern, UOp node);

/// What takes the place of `node`, whose subject was matched, or null if that is nothing new. Throws as
/// `build_result` does.
UOp replacement_for(UOp node, const Match& match);

}  // namespace tenet
