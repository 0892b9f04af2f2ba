#include <utility>

#include "verify/validate/tensors/same_tensor.h"
#include "verify/validate/validator.h"

namespace tenet {
namespace {

/// As deep as a constant lies that a pass has cast and broadcast.
constexpr int kStepHeight = 4;

}  // namespace

void CompilationValidator::tensor_replaced(std::string_view pass, UOp before, UOp after) {
  if (skips(Tensors)) return;
  replacements_.emplace_back(pass, before, after);
  if (replacements_.size() > 1) return;
  // One job takes them all, so that equal ones are decided once.
  ledger_.defer(Check::Schedule, std::string(pass), [this] {
    ElementComparer comparer(licences_);
    for (const auto& [subject, left, right] : std::exchange(replacements_, {})) {
      Ruling ruling = unknown_if_thrown([&] { return same_tensor(comparer, left, right, kStepHeight); });
      ruling = ruling.about(fmt::format("a `{}` of {}", left.op(), type_of(left)));
      ledger_.record(Check::Schedule, subject, ruling);
      if (left.op() == Op::Reduce && element_count(left[0].shape()) != 0)
        ledger_.record(Check::Reduction, subject, ruling);
    }
  });
}

}  // namespace tenet
