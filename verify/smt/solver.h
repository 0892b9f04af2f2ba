#pragma once

// The only place where Z3 is set up and asked to check a formula.

#include <z3++.h>

#include <optional>

#include "verify/smt/answer.h"

namespace tenet::smt {

/// How a formula is solved. Z3's default strategies switch on wall-clock time, so their answers would not
/// repeat. These do.
enum class Tactic : uint8_t {
  EveryAxis,     ///< for named ops and reductions at any rank, whose claims have many small quantifiers
  Core,          ///< Z3's SMT core alone, which saves the millisecond that preprocessing takes to set up
  Incremental,   ///< the core, kept from one check to the next: for many small formulas
  General,       ///< preprocessing, then bit-blasting or the core
  Floats,        ///< for formulas that hold IEEE arithmetic
  FactIntegers,  ///< for the proofs of the transfer functions, on integers
  FactBits,      ///< for the same proofs, on bit-vectors and floats
};

using ModelAnswer = Answer<std::optional<z3::model>>;

/// Checks formulas of one context, each on its own. Methods throw z3::exception.
class Solver {
 public:
  /// A check is Unknown once it has done `resource_limit` of work, in Z3's own units.
  Solver(z3::context& context, Tactic tactic, unsigned resource_limit);
  Solver(const Solver&) = delete;

  void set_timeout(double seconds);

  ModelAnswer check(const z3::expr& formula) { return solve(formula, true); }
  /// Builds no model.
  bool is_unsat(const z3::expr& formula) { return solve(formula, false).is_unsat(); }

  /// All the work done in the context so far, the simplifier's included.
  double resources_spent() const;

 private:
  ModelAnswer solve(const z3::expr& formula, bool wants_model);

  z3::solver solver_;
  bool is_core_;
  bool is_incremental_;
  bool holds_formula_ = false;
};

}  // namespace tenet::smt
