#pragma once

#include <cstdint>
#include <tuple>

namespace tenet::fuzz {

/// How much of some results was really held against anything.
struct ElementCounts {
  int64_t judged = 0;
  /// They are not the evaluator's, and no bound says whether they are right.
  int64_t unjudged = 0;
  /// How many results had such elements only.
  int64_t unjudged_results = 0;

  /// Adds one result.
  void add(int64_t judged_elements, int64_t unjudged_elements) {
    *this += {judged_elements, unjudged_elements, judged_elements == 0 && unjudged_elements > 0 ? 1 : 0};
  }

  ElementCounts& operator+=(const ElementCounts& other) {
    judged += other.judged;
    unjudged += other.unjudged;
    unjudged_results += other.unjudged_results;
    return *this;
  }

  auto fields() const { return std::tie(judged, unjudged, unjudged_results); }
  auto fields() { return std::tie(judged, unjudged, unjudged_results); }
};

}  // namespace tenet::fuzz
