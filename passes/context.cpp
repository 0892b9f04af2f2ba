#include "passes/context.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "passes/extra_rules.h"
#include "passes/fusion/registry.h"
#include "passes/observer.h"
#include "rules/engine/shipped.h"

namespace tenet {
namespace {

/// Whether it is a shipped rule that spells out a conversion or an op that the target has.
bool is_needless(const Rule& rule, const Target& target) {
  static const std::vector<const Rule*> kSoftF16 = shipped_tables({"soft_f16"});
  static const std::vector<const Rule*> kSoftBf16 = shipped_tables({"soft_bf16"});
  static const Rule& kDot2 = rule_named(shipped_rules(), "lowering.dot2");
  if (std::ranges::count(kSoftF16, &rule) != 0) return target.converts_f16;
  if (std::ranges::count(kSoftBf16, &rule) != 0) return target.widens_bf16;
  return &rule == &kDot2 && target.support(Op::Dot2, DType::I32) == Support::Native;
}

std::vector<const Rule*> rules_for(Phase phase, const PassOptions& options) {
  std::vector<const Rule*> rules = options.extra_rules;
  std::erase_if(rules, [&](const Rule* rule) { return !belongs_in(phase, *rule); });
  std::ranges::copy(shipped_rules_of(phase), std::back_inserter(rules));
  std::erase_if(rules, [&](const Rule* rule) { return !may_fire(*rule, options); });
  return rules;
}

/// Indexing takes longer than compiling a small program does, so the few sets of shipped rules that targets
/// and math modes choose are kept.
std::shared_ptr<const RuleSet> indexed(const std::vector<const Rule*>& rules, const PassOptions& options) {
  const auto index = [&] { return std::make_shared<const RuleSet>(rules, options.licences); };
  if (!options.extra_rules.empty() || !options.disabled_rules.empty()) return index();
  static std::mutex mutex;
  static std::map<std::vector<const Rule*>, std::shared_ptr<const RuleSet>> kept;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const RuleSet>& set = kept[rules];
  if (!set) set = index();
  return set;
}

/// The nodes that depend on an input, and that several others read.
UOps shared_values(UOp root) {
  std::unordered_map<UOp, int> uses;  // of those that depend on an input
  UOps shared;
  for (const UOp node : toposort(root)) {
    bool varies = node.op() == Op::Param;
    for (const UOp source : node.sources()) {
      const auto found = uses.find(source);
      varies |= found != uses.end();
      if (found != uses.end() && ++found->second == 2) shared.push_back(source);
    }
    if (varies) uses[node] = 0;
  }
  return shared;
}

FiringListener listener_for(const std::vector<Observer*>& observers) {
  if (observers.empty()) return nullptr;
  return [observers](const Rule& rule, UOp before, UOp after) {
    for (Observer* observer : observers) observer->rule_fired(rule, before, after);
  };
}

}  // namespace

bool may_fire(const Rule& rule, const PassOptions& options) {
  const FusionClass* fusion = fusion_of(rule);
  return options.licences.covers(rule.needs()) && std::ranges::count(options.disabled_rules, &rule) == 0 &&
         !is_needless(rule, options.target) && (fusion == nullptr || runs_whole(options.target, fusion->id));
}

PassContext::Tables::Tables(const std::vector<const Rule*>& rules, const PassOptions& options)
    : set(indexed(rules, options)), rewriter(*set, listener_for(options.observers)) {}

PassContext::PassContext(PassOptions options)
    : options_(std::move(options)),
      tensors_(rules_for(Phase::Tensors, options_), options_),
      kernels_(rules_for(Phase::Kernels, options_), options_),
      lowering_(rules_for(Phase::Lowering, options_), options_),
      machine_(rules_for(Phase::Machine, options_), options_) {
  const std::vector<const Rule*> early = rules_for(Phase::NamedOps, options_);
  if (std::ranges::any_of(early, [](const Rule* rule) { return runs_before_inlining(*rule); }))
    named_ops_.emplace(early, options_);
}

void PassContext::rewrite_jointly(UOp sink, const RoundListener& on_round) {
  tenet::rewrite_jointly(rules_for(Phase::NamedOps, options_), licences(), {sink},
                         listener_for(options_.observers), on_round);
}

UOp PassContext::simplify_operators(UOp root) {
  if (!operators_) {
    const Phase phase = licences().has(Licence::Reassoc) ? Phase::Weights : Phase::Operators;
    operators_.emplace(rules_for(phase, options_), options_);
    operators_->rewriter.protect(shared_values(root));
  }
  return operators_->rewriter.rewrite(root);
}

UOp PassContext::by_rule(const Rule& rule, UOp node, const Given& given) const {
  const UOp result = licences().covers(rule.needs()) ? apply_directed(rule, node, given) : UOp();
  if (result) notify(&Observer::rule_applied, rule);
  return result;
}

UOp PassContext::by_first_rule(std::span<const Rule* const> rules, UOp node, const Given& given) const {
  for (const Rule* rule : rules) {
    if (const UOp result = by_rule(*rule, node, given)) return result;
  }
  return {};
}

UOp PassContext::checked(std::string_view pass, UOp result, Stage stage) const {
  options_.cancellation.poll();
  if (!options_.check_stages) return result;
  notify(&Observer::pass_finished, pass, result, stage);
  try {
    check_stage(result, stage);
  } catch (const InputError& error) {
    fail<InternalError>("the pass `{}` broke its stage's spec: {}", pass, error.what());
  }
  return result;
}

}  // namespace tenet
