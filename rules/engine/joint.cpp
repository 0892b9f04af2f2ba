#include "rules/engine/joint.h"

#include <algorithm>
#include <deque>

#include "ir/core/postorder.h"
#include "rules/engine/matcher.h"
#include "rules/language/subterms.h"

namespace tenet {
namespace {

/// A rule that merges values in pairs needs a round for each doubling of their number.
constexpr int kMostRounds = 64;
/// A graph that grows by more than this factor, and this many nodes, is taken not to stop.
constexpr size_t kMostGrowth = 16;
constexpr size_t kSpareNodes = 10'000;

/// How many nodes above a variable's own the root of the term may be matched, if it mentions the variable.
std::optional<int> height_above(const Term& term, int variable) {
  if (is_variable(term)) return term.variable == variable ? std::optional(0) : std::nullopt;
  for (const Term& operand : term.operands) {
    // A reduction that keeps its axes is two nodes.
    if (const std::optional<int> below = height_above(operand, variable))
      return *below + (term.kind == Term::Kind::Reduce ? 2 : 1);
  }
  return std::nullopt;
}

/// One output of a rule at one choice of its types.
struct OutputPlan {
  OutputPlan(const Rule& rule, const RuleInstance& instance)
      : bare{.variables = instance.variables,
             .rank_classes = instance.rank_classes,
             .spatial_of = instance.spatial_of,
             .pattern = instance.pattern},
        whole(rule, instance),
        alone(rule, bare) {
    alone.validator = nullptr;
    alone.asks_for_constants = false;
  }

  RuleInstance bare;
  MatchPlan whole;
  MatchPlan alone;  ///< the pattern with no conditions, which need what the other patterns bind
  Matcher finder;
};

/// The firings of one round.
class Round {
 public:
  Round(std::span<const UOp> roots, const FiringListener& listener)
      : listener_(listener), nodes_(toposort(roots)) {
    for (const UOp node : nodes_) {
      for (const UOp source : node.sources()) users_[source].push_back(node);
    }
  }

  size_t node_count() const { return nodes_.size(); }
  /// Null if none has fired.
  const Rule* last_fired() const { return last_fired_; }

  void try_everywhere(const Rule& rule, std::span<const RuleInstance> outputs) {
    rule_ = &rule;
    plans_.clear();
    for (const RuleInstance& output : outputs) plans_.emplace_back(rule, output);
    try {
      for (const UOp node : nodes_) match_next(node, {});
    } catch (const InputError& error) {
      fail_at(rule.where(), "`{}` gave an ill-formed result: {}", rule.name(), error.what());
    }
  }

  /// A result is rebuilt over what its own operands become. Where results would then read each other, one
  /// reads the old node, which has the same value.
  NodeMap successors() const {
    const auto parts_of = [&](UOp node) {
      const auto found = results_.find(node);
      return found == results_.end() ? node.sources() : std::span(&found->second, 1);
    };
    NodeMap made;
    for (const UOp node : postorder<UOp>(nodes_, nullptr, parts_of)) {
      UOps parts;
      for (const UOp part : parts_of(node)) parts.push_back(made.contains(part) ? made.at(part) : part);
      made[node] = results_.contains(node) ? parts[0] : node.with_sources(parts);
    }
    return made;
  }

 private:
  /// Matches the next pattern at `node`, and the later ones nearby. Says whether the rule fired.
  bool match_next(UOp node, std::span<const Binding> bound) {
    OutputPlan& plan = plans_[chosen_.size()];
    const Term& pattern = plan.bare.pattern;
    if (node.op() != matched_op(pattern) || results_.contains(node) || std::ranges::count(chosen_, node) != 0)
      return false;
    chosen_.push_back(node);
    const auto go_on = [&](const Match& match) {
      const std::span bindings = std::span(match.bindings).first(plan.bare.variables.size());
      if (chosen_.size() == plans_.size()) return fire(bindings);
      return std::ranges::any_of(candidates(bindings),
                                 [&](UOp other) { return match_next(other, bindings); });
    };
    const bool has_fired = plan.finder.find(plan.alone, subject_for(pattern, node), go_on, bound);
    chosen_.pop_back();
    return has_fired;
  }

