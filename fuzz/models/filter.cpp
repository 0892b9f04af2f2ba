#include "fuzz/models/filter.h"

#include <fnmatch.h>

#include <algorithm>

namespace tenet::fuzz {

bool matches_any(const Names& globs, const std::string& text) {
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    return glob == text || fnmatch(glob.c_str(), text.c_str(), 0) == 0;
  });
}

bool ModelFilter::admits(const std::string& type) const {
  return (operators.empty() || matches_any(operators, type)) && !matches_any(skipped_operators, type);
}

bool ModelFilter::admits(DType type) const { return types.empty() || std::ranges::count(types, type) != 0; }

}  // namespace tenet::fuzz
