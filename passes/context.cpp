#include "passes/context.h"

#include <algorithm>

#include "passes/fusion/registry.h"
#include "passes/observer.h"
#include "rules/shipped.h"

namespace tenet {
namespace {

/// Whether the rule spells out a conversion that the target has.
bool is_needless(const Rule& rule, const Target& target) {
  return (target.converts_f16 && rule.name().starts_with("soft_f16.")) ||
         (target.widens_bf16 && rule.name().starts_with("soft_bf16."));
}

std::vector<const Rule*> rules_for(Phase phase, const PassOptions& options) {
  std::vector<const Rule*> rules = shipped_rules_of(phase);
  if (phase == Phase::Tensors || phase == Phase::Kernels) {
    rules.insert(rules.begin(), options.extra_rules.begin(), options.extra_rules.end());
  }
  std::erase_if(rules, [&](const Rule* rule) {
    const FusionClass* fusion = fusion_of(*rule);
    return std::ranges::count(options.disabled_rules, rule) != 0 || is_needless(*rule, options.target) ||
           (fusion != nullptr && !runs_whole(options.target, fusion->id));
  });
  return rules;
}

FiringListener listener_for(const std::vector<Observer*>& observers) {
  if (observers.empty()) return nullptr;
  return [observers](const Rule& rule, UOp before, UOp after) {
    for (Observer* observer : observers) observer->rule_fired(rule, before, after);
  };
}

}  // namespace

PassContext::Tables::Tables(std::span<const Rule* const> rules, const PassOptions& options)
    : set(rules, options.licences), rewriter(set, listener_for(options.observers)) {}

PassContext::PassContext(PassOptions options)
    : options_(std::move(options)),
      tensors_(rules_for(Phase::Tensors, options_), options_),
      kernels_(rules_for(Phase::Kernels, options_), options_),
      lowering_(rules_for(Phase::Lowering, options_), options_),
      machine_(rules_for(Phase::Machine, options_), options_) {}

UOp PassContext::checked(std::string_view pass, UOp result, Stage stage) const {
  if (!options_.check_stages) return result;
  try {
    check_stage(result, stage);
  } catch (const InputError& error) {
    fail<InternalError>("the pass `{}` broke its stage's spec: {}", pass, error.what());
  }
  return result;
}

}  // namespace tenet