  /// The nodes at which the next pattern might match: those near enough above a tensor that it shares.
  UOps candidates(std::span<const Binding> bindings) const {
    const RuleInstance& next = plans_[chosen_.size()].bare;
    for (int variable = 0; variable < std::ssize(bindings); ++variable) {
      const std::optional<int> height = height_above(next.pattern, variable);
      if (!height || !bindings[variable].node || next.variables[variable].kind != Variable::Kind::Tensor)
        continue;
      UOps found = {bindings[variable].node};
      std::unordered_set<UOp> seen;
      for (size_t level = 0, done = 0; std::cmp_less(level, *height); ++level) {
        for (const size_t end = found.size(); done < end; ++done) {
          const auto users = users_.find(found[done]);
          if (users == users_.end()) continue;
          std::ranges::copy_if(users->second, std::back_inserter(found),
                               [&](UOp user) { return seen.insert(user).second; });
        }
      }
      return found;
    }
    return {};
  }

  bool reads_an_output(std::span<const Binding> bindings) const {
    UOps tensors;
    for (const Binding& binding : bindings) {
      if (binding.node) tensors.push_back(binding.node);
    }
    // A node is younger than all that it reads.
    const auto oldest = std::ranges::min(chosen_, {}, &UOp::id).id();
    const UOps reached = toposort(tensors, [&](UOp node) { return node.id() >= oldest; });
    return std::ranges::find_first_of(reached, chosen_) != reached.end();
  }

  bool fire(std::span<const Binding> bindings) {
    UOps results;
    for (const OutputPlan& plan : plans_) {
      const UOp node = chosen_[results.size()];
      const UOp subject = subject_for(plan.bare.pattern, node);
      const auto build = [&](const Match& match) {
        UOp result = replacement_for(node, match);
        if (!result && match_keeps(subject, match)) result = node;
        if (result) results.push_back(result);
        return static_cast<bool>(result);
      };
      if (!builder_.find(plan.whole, subject, build, bindings)) return false;
    }
    if (results == chosen_ || reads_an_output(bindings)) return false;
    for (size_t output = 0; output < results.size(); ++output) {
      if (results[output] == chosen_[output]) continue;
      results_[chosen_[output]] = results[output];
      if (listener_) listener_(*rule_, chosen_[output], results[output]);
    }
    last_fired_ = rule_;
    return true;
  }

  /// Whether the result is the very node that was matched, as it may be for some of the outputs.
  static bool match_keeps(UOp subject, const Match& match) {
    try {
      return build_result(match, subject) == subject;
    } catch (const InputError&) {
      return false;
    }
  }

  const FiringListener& listener_;
  UOps nodes_;
  std::unordered_map<UOp, UOps> users_;
  NodeMap results_;
  const Rule* last_fired_ = nullptr;

  const Rule* rule_ = nullptr;
  std::deque<OutputPlan> plans_;  ///< by output; each points into itself
  UOps chosen_;                   ///< where the patterns so far have matched
  Matcher builder_;
};

}  // namespace

void rewrite_jointly(std::span<const Rule* const> rules, Licences granted, UOps roots,
                     const FiringListener& listener, const RoundListener& on_round) {
  std::vector<const Rule*> joint;
  std::ranges::copy_if(rules, std::back_inserter(joint), [&](const Rule* rule) {
    return rule->output_count() > 1 && is_granted(*rule, granted);
  });
  size_t most_nodes = 0;
  for (int count = 0; !joint.empty(); ++count) {
    Round round(roots, listener);
    if (count == 0) most_nodes = kMostGrowth * round.node_count() + kSpareNodes;
    for (const Rule* rule : joint) {
      for (size_t first = 0; first < rule->instances().size(); first += rule->output_count())
        round.try_everywhere(*rule, rule->instances().subspan(first, rule->output_count()));
    }
    const Rule* fired = round.last_fired();
    if (fired == nullptr) return;
    if (count == kMostRounds || round.node_count() > most_nodes)
      fail_at(fired->where(), "rewriting does not come to rest; these rules keep firing: {}", fired->name());
    const NodeMap successors = round.successors();
    for (UOp& root : roots) root = successors.at(root);
    on_round(successors);
  }
}

}  // namespace tenet
