#pragma once

// Many small questions to Z3, through one context.

#include <functional>
#include <memory>

#include "ir/core/node.h"
#include "verify/smt/answer.h"
#include "verify/smt/deadline.h"

namespace z3 {
class expr;  // NOLINT(readability-identifier-naming): Z3's name
}

namespace tenet {

namespace smt {
class NodeEncoder;
}

using NodeValues = std::unordered_map<UOp, Scalar>;

/// Adds the value of each of the nodes, which are sorted sources first. `free` gives that of a Var which has
/// none. Throws IndexOverflow.
void evaluate_terms(const UOps& nodes, NodeValues& values, const std::function<Scalar(UOp var)>& free);

class TermSolver {
 public:
  /// `resource_limit` bounds each query, in the solver's own units. If there is a list of `scripts`, each
  /// query that gives an answer is added to it as SMT-LIB. With a deadline, answers may not repeat.
  TermSolver(unsigned resource_limit, std::vector<std::string>* scripts, const Deadline* deadline);
  ~TermSolver();

  /// Looks for values of the Vars at which two rank-0 terms of Vars, constants and elementwise ops have
  /// different bits. A model has the evaluator's value for every node of both terms. It remembers its
  /// answers, so the terms must outlive it.
  const smt::Answer<NodeValues>& find_difference(UOp a, UOp b);

  /// Whether it can prove the claim that `state` makes with an encoder whose floats are real numbers.
  bool holds_over_reals(const std::function<z3::expr(smt::NodeEncoder&)>& state);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenet
