#pragma once

#include "ir/program/tensor_program.h"

namespace tenet::equiv {

/// That on all inputs which pass the `premises`, the `checks` pass too and the Sinks give the same results.
/// The Sinks have their results in one order. Nothing here holds an annotation, or any call but a loop or a
/// branch that cannot be written out.
struct Claim {
  UOp first;
  UOp second;
  std::vector<DataCheck> premises;
  std::vector<DataCheck> checks;
  /// All that a run of either program is given, dims included.
  std::vector<DeclaredInput> inputs;
  Origins first_origins;
  Origins second_origins;

  /// Its parts are numbered: the results, and then the checks.
  size_t result_count() const { return first.sources().size(); }
  size_t part_count() const { return result_count() + checks.size(); }
};

}  // namespace tenet::equiv
