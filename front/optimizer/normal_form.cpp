#include "front/optimizer/normal_form.h"

#include <utility>

#include "ir/named/inlining.h"

namespace tenet::optimizer {

NormalForms::NormalForms(const SearchStage& stage, Changes& changes)
    : stage_(stage),
      changes_(changes),
      rules_(stage.rules, stage.licences),
      rewriter_(rules_, [this](const Rule& rule, UOp /*before*/, UOp /*after*/) {
        fired_.push_back(&rule);
        changes_.may_round |= !rule.needs().empty();
      }) {}

UOp NormalForms::of(UOp tensor) {
  return rewriter_.rewrite(stage_.unfolds_norms ? with_norms_unfolded(tensor) : tensor);
}

UOp NormalForms::with_norms_unfolded(UOp tensor) {
  for (const UOp node : toposort(tensor, [&](UOp next) { return !unfolded_.contains(next); })) {
    UOps sources;
    for (const UOp source : node.sources()) sources.push_back(unfolded_.at(source));
    const auto* call = std::get_if<NamedArg>(&node.arg());
    const bool is_norm = call != nullptr && (call->name == "layer_norm" || call->name == "rms_norm");
    unfolded_[node] = is_norm ? inline_named(*call, sources) : node.with_sources(sources);
  }
  return unfolded_.at(tensor);
}

void NormalForms::rewrite_each(std::span<Value* const> values) {
  for (Value* value : values) {
    if (value->tensor) value->tensor = of(value->tensor);
    std::ranges::copy(std::exchange(fired_, {}), std::back_inserter(value->firings));
  }
}

void NormalForms::apply_to(std::span<Value* const> values) {
  rewrite_each(values);
  UOps tensors;
  for (const Value* value : values) {
    if (value->tensor) tensors.push_back(value->tensor);
  }
  std::unordered_map<UOp, const Rule*> replaced;
  const auto note = [&](const Rule& rule, UOp before, UOp /*after*/) {
    replaced[before] = &rule;
    changes_.may_round |= !rule.needs().empty();
  };
  rewrite_jointly(stage_.rules, stage_.licences, tensors, note, [&](const NodeMap& successors) {
    // A firing counts for the first value that reaches its node.
    std::unordered_set<UOp> seen;
    for (Value* value : values) {
      if (!value->tensor) continue;
      for (const UOp node : toposort(value->tensor, [&](UOp next) { return seen.insert(next).second; })) {
        if (replaced.contains(node)) value->firings.push_back(replaced.at(node));
      }
      value->tensor = successors.at(value->tensor);
    }
    replaced.clear();
  });
  rewrite_each(values);
}

}  // namespace tenet::optimizer
