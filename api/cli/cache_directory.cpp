#include "api/cli/cache_directory.h"

#include <cstdlib>
#include <utility>

namespace tenet::cli {

// Follows the XDG convention, which ignores relative paths.
std::string cache_directory(std::string_view name) {
  for (const auto& [variable, below] : {std::pair("XDG_CACHE_HOME", ""), std::pair("HOME", "/.cache")}) {
    const char* base = std::getenv(variable);
    if (base != nullptr && *base == '/')
      return std::string(base).append(below).append("/tenet/").append(name);
  }
  return "";
}

}  // namespace tenet::cli
