#pragma once

#include <set>

#include "ir/core/licence.h"
#include "passes/observer.h"
#include "verify/validate/ledger.h"

namespace tenet {

/// Checks that the passes over loop nests, and the loop actions, keep every value that is stored.
class ValueValidator : public Observer {
 public:
  ValueValidator(Ledger& ledger, Licences licences) : ledger_(ledger), licences_(licences) {}

  // nests.cpp
  void nests_changed(std::string_view pass, const Nests& before, const Nests& after,
                     const Relocations& relocations) override;
  // calls.cpp
  void calls_made(const Nests& program, const NodeMap& state_of, UOp kernel_graph) override;
  void stages_hoisted(UOp call, UOp state) override;
  // actions.cpp
  void action_applied(UOp before, const Action& action, UOp after) override;

 private:
  Ledger& ledger_;
  Licences licences_;
  std::set<std::pair<UOp, UOp>> seen_actions_;
};

}  // namespace tenet
