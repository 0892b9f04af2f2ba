// Finds the rules that keep a set from having a reduction order, and says why each does.

#include <algorithm>
#include <map>
#include <set>

#include "rules/lint/checks.h"
#include "rules/lint/order.h"

namespace tenet::lint {
namespace {

/// How many rules are tried as the other half of a loop, for one rule.
constexpr int kMostPartners = 24;

/// The nodes and leaves of a term, in no order.
using Parts = std::multiset<std::pair<Sketch::Kind, size_t>>;

void add_parts(const Sketch& sketch, Parts& parts) {
  if (sketch.kind != Sketch::Kind::Let && sketch.kind != Sketch::Kind::Together)
    parts.emplace(sketch.kind, sketch.id);
  for (const Sketch& operand : sketch.operands) add_parts(operand, parts);
}

Parts parts_of(const Sketch& sketch, std::span<const Sketch> lets = {}) {
  Parts parts;
  add_parts(sketch, parts);
  for (const Sketch& let : lets) add_parts(let, parts);
  return parts;
}

std::string why_not_smaller(const Step& step) {
  const Parts before = parts_of(step.before);
  const Parts after = parts_of(step.after, step.lets);
  for (const auto& part : after) {
    if (part.first != Sketch::Kind::Variable || after.count(part) <= before.count(part)) continue;
    if (part.second >= step.instance->variables.size()) continue;
    const std::string& name = step.instance->variables[part.second].name;
    if (before.contains(part))
      return fmt::format("its result repeats `{}`, and loses no op that could outweigh that", name);
    return fmt::format("no clause of the form `x == ...` says how large the proposed `{}` can be", name);
  }
  if (before == after)
    return "its result has the same ops and operands as its pattern, so it may match again";
  if (std::ranges::includes(after, before)) return "its result has every op of its pattern, and more";
  return "no weights of the ops make its result smaller than its pattern";
}

class Blame {
 public:
  explicit Blame(std::span<const Rule* const> rules) : rules_(rules), all_(steps_of(rules)) {
    for (const Step& step : all_.steps) {
      steps_of_[step.rule].push_back(&step);
      made_[&step] = parts_of(step.after, step.lets);
    }
  }

  /// Each round leaves out the rules blamed so far, which may free those that they held level.
  std::vector<RuleWarning> run() {
    for (const Rule* rule : rules_) {
      const std::vector<const Step*> own = unordered_steps(steps_of_[rule], all_.symbols);
      if (!own.empty()) blame(*rule, why_not_smaller(*own[0]));
    }
    std::vector<const Step*> unordered = unordered_among_unblamed();
    if (unordered.empty()) return std::move(warnings_);

    std::vector<std::pair<const Rule*, const Rule*>> pairs;
    for (const Step* step : unordered) {
      if (const Rule* partner = partner_of(*step)) pairs.emplace_back(step->rule, partner);
    }
    for (const auto& [rule, partner] : pairs)
      blame(*rule,
            fmt::format("it and `{}` may undo each other: no order makes both decrease", partner->name()));
    if (!pairs.empty()) unordered = unordered_among_unblamed();

    for (const Step* step : unordered) blame(*step->rule, why_at_odds(*step, unordered));
    return std::move(warnings_);
  }

 private:
  void blame(const Rule& rule, std::string message) {
    warnings_.push_back({&rule, RuleWarning::Kind::MayNotTerminate, std::move(message)});
    steps_of_[&rule].clear();
  }

  /// One step of each rule that has no place in the order.
  std::vector<const Step*> unordered_among_unblamed() {
    std::vector<const Step*> steps;
    for (const Rule* rule : rules_) steps.insert(steps.end(), steps_of_[rule].begin(), steps_of_[rule].end());
    steps = unordered_steps(std::move(steps), all_.symbols);
    std::ranges::sort(steps);
    steps.erase(std::ranges::unique(steps, {}, &Step::rule).begin(), steps.end());
    return steps;
  }

  /// Whether the first step makes the op at the root of the second's pattern.
  bool feeds(const Step& first, const Step& second) const {
    return second.before.kind != Sketch::Kind::Node ||
           made_.at(&first).contains({Sketch::Kind::Node, second.before.id});
  }

  const Rule* partner_of(const Step& step) const {
    int tried = 0;
    for (const Step& other : all_.steps) {
      if (other.rule == step.rule || steps_of_.at(other.rule).empty()) continue;
      if (!feeds(step, other) || !feeds(other, step)) continue;
      if (!unordered_steps({&step, &other}, all_.symbols).empty()) return other.rule;
      if (++tried == kMostPartners) break;
    }
    return nullptr;
  }

  std::string why_at_odds(const Step& step, std::span<const Step* const> unordered) const {
    std::string message = "it does not decrease in any order that was found for the other rules";
    const auto next = std::ranges::find_if(
        unordered, [&](const Step* other) { return other->rule != step.rule && feeds(step, *other); });
    if (next == unordered.end()) return message;
    return message + fmt::format("; nor does `{}`, which may rewrite its result", (*next)->rule->name());
  }

  std::span<const Rule* const> rules_;
  Steps all_;
  std::map<const Step*, Parts> made_;
  std::map<const Rule*, std::vector<const Step*>> steps_of_;  ///< empty once the rule is blamed
  std::vector<RuleWarning> warnings_;
};

}  // namespace

std::vector<RuleWarning> find_nonterminating_rules(std::span<const Rule* const> rules) {
  return Blame(rules).run();
}

}  // namespace tenet::lint
