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
  Search(z3::context& context, unsigned resource_limit, const Checker& check,
         const std::function<bool()>& is_out_of_time)
      : context_(context),
        linear_(context, z3::solver::simple()),
        resource_limit_(resource_limit),
        check_(check),
        is_out_of_time_(is_out_of_time) {
    linear_.set("rlimit", limit_of_check());
    linear_.set("ctrl_c", false);
  }

  Elimination run(const z3::expr& formula, const std::vector<Division>& divisions) {
    Branch whole(formula, divisions);
    variables_ = whole.values();
    return solve(std::move(whole), 0);
  }

 private:
  unsigned limit_of_check() const { return std::max(resource_limit_ / kChecksPerSearch, 1U); }

  bool is_exhausted() const {
    const z3::stats statistics = linear_.statistics();
    for (unsigned i = 0; i < statistics.size(); ++i) {
      if (statistics.key(i) != "rlimit count") continue;
      const double spent = statistics.is_uint(i) ? statistics.uint_value(i) : statistics.double_value(i);
      if (spent / kSimplifierDiscount + spent_elsewhere_ > resource_limit_) return true;
    }
    return is_out_of_time_();
  }

  bool is_impossible(const z3::expr& formula, const Branch& branch, Products products = Products::Singly) {
    if (formula.is_false()) return true;
    linear_.push();
    linear_.add(linearized(formula, branch.divisors(), products));
    const bool impossible = linear_.check() == z3::unsat;
    linear_.pop();
    return impossible;
  }

  Elimination split(const Branch& branch, const z3::expr& condition, int depth) {
    for (const bool holds : {true, false}) {
      Branch side = branch;
      side.decide(condition, holds);
      Elimination outcome = solve(std::move(side), depth + 1);
      if (outcome.result != z3::unsat) return outcome;
    }
    return {z3::unsat};
  }

  Elimination solve(Branch branch, int depth) {
    for (; depth < kMaxDepth && !is_exhausted(); ++depth) {
      branch.substitute();
      if (is_impossible(branch.formula(), branch)) return {z3::unsat};
      if (const std::optional<z3::expr> condition = branch.next_condition())
        return split(branch, *condition, depth);
      const std::optional<z3::expr> carry = branch.take_division();
      if (!carry) return finish(branch);
      if (is_impossible(branch.formula() && *carry != 0, branch)) branch.decide(*carry == 0, true);
    }
    return {z3::unknown};
  }

  Elimination finish(const Branch& branch) {
    if (is_impossible(branch.formula(), branch, Products::Pairwise)) return {z3::unsat};
    spent_elsewhere_ += static_cast<double>(limit_of_check()) / kChecksPerSearch;
    const auto [result, model] = check_(branch.formula(), limit_of_check());
    if (!model) return {result};
    z3::expr_vector values(context_);
    for (size_t i = 0; i < variables_.size(); ++i)
      values.push_back(variables_[i] == model->eval(branch.values()[i], true));
    return {z3::sat, z3::mk_and(values)};
  }

  z3::context& context_;
  z3::solver linear_;
  unsigned resource_limit_;
  double spent_elsewhere_ = 0;
  const Checker& check_;
  const std::function<bool()>& is_out_of_time_;
  Exprs variables_;
};

}  // namespace

Elimination eliminate_divisions(const z3::expr& formula, const std::vector<Division>& divisions,
                                unsigned resource_limit, const Checker& check,
                                const std::function<bool()>& is_out_of_time) {
  return Search(formula.ctx(), resource_limit, check, is_out_of_time).run(formula, divisions);
}

}  // namespace tenet::smt
