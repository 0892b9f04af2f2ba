#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace tenet {

using Digest = std::array<uint8_t, 32>;

/// The BLAKE3 hash of the parts, one after another.
Digest digest_of(std::initializer_list<std::string_view> parts);

inline std::string_view bytes_of(const Digest& digest) {
  return {reinterpret_cast<const char*>(digest.data()), digest.size()};
}

}  // namespace tenet
