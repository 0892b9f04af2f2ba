#pragma once

// What the rewriter takes for granted besides its rules: the facts of nodes, and the op table.

#include <functional>
#include <string>
#include <vector>

#include "verify/smt/ruling.h"

namespace tenet::facts_proof {

struct Obligation {
  std::string name;  ///< as in "transfer add(i8) -> i8"
  /// Refuted means that a step of the proof fails at some values. It repeats, and any thread may call it.
  std::function<Ruling()> prove;
};

/// Together, these say of `transfer` at every op and type, and of `join` at every type: if the operands
/// satisfy their facts and those keep the invariant in ir/analysis/facts.h, then so do the result and its
/// facts, and no 128-bit arithmetic on the way overflows. Each "transfer" and "join" obligation relies on the
/// "step" ones.
std::vector<Obligation> transfer_obligations();

/// That ops are commutative and associative where the op table says so, and that `neutral_element` and
/// `identity` change nothing.
std::vector<Obligation> op_table_obligations();

}  // namespace tenet::facts_proof
