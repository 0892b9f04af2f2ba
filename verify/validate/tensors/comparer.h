#pragma once

// Compares expressions that `Elements` has made with one another, or with a scheduler's.

#include "rules/engine/rewriter.h"
#include "verify/validate/firings/rechecker.h"

namespace tenet {

/// If it cannot prove two expressions equal as they stand, it simplifies both with the shipped rules,
/// rechecks each firing, and tries again.
class ElementComparer {
 public:
  /// Values count as the same if they differ only as the licences allow. If there is a list of `scripts`, the
  /// queries that each comparison rests on are added to it.
  explicit ElementComparer(Licences licences, std::vector<std::string>* scripts = nullptr,
                           const Deadline* deadline = nullptr);

  Graph& graph() { return graph_; }
  Licences licences() const { return licences_; }

  /// Throws InternalError if a firing does not pass.
  UOp simplified(UOp node) { return rewriter_.rewrite(node); }

  /// Whether two expressions of `graph` have one value wherever `assumption` holds. It remembers its answers.
  Ruling same(UOp left, UOp right, UOp assumption);

 private:
  Licences licences_;
  std::vector<std::string>* scripts_;
  const Deadline* deadline_;
  Graph graph_;
  Rechecker rechecker_;
  RuleSet rules_;
  Rewriter rewriter_;
  std::map<UOps, Ruling> answers_;
};

}  // namespace tenet
