#pragma once

#include <map>

#include "passes/fusion/registry.h"
#include "passes/observer.h"

namespace tenet {

/// Collects, from one compilation, each fusion that happened or could have, with the reason.
class FusionLog final : public Observer {
 public:
  /// These must be the compilation's own.
  FusionLog(Target target, Licences licences) : target_(std::move(target)), licences_(licences) {}

  /// Each distinct note, in the registry's order, and how often it was made.
  const std::map<FusionNote, int64_t>& notes() const { return notes_; }

  void fusion_decided(const FusionNote& note) override { ++notes_[note]; }
  void rule_fired(const Rule& rule, UOp before, UOp after) override;
  /// Notes where a row would still match, were it allowed to fire.
  void calls_made(const Nests& program, const NodeMap& state_of, UOp kernel_graph) override;

 private:
  std::string obstacle_to(const Rule& rule, Fusion fusion) const;

  Target target_;
  Licences licences_;
  std::map<FusionNote, int64_t> notes_;
  bool is_scheduled_ = false;
};

}  // namespace tenet
