#include "api/cli/arrays.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>

namespace tenet::cli {
namespace {

constexpr size_t kLongestStem = 100;
constexpr int64_t kValuesShown = 8;

/// A name that stays inside its folder, is not hidden, and is not mistaken for a flag.
std::string safe_stem(const std::string& name) {
  std::string stem = name.empty() ? "_" : name.substr(0, kLongestStem);
  const auto is_unsafe = [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; };
  std::ranges::replace_if(stem, is_unsafe, '_');
  if (stem.front() == '.' || stem.front() == '-') stem.front() = '_';
  return stem;
}

}  // namespace

Names file_names(const Names& arrays) {
  std::set<std::string> taken;
  const auto claim = [&](std::string stem) {
    std::ranges::transform(stem, stem.begin(), [](unsigned char c) { return std::tolower(c); });
    return taken.insert(stem).second;
  };
  Names files(arrays.size());
  // An array whose name is safe keeps it, whatever the others turn into.
  for (const bool unchanged : {true, false}) {
    for (size_t i = 0; i < arrays.size(); ++i) {
      const std::string wanted = safe_stem(arrays[i]);
      if ((wanted == arrays[i]) != unchanged) continue;
      std::string stem = wanted;
      for (int copy = 2; !claim(stem); ++copy) stem = fmt::format("{}-{}", wanted, copy);
      files[i] = stem + ".npy";
    }
  }
  return files;
}

std::string first_values(const Array& array) {
  std::vector<Scalar> values;
  for (int64_t i = 0; i < std::min(array.size(), kValuesShown); ++i) values.push_back(array.at(i));
  return fmt::format("[{}{}]", fmt::join(values, ", "), array.size() > kValuesShown ? ", ..." : "");
}

}  // namespace tenet::cli
