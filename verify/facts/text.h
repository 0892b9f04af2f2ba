#pragma once

#include "verify/facts/summaries.h"

namespace tenet::facts_proof {

/// The functions to be proved: those of ir/analysis/transfer.h, unless a test has put a faulty one in.
struct Text {
  template <class Signature>
  using Function = std::function<Signature>;

  Function<Known(Summaries&, Op, DType, std::span<const Known>)> transfer =
      SymbolicTransfer::transfer<Summaries>;
  Function<Known(Summaries&, const Known&, const Known&)> join = SymbolicTransfer::join<Summaries>;

  Function<Bounds(const Bounds&, const Bounds&)> product = SymbolicTransfer::product;
  Function<Bounds(const Bounds&, const Bounds&, int)> high_product = SymbolicTransfer::high_product;
  Function<Bounds(const Bounds&, const Bounds&, bool)> quotient = SymbolicTransfer::quotient;
  Function<Bounds(const Bounds&, const Bounds&, bool)> remainder = SymbolicTransfer::remainder;
  Function<Residue(const Known&)> residue_of = SymbolicTransfer::residue_of;
  Function<Residue(Op, const Residue&, const Residue&)> exact_residue = SymbolicTransfer::exact_residue;
  Function<Residue(const Residue&, const Residue&)> shared_residue = SymbolicTransfer::shared_residue;
  Function<Truth(const Residue&)> excludes_zero = SymbolicTransfer::excludes_zero;
  Function<Known(DType, const Bounds&, const Residue&)> wrapped = SymbolicTransfer::wrapped;
};

/// That each step keeps its contract, for every argument that is not a number.
std::vector<Obligation> step_obligations(const Text& text);

/// Those, and that `transfer` and `join` are sound if the steps keep their contracts.
std::vector<Obligation> transfer_obligations(const Text& text);

/// Every type that has values.
std::vector<DType> value_types();

}  // namespace tenet::facts_proof
