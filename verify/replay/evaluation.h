#pragma once

#include <functional>

#include "ir/core/node.h"
#include "rules/language/rule.h"
#include "verify/replay/assignment.h"

namespace tenet {

/// An example is beyond what can be replayed, so it shows nothing either way.
class OutOfReach : public std::exception {};

/// Evaluates a rule's terms on concrete values. Every op is left to the evaluator in ir/.
/// Throws InputError where a term is not well formed, and OutOfReach.
class Evaluation {
 public:
  struct Step {
    const Term* term;
    std::vector<Scalar> operands;  ///< of an op on scalars, or the indices at which a function is read
    Array value;
    bool repeated;  ///< within a reduction or a list
  };

  Evaluation(const RuleInstance& instance, const Assignment& assignment);

  /// Of a tensor or a scalar. Each term that takes part is added to `steps`, after its operands. The branch
  /// of a scalar `where` that is not chosen takes no part.
  Array value(const Term& term, std::vector<Step>* steps = nullptr);
  Scalar scalar(const Term& term);

  /// Whether the bounds bound their variables, no extent is negative and every clause of the guard is true.
  bool satisfies(std::span<const Term> guard);

  /// Throws unless the patterns of the rule's other outputs are well formed.
  void expect_other_patterns();

  /// Runs `body` with the reduction's counter at each of its values.
  void iterate(const Term& fold, const std::function<void()>& body);

 private:
  Array tensor(const Term& term);
  Array called(const Term& call);
  Array along_axes(const Term& term);
  Array adjoint(const Term& vjp);
  Ints list_of(int variable) const;
  Arg argument_of(const Term& move);
  Ints on_each_axis(const Term& term, int rank_class);
  Scalar computed(const Term& term, std::vector<Scalar>& operands);
  Scalar defined(int variable);
  Scalar element_at(const Term& term, std::span<const Scalar> indices) const;
  Scalar fold_value(const Term& term);

  const RuleInstance& instance_;
  const Assignment& assignment_;
  Ints counters_;                            ///< by variable
  std::vector<std::optional<Scalar>> lets_;  ///< by variable: those met since `value` was last called
  int64_t axis_ = 0;
  int64_t direction_ = 0;  ///< the element of a derivative's operand whose tangent is 1
  int repeats_ = 0;        ///< how many reductions and lists enclose the current term
  int64_t iterations_ = 0;
  std::vector<Step>* steps_ = nullptr;
};

}  // namespace tenet
