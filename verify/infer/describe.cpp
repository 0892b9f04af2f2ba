#include <fmt/ranges.h>

#include "verify/infer/infer.h"

namespace tenet {

std::string describe(const Rule& rule, const Inference& inference) {
  std::string text = describe(rule, inference.judgement);
  if (inference.judgement.verdict != Verdict::Refuted) return text;
  if (inference.guard.empty()) {
    text += fmt::format("  no guard: {}\n", inference.reason);
  } else {
    text += fmt::format("  proved if {}\n    which admits {} of the {} examples on which the rule holds\n",
                        fmt::join(inference.guard, ", "), inference.admitted, inference.examples);
  }
  if (!inference.unproved.empty())
    text += fmt::format("  tested, but not proved, with {}\n", fmt::join(inference.unproved, ", "));
  if (!inference.licences.empty())
    text += fmt::format("  proved as it stands with `needs {}`\n", fmt::join(inference.licences, ", "));
  return text;
}

}  // namespace tenet
