#pragma once

// Decides whether one tensor program can take the place of another. docs/equiv.md says how.

#include <set>

#include "ir/core/licence.h"
#include "ir/program/tensor_program.h"
#include "verify/prover/prover.h"

namespace tenet {

struct EquivOptions {
  /// What may have been used to make the second program from the first.
  Licences licences;
  /// No step starts after this many seconds.
  double timeout = 60;
  bool wants_scripts = false;
};

struct ComparedProgram {
  TensorProgram program;
  /// Only of an imported model: imports it as a run does that leaves out these inputs, which have defaults.
  /// Its assumptions are then no errors, but limit what is known of it.
  std::function<TensorProgram(const Names& left_out)> import_without = nullptr;
  /// The inputs that may have other shapes than `program` gives them.
  std::set<std::string> open_shapes;
};

/// A run that the first program completes, and on which the second stops with an error, or gives another
/// result by more than the licences explain. The evaluator has confirmed it.
struct Difference {
  struct Element {
    Ints index;
    Scalar first;
    Scalar second;
  };

  /// Each program is given those that it declares, and no others.
  Inputs inputs;
  std::string error;               ///< the second program's, if it stops
  std::string output;              ///< otherwise, one that differs
  std::optional<Element> element;  ///< unless the output has two types
};

struct OutputVerdict {
  std::string name;
  Verdict verdict;     ///< Proved, Unknown or Refuted
  std::string detail;  ///< unless it is proved: how it differs, or where the proof stopped
};

struct Equivalence {
  /// In the first program's order. None is proved if the second program may stop where the first does not.
  std::vector<OutputVerdict> outputs;
  std::optional<Difference> difference;
  /// The queries that the proofs rest on, as SMT-LIB, if they were wanted.
  std::vector<std::string> scripts;

  /// The worst of the outputs'.
  Verdict verdict() const;
};

/// Whether every run that the first program completes is completed by the second with the same results. They
/// are Stage::Tensor programs of one Graph. A state is an input, and its next value an output. Throws
/// InputError unless the outputs have the same names, and inputs of one name have one type.
Equivalence decide_equivalence(const ComparedProgram& first, const ComparedProgram& second,
                               const EquivOptions& options = {});

}  // namespace tenet
