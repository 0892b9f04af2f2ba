#pragma once

#include <algorithm>
#include <string_view>

namespace tenet {

/// Whether the path ends in `ending`, which is in lower case, whatever its own case.
inline bool has_ending(std::string_view path, std::string_view ending) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return path.size() >= ending.size() &&
         std::ranges::equal(path.substr(path.size() - ending.size()), ending, {}, lower);
}

}  // namespace tenet
