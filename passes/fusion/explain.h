#pragma once

#include <map>

#include "passes/fusion/registry.h"
#include "passes/origin_tracker.h"

namespace tenet {

/// Collects, from one compilation, each fusion that happened or could have, with the reason.
class FusionLog final : public Observer {
 public:
  /// These must be the compilation's own. So must `tracker`, if there is one.
  FusionLog(Target target, Licences licences, const OriginTracker* tracker = nullptr)
      : target_(std::move(target)), licences_(licences), tracker_(tracker) {}

  /// Each distinct note, in the registry's order, and how often it was made.
  const std::map<FusionNote, int64_t>& notes() const { return notes_; }
  /// The model's nodes that a note's producers came from. There are none for a fusion by a rule.
  std::span<const Origin> origins_of(const FusionNote& note) const { return origins_.at(note); }

  void fusion_decided(const FusionNote& note, UOp producer) override;
  void rule_fired(const Rule& rule, UOp before, UOp after) override;
  /// Notes where a row would still match, were it allowed to fire.
  void calls_made(const Nests& program, const NodeMap& state_of, UOp kernel_graph) override;

 private:
  std::string obstacle_to(const Rule& rule, Fusion fusion) const;

  Target target_;
  Licences licences_;
  const OriginTracker* tracker_;
  std::map<FusionNote, int64_t> notes_;
  std::map<FusionNote, std::vector<Origin>> origins_;
  bool is_scheduled_ = false;
};

}  // namespace tenet
