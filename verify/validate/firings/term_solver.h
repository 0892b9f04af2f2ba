#pragma once

// Many small questions to Z3, through one context.

#include <functional>
#include <map>

#include "ir/core/node.h"
#include "verify/smt/deadline.h"
#include "verify/smt/nodes.h"
#include "verify/smt/solver.h"

namespace tenet {

using NodeValues = std::unordered_map<UOp, Scalar>;

/// Adds the value of each of the nodes, which are sorted sources first. `free` gives that of a Var which has
/// none. Throws IndexOverflow.
void evaluate_terms(const UOps& nodes, NodeValues& values, const std::function<Scalar(UOp var)>& free);

class TermSolver {
 public:
  /// `resource_limit` bounds each query, in the solver's own units. If there is a list of `scripts`, each
  /// query that gives an answer is added to it as SMT-LIB. With a deadline, answers may not repeat.
  TermSolver(unsigned resource_limit, std::vector<std::string>* scripts, const Deadline* deadline)
      : resource_limit_(resource_limit), scripts_(scripts), deadline_(deadline) {}

  /// Looks for values of the Vars at which two rank-0 terms of Vars, constants and elementwise ops have
  /// different bits. A model has the evaluator's value for every node of both terms. It remembers its
  /// answers, so the terms must outlive it.
  const smt::Answer<NodeValues>& find_difference(UOp a, UOp b);

  /// Whether it can prove the claim that `state` makes with an encoder whose floats are real numbers.
  bool holds_over_reals(const std::function<z3::expr(smt::NodeEncoder&)>& state);

 private:
  /// Made on first use, since many steps need no solver.
  z3::context& context() { return context_ ? *context_ : context_.emplace(); }
  /// Passes the deadline on to Z3, and gives whether any time is left.
  bool limit_time();
  smt::ModelAnswer find_failure(const smt::Query& query, const z3::expr& claim, smt::Tactic tactic);
  void keep_script(const smt::Query& query, const z3::expr& claim, bool holds) const;
  smt::Answer<NodeValues> solve(UOp a, UOp b);

  unsigned resource_limit_;
  std::vector<std::string>* scripts_;
  const Deadline* deadline_;
  std::optional<z3::context> context_;
  std::optional<smt::Solver> incremental_;
  std::map<std::pair<UOp, UOp>, smt::Answer<NodeValues>> answers_;
};

}  // namespace tenet
