#include "verify/infer/learner.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "verify/infer/truth.h"
#include "verify/prover/terms.h"

namespace tenet::infer {
namespace {

constexpr size_t kMostConditions = 5;
constexpr size_t kMostAlternatives = 3;
/// A further alternative must admit this share of the true examples for each unit of its cost.
constexpr double kGainPerCost = 0.02;
/// Or it must be one plain condition that admits this share of those that are still left out.
constexpr double kNearlyAll = 0.9;
constexpr int kPlainCost = 5;
/// A guard on constants alone comes first if it admits this share of the true examples.
constexpr double kShareForConstants = 0.15;

double share(size_t part, size_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

bool has(const Conjunction& conjunction, size_t condition) {
  return std::ranges::binary_search(conjunction, condition);
}

/// The two zeros are one value, and so is a number at two types.
bool is_same_number(Scalar a, Scalar b) {
  if (is_float(a.dtype()) != is_float(b.dtype())) return true;
  if (!is_float(a.dtype())) return a.as_int() == b.as_int();
  return a.as_double() == b.as_double() || (a.is_nan() && b.is_nan());
}

}  // namespace

Learner::Learner(const Rule& rule, std::vector<Condition> conditions, const Evidence& evidence)
    : rule_(rule),
      conditions_(std::move(conditions)),
      holding_(evidence.holding),
      on_holding_(conditions_.size()),
      on_failing_(conditions_.size()),
      avoided_(conditions_.size()) {
  append_truths(rule_, conditions_, holding_, on_holding_);
  learn_failures(evidence.failing);

  // The failing examples count too, or a rule that holds at one value alone would seem to be pinned already.
  holding_.insert(holding_.end(), evidence.failing.begin(), evidence.failing.end());
  const Bits all(holding_.size(), true);
  for (size_t variable = 0; variable < rule.instances()[0].as_written().variables.size(); ++variable) {
    // One axis, one group or a stride of 1 is a case worth having.
    varies_.push_back(varies(variable, all) &&
                      !is_attribute(static_cast<int>(variable), rule.instances()[0]));
  }
  holding_.resize(evidence.holding.size());
}

void Learner::learn_failures(const Examples& failing) {
  append_truths(rule_, conditions_, failing, on_failing_);
}

void Learner::avoid(const Conjunction& conjunction) {
  avoided_[std::ranges::max(conjunction, {}, [&](size_t condition) { return conditions_[condition].cost; })] =
      true;
}

bool Learner::varies(size_t variable, const Bits& admitted) const {
  std::optional<Scalar> first;
  for (const size_t example : admitted.set_bits()) {
    for (const Scalar value : holding_[example].assignment.variables[variable].values) {
      if (!first) first = value;
      if (!is_same_number(*first, value)) return true;
    }
  }
  return false;
}

bool Learner::pins_a_variable(const Conjunction& conjunction, const Bits& admitted) const {
  const auto is_pinned = [&](int variable) { return varies_[variable] && !varies(variable, admitted); };
  return std::ranges::any_of(conjunction, [&](size_t condition) {
    return std::ranges::any_of(conditions_[condition].variables, is_pinned);
  });
}

Bits Learner::left_out_by(const Guard& guard) const {
  Bits left(holding_.size(), true);
  for (const Conjunction& conjunction : guard) {
    Bits admitted = left;
    for (const size_t condition : conjunction) admitted &= on_holding_[condition];
    left.reset(admitted);
  }
  return left;
}

std::optional<Guard> Learner::widened(Guard guard) const {
  if (guard.size() == kMostAlternatives) return std::nullopt;
  // A condition that the first alternative has is written only once.
  const auto cost_of = [&](size_t condition) {
    return !guard.empty() && has(guard[0], condition) ? 0 : conditions_[condition].cost;
  };
  const bool is_about_constants = !guard.empty() && std::ranges::all_of(guard[0], [&](size_t one) {
    return conditions_[one].is_constant;
  });
  Search search = {.wanted = left_out_by(guard),
                   .most_conditions = guard.empty() ? kMostConditions : guard[0].size() + 1};
  for (size_t condition = 0; condition < conditions_.size(); ++condition) {
    const bool per_axis = conditions_[condition].terms[0].rank_class >= 0;
    // With a list, `or` would be taken axis by axis, which is not how the examples were judged.
    if (per_axis && !guard.empty() && !has(guard[0], condition)) continue;
    // Beside a guard on constants, an alternative about other terms only lists lucky values.
    if (is_about_constants && !conditions_[condition].is_constant) continue;
    if (!avoided_[condition]) {
      search.options.push_back(
          {condition, cost_of(condition), &on_holding_[condition], &on_failing_[condition]});
    }
  }
  search.is_acceptable = [&](const Conjunction& conjunction, const Bits& admitted) {
    const size_t gain = admitted.count();
    // A long guard that admits a handful of examples only lists them.
    if (guard.empty())
      return 2 * gain >= conjunction.size() * conjunction.size() && !pins_a_variable(conjunction, admitted);
    int cost = 0;
    for (const size_t condition : conjunction) cost += cost_of(condition);
    const bool is_plain = cost <= kPlainCost && std::ranges::count_if(conjunction, cost_of) == 1;
    if (is_plain && share(gain, search.wanted.count()) >= kNearlyAll) return true;
    return share(gain, holding_.size()) >= kGainPerCost * cost && !pins_a_variable(conjunction, admitted);
  };
  if (guard.empty()) {
    Search constants = search;
    constants.most_conditions = 2;
    std::erase_if(constants.options,
                  [&](const Option& option) { return !conditions_[option.condition].is_constant; });
    Guard first = {best_conjunction(constants)};
    if (!first[0].empty() && 1 - share(left_out_by(first).count(), holding_.size()) >= kShareForConstants)
      return first;
  }
  guard.push_back(best_conjunction(search));
  return guard.back().empty() ? std::nullopt : std::optional(guard);
}

Examples Learner::admitted_by(const Guard& guard) const {
  Bits kept = left_out_by(guard);
  Examples admitted;
  for (const size_t example : kept.flip().set_bits()) admitted.push_back(holding_[example]);
  return admitted;
}

std::vector<std::string> Learner::clauses_of(const Guard& guard) const {
  const auto is_shared = [&](size_t condition) {
    return std::ranges::all_of(guard, [&](const Conjunction& other) { return has(other, condition); });
  };
  std::vector<std::string> clauses;
  for (const size_t condition : guard[0]) {
    if (is_shared(condition)) clauses.push_back(conditions_[condition].text);
  }
  std::vector<std::string> alternatives;
  for (const Conjunction& conjunction : guard) {
    std::vector<std::string_view> own;
    for (const size_t condition : conjunction) {
      if (!is_shared(condition)) own.emplace_back(conditions_[condition].text);
    }
    if (own.empty()) return clauses;
    alternatives.push_back(own.size() == 1 ? std::string(own[0])
                                           : fmt::format("({})", fmt::join(own, " and ")));
  }
  clauses.push_back(fmt::format("{}", fmt::join(alternatives, " or ")));
  return clauses;
}

}  // namespace tenet::infer
