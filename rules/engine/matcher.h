#pragma once

#include <unordered_map>

#include "rules/engine/match.h"
#include "rules/engine/proposers.h"

namespace tenet {

/// What is worked out about a rule once, to spare each attempt. The rule must outlive it.
struct MatchPlan {
  MatchPlan(const Rule& owner, const RuleInstance& instance);

  const RuleInstance* rule;
  UseValidator validator;
  /// The clauses that need no proposal or `let` come first, since they may spare making those.
  std::vector<const Term*> early_clauses;
  std::vector<const Term*> late_clauses;
  std::vector<const Proposer*> proposers;
  bool has_counters;
  bool asks_for_constants;
  bool over_reals;
  /// A proof over the reals says nothing of a reduction of an empty tensor.
  bool needs_elements;
};

/// Takes a match, which lasts only for the call, and says whether the search should stop at it.
using MatchVisitor = std::function<bool(const Match&)>;

/// Finds the matches of rules in one Graph, and builds no results. It keeps its storage from one search to
/// the next.
class Matcher {
 public:
  /// Shows `visit` each match of the pattern at `node` whose guard is established, and says whether it
  /// stopped at one. Of `vjp(e, x, g)`, `e` is matched at `node`. `given` is by variable: it holds what the
  /// caller has chosen, such as that `x` and `g`. Throws IndexOverflow if a `let` or a proposal overflows.
  bool find(const MatchPlan& plan, UOp node, const MatchVisitor& visit, std::span<const Binding> given = {});

 private:
  /// Something that remains to be matched. Goals form a list on the stack, so to backtrack is to return.
  struct Goal {
    const Term& term;
    UOp node;
    Chain* chain;  ///< in place of `node`: the term is to be found among these terms
    const Goal* next;
  };

  bool bind_given(std::span<const Binding> given);
  bool solve(const Goal* goal);
  bool match(const Term& term, UOp node, const Goal* next);
  bool match_structure(const Term& term, UOp node, const Goal* next);
  bool match_variable(const Term& term, UOp node, const Goal* next);
  bool match_application(const Term& term, UOp node, const Goal* next);
  bool match_chain(const Term& term, UOp node, const Goal* next);
  bool may_match(const Term& term, UOp node) const;
  bool match_among(const Term& term, Chain& chain, const Goal* next);
  bool match_rest(const Term& term, const Chain& chain, const Goal* next);
  bool match_movement(const Term& term, UOp node, const Goal* next);
  bool match_call(const Term& term, UOp node, const Goal* next);
  bool match_lists(std::span<const Term> terms, std::span<const Sizes> lists, const Goal* next);
  bool match_indexing(const Term& term, UOp node, const Goal* next);
  bool match_kept_axes(const Term& term, UOp node, const Goal* next);
  bool match_fold(const Term& term, UOp node, const Goal* next);
  /// Binds the variable, or checks that it is bound to the same, for as long as `rest_of_match` runs.
  bool with_binding(int variable, const Binding& binding, const auto& rest_of_match);

  bool counters_are_respected() const;
  bool is_constant(UOp node);
  bool constants_are_as_asked();
  bool run_proposers();
  bool bind_lets();
  bool meets_conditions();

  const MatchPlan* plan_ = nullptr;
  const MatchVisitor* visit_ = nullptr;
  Match match_;
  size_t steps_left_ = 0;
  std::unordered_map<UOp, bool> is_constant_;
};

}  // namespace tenet
