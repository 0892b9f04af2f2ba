#pragma once

#include <optional>
#include <string>

#include "support/digest.h"

namespace tenet {

/// Bytes by key, one file each, in a folder that threads and processes may share. An entry appears whole or
/// not at all, and a damaged one counts as absent. No failure to read or write is an error.
///
/// What it holds gets executed or believed, so it ignores a folder or file that another user owns or may
/// write to.
class DiskStore {
 public:
  /// Makes the folder if need be. With an empty path, it keeps nothing.
  DiskStore(const std::string& directory, int64_t most_bytes);
  ~DiskStore();
  DiskStore(const DiskStore&) = delete;
  DiskStore& operator=(const DiskStore&) = delete;

  bool is_usable() const { return folder_ >= 0; }

  std::optional<std::string> find(const Digest& key) const;
  /// The folder may exceed its size until the next `trim`.
  void insert(const Digest& key, std::string_view bytes) const;
  /// Removes the entries that were used longest ago, until the rest fit. Other files are left alone.
  void trim() const;

 private:
  int folder_ = -1;  ///< held open, so that the folder that was checked is the one that is used
  int64_t most_bytes_;
};

}  // namespace tenet
