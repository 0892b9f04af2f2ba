#pragma once

// Reading zip archives with libzip, within the limits of support/limits.h.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenet {

/// Fills its argument with a member's next bytes. Throws InputError if there are too few or, on reaching the
/// member's end, if its checksum is wrong.
using ZipReader = std::function<void(std::span<char>)>;

struct ZipMember {
  std::string name;
  uint64_t size = 0;  ///< once unpacked
  std::function<ZipReader()> open;
};

bool has_zip_magic(std::string_view bytes);

/// The files in the archive, without its folders. It unpacks nothing. They refer to `bytes`, and only one
/// thread at a time may read them. Throws InputError if the archive is truncated, malformed or over a limit.
std::vector<ZipMember> list_zip(std::string_view bytes);

}  // namespace tenet
