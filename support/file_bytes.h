#pragma once

// Reading the files that users give, within limits.

#include <cstdint>
#include <cstdio>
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

  /// Part of the view, which stays valid for as long as the pointer does. Null unless the file is mapped.
  std::shared_ptr<std::byte> share(std::string_view part) const;
  /// Whether the file has been written to since it was opened, so that the view may show other bytes.
  bool has_changed() const;

 private:
  std::shared_ptr<std::FILE> file_;
  int64_t written_ = 0;  ///< when, in nanoseconds
  std::shared_ptr<char> mapping_;
  size_t mapped_ = 0;
  std::string streamed_;
};

/// Whether the pointer came from `FileBytes::share`.
bool is_mapped(const std::shared_ptr<std::byte>& bytes);
/// If so, lets the system take back the memory of those bytes. They are read again if they are needed.
void page_out(const std::shared_ptr<std::byte>& bytes, size_t count);

/// As in "12 bytes" or "1.5 GiB".
std::string describe_bytes(uint64_t count);

}  // namespace tenet
