#pragma once

// What a program requires of its data, tested each time that it runs.

#include "ir/core/node.h"

namespace tenet {

inline constexpr int64_t kNothingWrong = INT64_MIN;

/// What an importer took for granted, where the model itself asks nothing.
enum class Assumption : uint8_t {
  None,
  Value,   ///< a value is the one that the program was built for
  Bounds,  ///< a computed size is within the bounds that were chosen for it
};

/// The model may take these inputs, although this compilation of it does not.
class BrokenAssumption : public InputError {
 public:
  BrokenAssumption(Assumption kind, const std::string& message) : InputError(message), kind_(kind) {}
  Assumption kind() const { return kind_; }

 private:
  Assumption kind_;
};

struct DataCheck {
  /// A rank-0 i64: kNothingWrong, or a value that breaks the requirement.
  UOp finding;
  /// The message. The value stands between its two parts, if it is shown.
  std::string opening;
  std::string closing;
  bool shows_value = !closing.empty();
  Assumption assumes = Assumption::None;

  bool is_assumption() const { return assumes != Assumption::None; }
};

/// A check's finding, in the terms in which it is written.
struct Requirement {
  UOp holds;   ///< bools, all of which must be true
  UOp values;  ///< integers, which broadcast with them
};

/// The greatest of the values at the places where the requirement does not hold.
UOp finding_of(Requirement requirement);
Requirement requirement_behind(UOp finding);
UOps findings_of(std::span<const DataCheck> checks);

/// Throws InputError with the check's message, unless the value of its `finding` is kNothingWrong.
void enforce(const DataCheck& check, const Array& finding);

/// The program with more results after its own, under names that start with `stem` and that it does not use.
UOp with_extra_results(UOp sink, std::span<const UOp> extras, std::string_view stem = "extra");

/// The program with the finding of each check as a further result. A run that fails one advances no state.
UOp with_findings(UOp sink, std::span<const DataCheck> checks);

}  // namespace tenet
