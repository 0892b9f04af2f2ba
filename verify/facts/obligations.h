#pragma once

// What the rewriter takes for granted besides its rules: the facts of nodes, and the op table.

#include "verify/facts/summaries.h"

namespace tenet::facts_proof {

struct Obligation {
  std::string name;  ///< as in "transfer add(i8) -> i8"
  /// Refuted means that a step of the proof fails at some values. It repeats, and any thread may call it.
  std::function<Ruling()> prove;
};

/// The functions to be proved: those of ir/analysis/transfer.h, unless a test has put a faulty one in.
struct Functions {
  std::function<Known(Summaries&, Op, DType, std::span<const Known>)> transfer =
      SymbolicTransfer::transfer<Summaries>;
  std::function<Known(Summaries&, const Known&, const Known&)> join = SymbolicTransfer::join<Summaries>;

  std::function<Bounds(const Bounds&, const Bounds&)> product = SymbolicTransfer::product;
  std::function<Bounds(const Bounds&, const Bounds&, int)> high_product = SymbolicTransfer::high_product;
  std::function<Bounds(const Bounds&, const Bounds&, bool)> quotient = SymbolicTransfer::quotient;
  std::function<Bounds(const Bounds&, const Bounds&, bool)> remainder = SymbolicTransfer::remainder;
  std::function<Residue(const Known&)> residue_of = SymbolicTransfer::residue_of;
  std::function<Residue(Op, const Residue&, const Residue&)> exact_residue = SymbolicTransfer::exact_residue;
  std::function<Residue(const Residue&, const Residue&)> shared_residue = SymbolicTransfer::shared_residue;
  std::function<Truth(const Residue&)> excludes_zero = SymbolicTransfer::excludes_zero;
  std::function<Known(DType, const Bounds&, const Residue&)> wrapped = SymbolicTransfer::wrapped;
};

/// That each step keeps its contract, for every argument that is not a number.
std::vector<Obligation> step_obligations(const Functions& functions);

/// Together, these say of `transfer` at every op and type, and of `join` at every type: if the operands
/// satisfy their facts and those keep the invariant in ir/analysis/facts.h, then so do the result and its
/// facts, and no 128-bit arithmetic on the way overflows. Each "transfer" and "join" obligation relies on the
/// "step" ones, which are included.
std::vector<Obligation> transfer_obligations(const Functions& functions = {});

/// That ops are commutative and associative where the op table says so, and that `neutral_element` and
/// `identity` change nothing.
std::vector<Obligation> op_table_obligations();

/// Every type that has values.
std::vector<DType> value_types();

}  // namespace tenet::facts_proof
