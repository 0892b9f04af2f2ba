#include "verify/prover/plan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "verify/prover/terms.h"

namespace tenet {
namespace {

constexpr size_t kMostJointExtents = 3;

Plan by_induction(const Case& whole, int variable, int64_t last_base, bool folds_only) {
  Plan plan = {whole};
  plan[0].inductions.push_back({variable, last_base, true, folds_only});
  for (int64_t base = 0; base <= last_base; ++base)
    plan.emplace_back(whole).inductions.push_back({variable, base, false, folds_only});
  return plan;
}

/// Each extent is 0 or takes a step. That is enough to exchange two sums.
Plan by_joint_induction(const Case& whole, std::span<const int> extents) {
  Plan plan = {whole};
  for (const int extent : extents) {
    for (const Case& part : std::exchange(plan, {}))
      std::ranges::move(by_induction(part, extent, 0, false), std::back_inserter(plan));
  }
  return plan;
}

Plan by_cases(const Case& whole, int variable, const std::vector<Scalar>& values) {
  Plan plan = {whole};
  plan[0].split = {variable, values, true};
  for (const Scalar value : values) plan.emplace_back(whole).split = {variable, {value}, false};
  return plan;
}

/// The `let`s come first, since a variable within one is most often masked.
using ValuesByVariable = std::map<int, std::vector<Scalar>, std::greater<>>;

/// A `let` has one value only if no licence reads it in two ways, and no `freeze` or induction varies it.
bool can_split_on(int variable, const RuleInstance& instance) {
  if (is_scalar(instance.variables[variable])) return true;
  return instance.variables[variable].kind == Variable::Kind::Let && is_plain_scalar(instance) &&
         !has_floats(instance) && (!instance.effects || instance.effects->source_choices.empty());
}

/// The variables that the term reads, and the `let`s that it names.
std::vector<int> integers_in(const Term& term, const RuleInstance& instance) {
  std::vector<int> found = variables_in(term, instance);
  for_each_term(term, [&](const Term& part) {
    if (is_let(part, instance)) found.push_back(part.variable);
  });
  std::erase_if(found, [&](int one) {
    return !is_machine_int(instance.variables[one].dtype) || !can_split_on(one, instance);
  });
  return found;
}

/// Solvers do badly with a count that is unknown.
ValuesByVariable count_cases(const RuleInstance& instance) {
  ValuesByVariable counts;
  for_each_term(instance, [&](const Term& term) {
    if (!is_variable_shift(term)) return;
    for (const int variable : integers_in(term.operands[1], instance)) {
      if (!mentions(term.operands[1], variable)) continue;
      std::vector<Scalar>& values = counts[variable];
      for (int k = std::ssize(values); k < bit_width(term.dtype); ++k)
        values.push_back(Scalar::from_int(instance.variables[variable].dtype, k));
    }
  });
  return counts;
}

/// The powers of two, for a divisor or a factor that the guard may hold to those.
ValuesByVariable power_cases(const RuleInstance& instance, bool has_counts) {
  const auto is_guarded = [&](int variable) {
    return std::ranges::any_of(instance.guard, [&](const Term& clause) {
      return std::ranges::count(variables_in(clause, instance), variable) != 0;
    });
  };
  ValuesByVariable powers;
  for_each_term(instance, [&](const Term& term) {
    if (!is_machine_int(term.dtype) || !(is_division(term) || (has_counts && applies(term, Op::Mul)))) return;
    for (const int variable : integers_in(term.operands[1], instance)) {
      const auto& [name, kind, type, rank_class, is_constant] = instance.variables[variable];
      // A `let` is worth trying only where it chooses between such values.
      const bool is_likely = kind == Variable::Kind::Let
                                 ? applies(instance.definition_of(variable), Op::Where)
                                 : kind == Variable::Kind::Constant || is_guarded(variable);
      if (powers.contains(variable) || !is_likely) continue;
      for (int k = 0; k < std::min(bit_width(type), bit_width(term.dtype)); ++k) {
        powers[variable].push_back(Scalar::from_bits(type, WideBits{1} << k));
        if (has_counts && is_signed(term.dtype))
          powers[variable].push_back(Scalar::from_bits(type, ~WideBits{0} << k));
      }
    }
  });
  return powers;
}

bool is_spatial(const RuleInstance& instance, int rank_class) { return instance.spatial_of[rank_class] >= 0; }

/// Every combination of ranks is tried, so a rule with many classes gets less than `wanted`.
int affordable_rank(const RuleInstance& instance, int wanted) {
  constexpr int kMostCombinations = 1024;
  while (wanted > 0 && std::pow(wanted + 1, std::ranges::count(instance.spatial_of, -1)) > kMostCombinations)
    --wanted;
  return wanted;
}

std::vector<Ints> ranks_between(const RuleInstance& instance, int least, int greatest) {
  std::vector<Ints> choices = {{}};
  for (int rank_class = 0; rank_class < instance.rank_classes; ++rank_class) {
    std::vector<Ints> longer;
    for (const Ints& choice : choices) {
      for (int rank = least; rank <= (is_spatial(instance, rank_class) ? least : greatest); ++rank)
        longer.emplace_back(choice).push_back(rank);
    }
    choices = std::move(longer);
  }
  for (Ints& ranks : choices) set_spatial_ranks(instance, ranks);
  std::erase_if(choices,
                [&](const Ints& ranks) { return !ranks.empty() && std::ranges::min(ranks) < least; });
  // Low ranks go first, since they give the smallest examples.
  std::ranges::stable_sort(choices, {},
                           [](const Ints& ranks) { return std::reduce(ranks.begin(), ranks.end()); });
  return choices;
}

}  // namespace

std::vector<Plan> plans_for(const RuleInstance& instance, const Case& whole) {
  std::vector<Plan> plans;
  const std::vector<int> extents = extent_variables(instance);
  const bool has_tables = contains(instance.pattern, [](const Term& term) {
    return term.kind == Term::Kind::At && term.operands.size() > 1;
  });
  if (has_tables && extents.size() > 1 && extents.size() <= kMostJointExtents)
    plans.push_back(by_joint_induction(whole, extents));
  for (const int extent : extents) {
    plans.push_back(by_induction(whole, extent, 0, false));
    plans.push_back(by_induction(whole, extent, 0, true));
    // For guards that pin the extent, or that hold only from some extent on.
    plans.push_back(by_induction(whole, extent, kMaxUnrolled, false));
  }
  plans.push_back({whole});
  if (reduces_tensors(instance) && instance.pattern.kind != Term::Kind::Vjp) {
    Plan& aspects = plans.emplace_back(2, whole);
    aspects[0].aspect = Aspect::Values;
    aspects[1].aspect = Aspect::Definedness;
  }
  for (const ValuesByVariable& cases :
       {power_cases(instance, any_term(instance, is_variable_shift)), count_cases(instance)}) {
    for (const auto& [variable, values] : cases) plans.push_back(by_cases(whole, variable, values));
  }
  return plans;
}

std::string describe(const Case& part, const RuleInstance& instance) {
  const auto name = [&](int variable) { return instance.variables[variable].name; };
  std::vector<std::string> parts;
  if (!part.ranks.empty())
    parts.push_back(is_at_any_rank(part) ? "any rank" : fmt::format("ranks {}", part.ranks));
  if (part.above) parts.back() = fmt::format("some rank above {}", *part.above);
  if (part.aspect != Aspect::Whole)
    parts.emplace_back(part.aspect == Aspect::Values ? "the values"
                                                     : "the shapes, and where there is a value");
  for (const auto& [variable, start, is_step, folds_only] : part.inductions) {
    parts.push_back(fmt::format("the {} of an induction on {} from {}", is_step ? "step" : "base",
                                name(variable), start));
  }
  if (part.split) {
    const auto& [variable, values, excluded] = *part.split;
    parts.push_back(
        fmt::format("{} {} {}", name(variable), excluded ? "is none of" : "is", fmt::join(values, ", ")));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

int rank_bound(const RuleInstance& instance) { return affordable_rank(instance, 4); }

std::vector<Ints> rank_choices(const RuleInstance& instance) {
  return ranks_between(instance, 0, rank_bound(instance));
}

std::pair<int, int> ranks_of_uses(const RuleInstance& instance) {
  return {mentions_rank(instance) ? 0 : 1,
          may_need_many_axes(instance) ? affordable_rank(instance, 8) : rank_bound(instance)};
}

std::vector<Ints> rank_choices_for_uses(const RuleInstance& instance) {
  const auto [least, greatest] = ranks_of_uses(instance);
  return ranks_between(instance, least, greatest);
}

}  // namespace tenet
