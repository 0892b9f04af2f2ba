#pragma once

// Reading zip archives: stored and deflated members, with or without the zip64 records.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib chose it

namespace tenet {

struct ZipMember {
  std::string name;
  std::string_view packed;  ///< within the archive's bytes
  uint64_t size = 0;        ///< once unpacked
  uint32_t checksum = 0;
  bool is_deflated = false;
};

bool has_zip_magic(std::string_view bytes);

/// The files in the archive, without its folders. It unpacks nothing.
/// Throws InputError if the archive is truncated, malformed or over a limit.
std::vector<ZipMember> list_zip(std::string_view bytes);

/// Unpacks one member from its start, straight into the caller's memory.
class ZipReader {
 public:
  explicit ZipReader(const ZipMember& member);

  /// Fills `into` with the next bytes. Throws InputError if there are too few or, on reaching the member's
  /// end, if its checksum is wrong.
  void read(std::span<char> into);

 private:
  void inflate_into(std::span<char> into);

  std::string_view packed_;
  uint64_t unread_;
  uint32_t expected_checksum_;
  uint32_t checksum_ = 0;
  std::shared_ptr<z_stream_s> inflater_;  ///< null for a stored member
};

}  // namespace tenet
