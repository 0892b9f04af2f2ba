#pragma once

// Whether one run of a whole model gave what its math mode promises. A bound that is carried through many
// layers soon says nothing. So each kernel's result is held against the part of the program, as written,
// that lies between it and the values that the run really gave to earlier kernels. The schedule only says
// where to cut: if it or a rule is wrong, some part does not agree.

#include "backends/driver/engine.h"

namespace tenet::fuzz {

struct OutputCheck {
  bool has_evaluators_bits = false;
  /// max|a - b| / max|b| against the evaluator's run of the whole program. It decides nothing.
  double error = 0;
  /// The first wrong element of the output, or of a value on the way to it.
  std::optional<std::string> mismatch;
  /// Likewise, how many elements could not be judged.
  int64_t unjudged = 0;

  bool agrees() const { return !mismatch && unjudged == 0; }
};

/// Is told often of the step that is under way, and of how much of it is done.
using CheckProgress = std::function<void(std::string_view step, int64_t done, int64_t total)>;

/// `results` are the first results of a fresh run of `sink`, compiled with these options. Unless they have
/// the evaluator's bits, it is compiled and run again.
std::vector<OutputCheck> check_run(UOp sink, const Inputs& inputs, std::span<const Array> results,
                                   const CompileOptions& options, const CheckProgress& progress = nullptr);

}  // namespace tenet::fuzz
