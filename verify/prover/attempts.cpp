#include "verify/prover/attempts.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tenet {

void Attempts::note(std::vector<std::string>& list, const std::string& entry) {
  if (std::ranges::count(list, entry) == 0) list.push_back(entry);
}

std::string describe(const Attempts& attempts) {
  std::string text = fmt::format("\ntested: {} samples, of which {} satisfied the guard", attempts.samples,
                                 attempts.applicable_samples);
  if (!attempts.encodings.empty()) text += fmt::format("\ntried: {}", fmt::join(attempts.encodings, "; "));
  if (!attempts.plans.empty()) text += fmt::format("\nalso by: {}", fmt::join(attempts.plans, "; "));
  if (!attempts.obstacle.empty()) text += fmt::format("\nobstacle: {}", attempts.obstacle);
  if (attempts.clear_within) {
    text += fmt::format("\nsmaller: true where every index and extent is between -{0} and {0}",
                        *attempts.clear_within);
  }
  return text;
}

}  // namespace tenet
