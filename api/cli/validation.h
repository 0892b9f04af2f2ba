#pragma once

// `--validate`, for the commands that compile.

#include "api/cli/report.h"
#include "api/cli/status.h"
#include "backends/engine.h"
#include "verify/validate/validators.h"

namespace tenet::cli {

/// Watches one compilation, if it is asked to. It must not outlive the Graph.
class ValidatedCompilation {
 public:
  /// Throws InputError if there is nothing to validate, as the back end is the evaluator.
  ValidatedCompilation(const CompileOptions& options, bool validates);

  const CompileOptions& options() const { return options_; }

  /// Decides the obligations so far. Gives the `kinds` and `findings`, as in the report, of those that are
  /// new since the last call; or null, if it does not validate.
  Json settle_part();

  /// Decides every obligation, prints the outcome to `out`, and adds `validation` to the report.
  Status finish(std::FILE* out, Json::Object& report);

 private:
  const Ledger& settled();

  std::optional<Validation> validation_;
  CompileOptions options_;
  double seconds_ = 0;
  std::array<Tally, kCheckCount> earlier_tallies_;
  std::vector<Finding> earlier_findings_;
};

}  // namespace tenet::cli
