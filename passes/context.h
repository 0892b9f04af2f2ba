#pragma once

#include <map>

#include "ir/analysis/spec.h"
#include "passes/target.h"
#include "rules/engine/directed.h"
#include "rules/engine/joint.h"
#include "support/cancellation.h"

namespace tenet {

class Observer;

/// How the partial results of several devices become a whole on each.
enum class Allreduce : uint8_t {
  Automatic,  ///< a ring for a large tensor on more than two devices
  Direct,     ///< each device is sent every other's part
  Ring,       ///< each is sent pieces by one neighbour, which add up to less than twice the tensor
};

/// How the constant operands of contractions have been packed, by their numbers of columns and of steps: the
/// vectors in a tile, and the tiles in a panel.
using PackedLayouts = std::map<std::pair<int64_t, int64_t>, std::pair<int64_t, int64_t>>;

struct PassOptions {
  Target target;
  Licences licences;
  /// Tried before the shipped rules, on the tensor graph and in kernels.
  std::vector<const Rule*> extra_rules;
  /// Shipped or extra rules that never fire.
  std::vector<const Rule*> disabled_rules;
  std::vector<Observer*> observers;
  /// Checks every pass's result against its stage's spec.
  bool check_stages = false;
  Allreduce allreduce = Allreduce::Automatic;
  Cancellation cancellation;
  /// If there are any, the heuristic keeps to these where that costs little, and adds its own. Then the
  /// compilations of a model can share their packed weights.
  PackedLayouts* packed_layouts = nullptr;
};

/// Whether a compilation uses the rule: it has its licences, is not disabled, and suits the target.
bool may_fire(const Rule& rule, const PassOptions& options);

/// What the passes of one compilation share. All their pattern rewriting goes through here, so it all
/// comes from proved tables. It serves one Graph.
class PassContext {
 public:
  explicit PassContext(PassOptions options);

  const Target& target() const { return options_.target; }
  Licences licences() const { return options_.licences; }
  const PassOptions& options() const { return options_; }

  /// These three are for a tensor graph that still calls named ops. The first two apply users' rules, and do
  /// nothing unless one of those can run only now.
  UOp simplify_named_ops(UOp root) { return named_ops_ ? named_ops_->rewriter.rewrite(root) : root; }
  void rewrite_jointly(UOp sink, const RoundListener& on_round);
  /// The first call is for the whole program, so that no value that it shares comes to be computed twice.
  UOp simplify_operators(UOp root);
  UOp simplify_tensors(UOp root) { return tensors_.rewriter.rewrite(root); }
  /// For kernels and the index expressions in them.
  UOp simplify(UOp root) { return kernels_.rewriter.rewrite(root); }
  /// Rewrites the ops that the target lacks, and picks the cheapest form of the others. No other
  /// simplification may follow.
  UOp select_cheap_ops(UOp root) { return machine_.rewriter.rewrite(lowering_.rewriter.rewrite(root)); }

  /// What a directed rule makes of the node, or null if it does not apply or lacks a licence.
  UOp by_rule(const Rule& rule, UOp node, const Given& given) const;
  UOp by_first_rule(std::span<const Rule* const> rules, UOp node, const Given& given) const;

  bool checks_stages() const { return options_.check_stages; }
  bool is_observed() const { return !options_.observers.empty(); }
  /// Calls a member of each Observer.
  void notify(auto event, const auto&... arguments) const {
    for (Observer* observer : options_.observers) (observer->*event)(arguments...);
  }

  /// Ends a pass, and gives back `result`. Under `check_stages`, throws InternalError, naming the pass, if it
  /// is invalid.
  UOp checked(std::string_view pass, UOp result, Stage stage) const;

 private:
  struct Tables {
    Tables(const std::vector<const Rule*>& rules, const PassOptions& options);
    std::shared_ptr<const RuleSet> set;
    Rewriter rewriter;
  };

  PassOptions options_;
  std::optional<Tables> named_ops_;
  std::optional<Tables> operators_;  ///< made when first needed, since their file is read only then
  Tables tensors_;
  Tables kernels_;
  Tables lowering_;
  Tables machine_;
};

}  // namespace tenet
