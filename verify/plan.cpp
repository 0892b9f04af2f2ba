#include "verify/plan.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "verify/terms.h"

namespace tenet {
namespace {

Plan by_induction(const Ints& ranks, int variable, int64_t last_base, bool reductions_only) {
  Plan plan = {{.ranks = ranks, .induction = Induction{variable, last_base, true, reductions_only}}};
  for (int64_t base = 0; base <= last_base; ++base) {
    plan.push_back({.ranks = ranks, .induction = Induction{variable, base, false, reductions_only}});
  }
  return plan;
}

Plan by_cases(const Ints& ranks, int variable, const std::vector<Scalar>& values) {
  Plan plan = {{.ranks = ranks, .split = Case::Split{variable, values, true}}};
  for (const Scalar value : values) {
    plan.push_back({.ranks = ranks, .split = Case::Split{variable, {value}, false}});
  }
  return plan;
}

/// Each shift count, and each power of two for a constant divisor: solvers do badly with both as unknowns.
std::map<int, std::vector<Scalar>> exponent_cases(const RuleInstance& instance) {
  std::map<int, std::vector<Scalar>> counts;
  std::map<int, std::vector<Scalar>> divisors;
  for_each_term(instance, [&](const Term& term) {
    const bool shifts = applies(term, Op::Shl) || applies(term, Op::Shr);

    if (!is_machine_int(term.dtype) || !(shifts || is_division(term))) return;
    for_each_term(term.operands[1], [&](const Term& part) {
      if (!is_variable(part) || !is_machine_int(part.dtype)) return;
      const Variable& variable = instance.variables[part.variable];
      if (shifts ? !is_scalar(variable) : variable.kind != Variable::Kind::Constant) return;
      std::vector<Scalar>& values = (shifts ? counts : divisors)[part.variable];
      for (int k = std::ssize(values); k < bit_width(term.dtype); ++k) {
        values.push_back(Scalar::from_int(part.dtype, shifts ? k : Wide{1} << k));
      }
    });
  });
  return counts.empty() ? divisors : counts;
}

}  // namespace

std::vector<Plan> plans_for(const RuleInstance& instance, const Ints& ranks) {
  std::vector<Plan> plans;
  for (const int extent : extent_variables(instance)) {
    plans.push_back(by_induction(ranks, extent, 0, false));
    plans.push_back(by_induction(ranks, extent, 0, true));
    // For guards that pin the extent, or that hold only from some extent on.
    plans.push_back(by_induction(ranks, extent, kMaxUnrolled, false));
  }
  plans.push_back({{.ranks = ranks}});
  for (const auto& [variable, values] : exponent_cases(instance)) {
    plans.push_back(by_cases(ranks, variable, values));
  }
  return plans;
}

std::vector<Ints> rank_choices(const RuleInstance& instance, int least) {
  std::vector<Ints> choices = {{}};
  for (int rank_class = 0; rank_class < instance.rank_classes; ++rank_class) {
    std::vector<Ints> longer;
    for (const Ints& choice : choices) {
      for (int rank = least; rank <= rank_bound(instance); ++rank)
        longer.emplace_back(choice).push_back(rank);
    }
    choices = std::move(longer);
  }
  // Low ranks go first, since they give the smallest examples.
  std::ranges::stable_sort(choices, {},
                           [](const Ints& ranks) { return std::reduce(ranks.begin(), ranks.end()); });
  return choices;
}

}  // namespace tenet
