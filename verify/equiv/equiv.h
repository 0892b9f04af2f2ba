#pragma once

// Decides whether one tensor program can take the place of another. docs/equiv.md says how.

#include <set>

#include "ir/core/licence.h"
#include "ir/program/tensor_program.h"
#include "verify/prover/prover.h"

namespace tenet {

/// Operators that Tenet lacks, and that both programs call. The caller has made their results inputs of both
/// programs, and their operands outputs.
struct UnknownCalls {
  Names results;
  std::map<std::string, std::string> operands;  ///< what a message calls each
  std::string gap;                              ///< unless it is empty, why the calls could not all be paired
};

struct EquivOptions {
  /// What may have been used to make the second program from the first.
  Licences licences;
  double timeout = 60;  ///< in seconds
  bool wants_scripts = false;
  /// Values of some inputs, to be tried before any others.
  Inputs inputs;
  UnknownCalls unknown_calls;
};

struct ComparedProgram {
  TensorProgram program;
  /// Only of an imported model: imports it as a run does that leaves out these inputs, which have defaults.
  /// Its assumptions are then no errors, but limit what is known of it.
  std::function<TensorProgram(const Names& left_out)> import_without = nullptr;
  /// The inputs that may have other shapes than `program` gives them.
  std::set<std::string> open_shapes;
  /// Only of the second, if it takes none of the first's inputs: why. Its `program` is then the first's.
  std::string refusal;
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

/// How far a proof took a folded constant to be from its exact value, in roundings of its type.
struct Rounding {
  double largest = 0;
  double limit = 0;
  auto operator<=>(const Rounding&) const = default;
};

/// The first node of each program that has no counterpart in the other. One of a text file has no name, and a
/// program with no nodes gives no op either.
struct Parting {
  Origin first;
  Origin second;
};

struct OutputVerdict {
  std::string name;
  Verdict verdict;                   ///< Proved, Unknown or Refuted
  std::string detail;                ///< unless it is proved: how it differs, or where the proof stopped
  std::optional<Rounding> rounding;  ///< if it is proved only given that constants were rounded
  std::optional<Parting> parting;
  std::optional<double> largest_difference;  ///< unless it is proved, or was never run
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
