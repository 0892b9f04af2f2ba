#pragma once

// What the rewriter takes for granted besides its rules: the facts of nodes, and the op table.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace tenet::facts_proof {

struct Outcome {
  enum class Status : uint8_t {
    Proved,
    Fails,    ///< the solver found values at which a step of the proof does not hold
    Unknown,  ///< the solver reached its resource limit
  };

  Status status;
  std::string detail;  ///< unless it is proved: the step, and any values
};

struct Obligation {
  std::string name;  ///< as in "transfer add(i8) -> i8"
  /// Gives the same outcome on every run. Any thread may call it.
  std::function<Outcome()> prove;
};

/// Together, these say of `transfer` at every op and type, and of `join` at every type: if the operands
/// satisfy their facts and those keep the invariant in ir/facts.h, then so do the result and its facts, and
/// no 128-bit arithmetic on the way overflows. Each "transfer" and "join" obligation relies on the "step"
/// ones.
std::vector<Obligation> transfer_obligations();

/// That ops are commutative and associative where the op table says so, and that `neutral_element` and
/// `identity` change nothing.
std::vector<Obligation> op_table_obligations();

}  // namespace tenet::facts_proof
