#pragma once

// Many small questions to Z3, through one context.

#include <functional>
#include <memory>

#include "ir/node.h"

namespace z3 {
class expr;  // NOLINT(readability-identifier-naming): Z3's name
}

namespace tenet {

namespace smt {
class NodeEncoder;
}

struct TermAnswer {
  enum class Kind : uint8_t { Same, Differ, Undecided };

  Kind kind = Kind::Undecided;
  /// Of Differ: the value of every node of both terms, as the evaluator's arithmetic gives it.
  std::unordered_map<UOp, Scalar> values;
};

/// A further bound on each query, for those who need an answer in time more than one that repeats.
using SecondsLeft = std::function<double()>;

class TermSolver {
 public:
  /// `resource_limit` bounds each query, in the solver's own units. If there is a list of `scripts`, each
  /// query that gives an answer is added to it as SMT-LIB.
  TermSolver(unsigned resource_limit, std::vector<std::string>* scripts, SecondsLeft seconds_left = nullptr);
  ~TermSolver();

  /// Whether two rank-0 terms of Vars, constants and elementwise ops have the same bits at all values of the
  /// Vars. It remembers its answers, so the terms must outlive it.
  const TermAnswer& compare(UOp a, UOp b);

  /// Whether it can prove the claim that `state` makes with an encoder whose floats are real numbers.
  bool holds_over_reals(const std::function<z3::expr(smt::NodeEncoder&)>& state);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenet
