#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tenet {

/// What has been tried on one rule instance, so that `unknown` can say.
struct Attempts {
  int samples = 0;
  int applicable_samples = 0;          ///< those that satisfied the guard
  std::vector<std::string> encodings;  ///< each once, in order
  std::vector<std::string> plans;      ///< likewise: the ways in which the claim was divided
  std::string obstacle;                ///< why a query could not be put, if one could not
  /// No counterexample has all of its sizes and `index` values within this magnitude.
  std::optional<int64_t> clear_within;

  static void note(std::vector<std::string>& list, const std::string& entry);
};

/// A line for each kind of attempt, each after a line break.
std::string describe(const Attempts& attempts);

}  // namespace tenet
