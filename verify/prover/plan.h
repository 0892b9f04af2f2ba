#pragma once

// Ways to divide a rule's claim into queries that the solver can answer.

#include <optional>

#include "ir/core/shape.h"
#include "rules/language/rule.h"

namespace tenet {

/// A base case or the step of an induction on the extent `variable`.
struct Induction {
  int variable;
  /// A base case takes the extent to be `start`. The step takes it to be k + 1 for any k from `start` on,
  /// and assumes the claim at k.
  int64_t start;
  bool is_step;
  /// Only the reductions over `variable` are cut short, and every other mention keeps the full extent.
  bool folds_only;
};

/// In place of a rank: all of them.
inline constexpr int64_t kAnyRank = -1;

/// A claim about reductions of tensors is the conjunction of the last two.
enum class Aspect : uint8_t {
  Whole,
  Values,       ///< the sides are equal wherever they are well formed, of one shape, and real
  Definedness,  ///< the result is all that wherever the pattern is
};

/// A part of a claim: all of it, but for what these fields narrow.
struct Case {
  Ints ranks;  ///< of each rank class: all known, or all kAnyRank
  /// If there are any, by variable: the entries of each list and the sizes of each tensor.
  std::vector<Ints> lists;
  /// The variable has the one value in `values` or, with `excluded`, none of them.
  struct Split {
    int variable;
    std::vector<Scalar> values;
    bool excluded;
  };
  std::optional<Split> split;
  /// With several, a case assumes the claim wherever any of those that are steps have gone back by one.
  std::vector<Induction> inductions;
  Aspect aspect = Aspect::Whole;
  std::optional<int> above;  ///< with kAnyRank: some class has a greater rank than this
  /// For finding examples, never for proofs: no size, extent or index variable has a greater magnitude.
  std::optional<int64_t> limit;
};

inline bool is_at_any_rank(const Case& part) { return !part.ranks.empty() && part.ranks[0] == kAnyRank; }

/// For people, as in "the step of an induction on n". It is empty for the whole of a scalar claim.
std::string describe(const Case& part, const RuleInstance& instance);

/// Cases that together imply a larger one.
using Plan = std::vector<Case>;

/// The plans worth trying for `whole`, cheapest first.
std::vector<Plan> plans_for(const RuleInstance& instance, const Case& whole);

/// The greatest rank that is tried for a tensor rule that cannot be proved at every rank.
int rank_bound(const RuleInstance& instance);

/// Every choice of a rank, from 0 to the bound, for each class. A scalar rule has one, which is empty.
std::vector<Ints> rank_choices(const RuleInstance& instance);

/// The least and the greatest rank at which to look for a use of the rule. At rank 0 every guard about axes
/// holds, so that shows nothing, unless the rule asks for a rank.
std::pair<int, int> ranks_of_uses(const RuleInstance& instance);
/// Every choice of those.
std::vector<Ints> rank_choices_for_uses(const RuleInstance& instance);

/// A reduction is written out term by term if its extent is known to be at most this.
inline constexpr int64_t kMaxUnrolled = 16;

}  // namespace tenet
