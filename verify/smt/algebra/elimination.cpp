#include "verify/smt/algebra/elimination.h"

#include <algorithm>

#include "verify/smt/algebra/branch.h"
#include "verify/smt/algebra/linearize.h"

namespace tenet::smt {
namespace {

/// Bounds the recursion.
constexpr int kMaxDepth = 200;
/// One check may take this fraction of the resources.
constexpr unsigned kChecksPerSearch = 8;
/// The resources spent here are mostly the simplifier's steps, which are this much cheaper than the solver's.
constexpr double kSimplifierDiscount = 8;

class Search {
 public:
  Search(z3::context& context, unsigned resource_limit, const Checker& check, const Deadline& deadline)
      : resource_limit_(resource_limit),
        linear_(context, Tactic::Incremental, limit_of_check()),
        check_(check),
        deadline_(deadline) {}

  Elimination run(const z3::expr& formula, const std::vector<Division>& divisions) {
    Branch whole(formula, divisions);
    variables_ = whole.values();
    return solve(std::move(whole), 0);
  }

 private:
  unsigned limit_of_check() const { return std::max(resource_limit_ / kChecksPerSearch, 1U); }

  bool is_exhausted() const {
    return linear_.resources_spent() / kSimplifierDiscount + spent_elsewhere_ > resource_limit_ ||
           deadline_.has_passed();
  }

  bool is_impossible(const z3::expr& formula, const Branch& branch, Products products = Products::Singly) {
    return formula.is_false() || linear_.is_unsat(linearized(formula, branch.divisors(), products));
  }

  Elimination split(const Branch& branch, const z3::expr& condition, int depth) {
    for (const bool holds : {true, false}) {
      Branch side = branch;
      side.decide(condition, holds);
      Elimination outcome = solve(std::move(side), depth + 1);
      if (!outcome.is_unsat()) return outcome;
    }
    return {Status::Unsat};
  }

  Elimination solve(Branch branch, int depth) {
    for (; depth < kMaxDepth && !is_exhausted(); ++depth) {
      branch.substitute();
      if (is_impossible(branch.formula(), branch)) return {Status::Unsat};
      if (const std::optional<z3::expr> condition = branch.next_condition())
        return split(branch, *condition, depth);
      const std::optional<z3::expr> carry = branch.take_division();
      if (!carry) return finish(branch);
      if (is_impossible(branch.formula() && *carry != 0, branch)) branch.decide(*carry == 0, true);
    }
    return {};
  }

  Elimination finish(const Branch& branch) {
    if (is_impossible(branch.formula(), branch, Products::Pairwise)) return {Status::Unsat};
    spent_elsewhere_ += static_cast<double>(limit_of_check()) / kChecksPerSearch;
    const ModelAnswer answer = check_(branch.formula(), limit_of_check());
    if (!answer.is_sat()) return {answer.status};
    z3::expr_vector values(branch.formula().ctx());
    for (size_t i = 0; i < variables_.size(); ++i)
      values.push_back(variables_[i] == answer.model->eval(branch.values()[i], true));
    return {Status::Sat, z3::mk_and(values)};
  }

  unsigned resource_limit_;
  Solver linear_;
  double spent_elsewhere_ = 0;
  const Checker& check_;
  const Deadline& deadline_;
  Exprs variables_;
};

}  // namespace

Elimination eliminate_divisions(const z3::expr& formula, const std::vector<Division>& divisions,
                                unsigned resource_limit, const Checker& check, const Deadline& deadline) {
  return Search(formula.ctx(), resource_limit, check, deadline).run(formula, divisions);
}

}  // namespace tenet::smt
