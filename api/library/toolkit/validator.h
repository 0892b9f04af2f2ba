#pragma once

#include "api/library/backends.h"
#include "verify/validate/validator.h"

namespace tenet::api {

/// Watches one compilation, if it is asked to. It must not outlive the Graph.
class Validator {
 public:
  /// Throws InputError if there is nothing to validate, as the back end is the evaluator.
  Validator(const CompileOptions& options, bool validates);

  /// What to compile with.
  const CompileOptions& options() const { return options_; }

  /// Decides the obligations so far. Gives nothing if it does not validate.
  std::optional<Validation> settle();
  /// The same, but it gives only the kinds and findings that are new since its last call.
  std::optional<Validation> settle_part();

 private:
  const Ledger& settled();

  Ledger ledger_;
  std::optional<CompilationValidator> validator_;  ///< empty if it does not validate
  CompileOptions options_;
  double seconds_ = 0;
  std::array<Tally, kCheckCount> earlier_tallies_;
  std::vector<Finding> earlier_findings_;
};

}  // namespace tenet::api
