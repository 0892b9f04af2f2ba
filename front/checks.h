#pragma once

// What a program requires of its data, tested each time that it runs.

#include "backends/engine.h"

namespace tenet {

struct DataCheck {
  /// A rank-0 i64: kNothingWrong, or a value that breaks the requirement.
  UOp finding;
  /// The message. The value stands between its two parts, if there is a second.
  std::string opening;
  std::string closing;

  /// Whether it tests that a value is the one that the program was built for.
  bool is_assumption() const { return closing.empty(); }
};

inline constexpr int64_t kNothingWrong = INT64_MIN;

/// Throws InputError with the check's message, unless the value of its `finding` is kNothingWrong.
void enforce(const DataCheck& check, const Array& finding);

/// The program with more results after its own, under names that it does not use.
UOp with_extra_results(UOp sink, std::span<const UOp> extras);

/// As `compile`, but the findings are computed beside the results, and each run enforces them in order.
std::unique_ptr<Executable> compile_checked(UOp sink, std::vector<DataCheck> checks,
                                            const CompileOptions& options);

}  // namespace tenet
