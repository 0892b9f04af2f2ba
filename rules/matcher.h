#pragma once

#include "rules/match.h"
#include "rules/proposers.h"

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
  bool over_reals;
};

/// Tries rules on nodes. It keeps its storage from one attempt to the next.
class Matcher {
 public:
  /// What the rule makes of the node, in the node's shape. Gives null if no match has an established guard
  /// and a result that differs from the node. Throws IndexOverflow if the result's constants overflow.
  UOp apply(const MatchPlan& plan, UOp node);

 private:
  /// Something that remains to be matched. Goals form a list on the stack, so to backtrack is to return.
  struct Goal {
    const Term& term;
    UOp node;
    Chain* chain;  ///< in place of `node`: the term is to be found among these terms
    const Goal* next;
  };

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
  bool match_reduction(const Term& term, UOp node, const Goal* next);
  /// Binds the variable, or checks that it is bound to the same, for as long as `rest_of_match` runs.
  bool with_binding(int variable, const Binding& binding, const auto& rest_of_match);

  bool counters_are_respected() const;
  bool run_proposers();
  bool bind_lets();
  bool finish();

  const MatchPlan* plan_ = nullptr;
  Match match_;
  UOp root_;
  UOp result_;
  size_t steps_left_ = 0;
};

}  // namespace tenet
