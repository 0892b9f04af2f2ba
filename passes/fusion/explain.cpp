#include "passes/fusion/explain.h"

#include <algorithm>

#include "rules/engine/shipped.h"

namespace tenet {

void FusionLog::fusion_decided(const FusionNote& note, UOp producer) {
  ++notes_[note];
  std::vector<Origin>& origins = origins_[note];
  if (tracker_ != nullptr) std::ranges::move(tracker_->origins_of(producer), std::back_inserter(origins));
}

void FusionLog::rule_fired(const Rule& rule, UOp before, UOp /*after*/) {
  // Loop actions only copy what the schedule has fused.
  if (const FusionClass* fusion = is_scheduled_ ? nullptr : fusion_of(rule))
    fusion_decided({fusion->id, true, fusion_subject(before), fmt::format("by the rule `{}`", rule.name())},
                   before);
}

void FusionLog::calls_made(const Nests& program, const NodeMap& /*state_of*/, UOp /*kernel_graph*/) {
  is_scheduled_ = true;
  const RuleSet rows(shipped_tables({"fusion"}), granted_by(MathMode::Fast));
  Rewriter probe(rows, [&](const Rule& rule, UOp before, UOp /*after*/) {
    const Fusion fusion = fusion_of(rule)->id;
    fusion_decided({fusion, false, fusion_subject(before), obstacle_to(rule, fusion)}, before);
  });
  for (const UOp nest : program.nests) probe.rewrite(nest);
}

std::string FusionLog::obstacle_to(const Rule& rule, Fusion fusion) const {
  if (!licences_.covers(rule.needs())) return fmt::format("it needs `--math {}`", name_of(info(fusion).math));
  if (!runs_whole(target_, fusion)) return std::string(kNotRunWhole);
  return fmt::format("the rule `{}` is disabled", rule.name());
}

}  // namespace tenet
