#pragma once

#include <string>

namespace tenet::cli {

/// Where the user's cache of this name lives, or nothing if the environment names no place for caches.
std::string cache_directory(std::string_view name);

}  // namespace tenet::cli
