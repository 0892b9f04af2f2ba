#pragma once

// Each of these decides its obligations by a walk of the kernel graph, so none is ever left unknown.

#include "passes/memory_plan.h"
#include "verify/validate/ledger.h"
#include "verify/validate/order/states.h"

namespace tenet::order {

/// Records obligations of one kind against one subject.
struct Claims {
  Ledger& ledger;
  Check check;
  std::string subject;

  /// `describe` gives what is wrong, and is called only if the claim does not hold.
  bool require(bool holds, const auto& describe) const {
    ledger.record(check, subject, holds ? Ruling() : Ruling::refuted(describe()));
    return holds;
  }
};

/// In every order that the edges allow, each call and result finds the states that it names.
void check_edges(const States& graph, const Claims& claims);

/// The two graphs differ only in edges that name no new state.
void check_same_calls(const States& before, const States& after, const Claims& claims);

/// The plan has each call once. In its order, on the first run and on later ones, each call and result
/// finds the states that it names. Gives whether the plan has the graph's calls.
bool check_sequence(const States& graph, const MemoryPlan& plan, const Claims& claims);

/// Each buffer in the arena is aligned, lies inside it, is dead between runs, and shares no byte with
/// another that is live with it. The plan must have the graph's calls.
void check_arena(const States& graph, const MemoryPlan& plan, const Claims& claims);

}  // namespace tenet::order
