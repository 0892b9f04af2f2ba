#pragma once

// Reading the files that users give, within limits.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tenet {

/// The bytes of a file or a pipe. A file is mapped, so only the parts that are looked at are read.
class FileBytes {
 public:
  /// Throws InputError, naming the path, if it cannot be read or has more than `most_bytes`.
  FileBytes(const std::string& path, uint64_t most_bytes);

  /// Valid for as long as this object is.
  std::string_view view() const { return mapping_ ? std::string_view(mapping_.get(), mapped_) : streamed_; }

 private:
  std::shared_ptr<char> mapping_;
  size_t mapped_ = 0;
  std::string streamed_;
};

/// As in "12 bytes" or "1.5 GiB".
std::string describe_bytes(uint64_t count);

}  // namespace tenet
