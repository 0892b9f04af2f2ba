#pragma once

// Decides whether two tensor programs give the same results. docs/equiv.md says how.

#include "ir/licence.h"
#include "ir/node.h"
#include "verify/prover.h"

namespace tenet {

struct EquivOptions {
  /// What may have been used to make one program from the other.
  Licences licences;
  /// No step starts after this many seconds.
  double timeout = 60;
  bool wants_scripts = false;
};

/// An input on which the evaluator gave the programs different results, by more than the licences explain.
struct Difference {
  Inputs inputs;
  std::string output;
  Ints index;  ///< of an element that differs
  Scalar first;
  Scalar second;
};

struct OutputVerdict {
  std::string name;
  Verdict verdict;     ///< Proved, Unknown or Refuted
  std::string detail;  ///< unless it is proved: how it differs, or where the proof stopped
};

struct Equivalence {
  std::vector<OutputVerdict> outputs;  ///< in the first program's order
  std::optional<Difference> difference;
  /// The queries that the proofs rest on, as SMT-LIB, if they were wanted.
  std::vector<std::string> scripts;

  /// The worst of the outputs'.
  Verdict verdict() const;
};

/// The Sinks are Stage::Tensor programs of one Graph. A state is an input, and its next value an output.
/// Throws InputError unless the outputs have the same names, and inputs of one name have one type.
Equivalence decide_equivalence(UOp first, UOp second, const EquivOptions& options = {});

}  // namespace tenet
