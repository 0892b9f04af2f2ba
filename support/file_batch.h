#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tenet {

/// Files that are replaced together or not at all. Each is written to a hidden draft in its own folder, which
/// is made if need be, and `commit` renames the drafts. Methods throw InputError, naming the path and cause.
class FileBatch {
 public:
  FileBatch() = default;
  FileBatch(const FileBatch&) = delete;
  /// Removes the drafts that were not committed.
  ~FileBatch();

  /// The file will hold the parts, one after another. A link at `path` is replaced, never followed.
  void add(const std::string& path, const std::vector<std::string_view>& parts);

  /// For a path that the user spelt out. A link, a pipe or a device, such as /dev/stdout, is written through
  /// at once, since replacing it is not what was meant.
  void add_or_write_through(const std::string& path, std::string_view bytes);

  /// If one file cannot be replaced, those before it are put back.
  void commit();

 private:
  struct Entry {
    std::filesystem::path path;
    std::filesystem::path draft;
    std::filesystem::path earlier;  ///< holds what was at `path`, during a commit
  };

  void put_back(size_t failed) const;

  std::vector<Entry> entries_;
};

}  // namespace tenet
