#include "support/suggest.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace tenet {
namespace {

constexpr size_t kMostEdits = 3;
constexpr size_t kLettersPerEdit = 3;
/// A comparison takes time quadratic in the length.
constexpr size_t kLongestCompared = 200;

/// How many insertions, deletions, replacements and swaps of neighbours turn `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> last(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({replaced, last[j] + 1, row[j - 1] + 1});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], older[j - 2] + 1);
    }
    std::swap(older, last);
    std::swap(last, row);
  }
  return last.back();
}

}  // namespace

std::string shown_name(std::string_view name) {
  const std::string quoted = fmt::format("{:?}", name);
  const size_t printable_escapes = std::ranges::count(name, '"') + std::ranges::count(name, '\\');
  const bool is_printable = !name.empty() && quoted.size() == name.size() + printable_escapes + 2;
  return is_printable ? std::string(name) : quoted;
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates) {
  if (word.size() > kLongestCompared) return "";
  std::string_view nearest;
  size_t fewest = kMostEdits + 1;
  for (const std::string_view candidate : candidates) {
    const auto [shorter, longer] = std::minmax({word.size(), candidate.size()});
    if (candidate == word || longer - shorter > kMostEdits) continue;
    const size_t edits = edit_distance(absl::AsciiStrToLower(word), absl::AsciiStrToLower(candidate));
    if (edits < fewest && edits * kLettersPerEdit <= longer) {
      nearest = candidate;
      fewest = edits;
    }
  }
  return shown_name(nearest) == nearest ? fmt::format("; did you mean `{}`?", nearest) : "";
}

}  // namespace tenet
