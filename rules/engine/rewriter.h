#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>

#include "ir/core/node.h"
#include "rules/language/rule.h"

namespace tenet {

/// Whether the rule may fire under these licences.
bool is_granted(const Rule& rule, Licences granted);

/// Rules indexed for matching. Immutable, so threads may share one. The rules must outlive it.
class RuleSet {
 public:
  /// Keeps the rules that are granted and have one output; rules/engine/joint.h applies the others. Where
  /// several match, the earliest fires.
  RuleSet(std::span<const Rule* const> rules, Licences granted);
  RuleSet(RuleSet&&) noexcept;
  ~RuleSet();

 private:
  friend class Rewriter;
  struct Index;
  std::unique_ptr<const Index> index_;
};

/// Told of each firing, with the node that matched and what the rule made of it.
using FiringListener = std::function<void(const Rule& rule, UOp before, UOp after)>;

/// What a rule has cost. An attempt is a run of the matcher; the index rules most nodes out before that.
struct RuleCost {
  int64_t attempts = 0;
  int64_t firings = 0;
  std::chrono::nanoseconds time{0};
};

/// Holds only the rules that were attempted.
using Profile = std::unordered_map<const Rule*, RuleCost>;

/// Applies rules, sources first, until none matches, and folds elementwise ops on constants through the
/// evaluator. It remembers its results, so one Rewriter serves many calls on one Graph.
///
/// Every node keeps its type and shape, an End, Fold or After keeps its ranges, and a Call keeps its kernel.
/// Scalar rules apply to shaped nodes element by element; `c` matches a rank-0 Const, or a broadcast of one.
/// A reduction pattern matches a Fold that starts from its identity, with the counter standing for all of
/// its ranges. A node whose constants would overflow `index` is left as it is. A tensor rule fires on
/// symbolic sizes where its guard holds at all their values.
class Rewriter {
 public:
  /// Adds the cost of each attempt to `profile`, if there is one. It must outlive the Rewriter.
  explicit Rewriter(const RuleSet& rules, FiringListener listener = nullptr, Profile* profile = nullptr);
  ~Rewriter();

  /// From now on no pattern reaches into these nodes, or into what they become. It may still start at one.
  void protect(std::span<const UOp> nodes);

  /// Throws InputError, naming the rules in the cycle, if they do not come to rest.
  UOp rewrite(UOp root);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenet
