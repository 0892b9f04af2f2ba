#pragma once

// A second compilation of a program, which also gives the values that pass between its kernels.

#include "backends/driver/engine.h"

namespace tenet::fuzz {

/// Where a probe gives one tensor of the program.
struct Tap {
  size_t result;
  /// Axis k of that result is axis `axes[k]` of the tensor, which does not vary along the others.
  Ints axes;
};

struct Probe {
  /// A tensor program or a kernel graph, whose first results are those of the program.
  UOp sink;
  std::unordered_map<UOp, Tap> taps;

  /// For each result, whether the one at this position may be computed from it.
  std::vector<bool> results_behind(size_t result) const;
};

/// The program's own kernels, so each sum keeps its order. It taps every buffer that varies and is not
/// overwritten. `sink` is a Stage::Tensor program for one device, without calls.
Probe probe_of_kernels(UOp sink, const CompileOptions& options);

/// It taps every float sum and product, which may change how they are scheduled.
Probe probe_of_reductions(UOp sink);

/// The tensor, from a node that holds its tap's result.
UOp tapped_tensor(UOp tensor, const Tap& tap, UOp held);

}  // namespace tenet::fuzz
