#include "front/models/names.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/suggest.h"

namespace tenet {

std::string shown_name(std::string_view name) {
  const std::string quoted = fmt::format("{:?}", name);
  const size_t printable_escapes = std::ranges::count(name, '"') + std::ranges::count(name, '\\');
  const bool is_printable = !name.empty() && quoted.size() == name.size() + printable_escapes + 2;
  return is_printable ? std::string(name) : quoted;
}

std::string suggest_name(std::string_view name, std::span<const std::string_view> candidates) {
  // A comparison takes time quadratic in the length.
  constexpr size_t kLongestCompared = 200;
  if (name.size() > kLongestCompared) return "";
  const std::string suggestion = did_you_mean(name, candidates);
  return shown_name(suggestion) == suggestion ? suggestion : "";
}

}  // namespace tenet
