#pragma once

#include "verify/facts/contracts.h"

namespace tenet::facts_proof {

/// The steps of ir/analysis/transfer.h as their callers see them. Each requires that its contract's premise
/// holds of some of the values at hand, and gives an unknown of which only the contract's conclusion is
/// known.
class Summaries : public Contracts {
 public:
  using Contracts::Contracts;

  /// The values at which contracts are used. Since those hold at all values, any choice is sound.
  smt::Exprs operands;
  std::vector<Pair> pairs;
  smt::Exprs exact_results;
  std::optional<z3::expr> result;

  Bounds product(const Bounds& a, const Bounds& b) { return bounds_of(Op::Mul, a, b); }
  Bounds high_product(const Bounds& a, const Bounds& b, int width);
  Bounds quotient(const Bounds& a, const Bounds& b, bool floors) {
    return bounds_of(floors ? Op::FloorDiv : Op::TruncDiv, a, b);
  }
  Bounds remainder(const Bounds& a, const Bounds& b, bool floors) {
    return bounds_of(floors ? Op::FloorMod : Op::TruncMod, a, b);
  }
  Residue residue_of(const Known& facts);
  Residue exact_residue(Op op, const Residue& a, const Residue& b);
  Residue shared_residue(const Residue& a, const Residue& b);
  Truth excludes_zero(const Residue& residue);
  Known wrapped(DType type, const Bounds& bounds, const Residue& residue);

 private:
  /// Callers only pass residues along, so to them having one is an unknown relation.
  z3::expr given(const Residue& residue, const z3::expr& value) override;
  z3::expr shown(const Residue& residue, const z3::expr& value) override { return given(residue, value); }

  Bounds bounds_of(Op op, const Bounds& a, const Bounds& b);
  void rely_on(const auto& choices, const auto& contract_at);
};

}  // namespace tenet::facts_proof
