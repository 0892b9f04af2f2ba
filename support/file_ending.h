#pragma once

#include <absl/strings/match.h>

#include <string_view>

namespace tenet {

/// Whether the path ends in `ending`, whatever the case of either.
inline bool has_ending(std::string_view path, std::string_view ending) {
  return absl::EndsWithIgnoreCase(path, ending);
}

}  // namespace tenet
