#include "support/file_batch.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <random>

#include "support/error.h"

namespace tenet {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const fs::path& path, int error) {
  fail("{}: cannot write it: {}", path.string(), std::strerror(error));
}

/// Process ids would not do: containers that share a folder repeat them.
fs::path unused_name_beside(const fs::path& path) {
  std::random_device random;
  return path.parent_path() / fmt::format(".tenet-{:08x}{:08x}", random(), random());
}

/// `file` is null if it did not open. Errors name `shown`.
void write_and_close(std::FILE* file, const std::vector<std::string_view>& parts, const fs::path& shown) {
  if (file == nullptr) fail_to_write(shown, errno);
  int error = 0;
  for (const std::string_view part : parts) {
    if (error == 0 && !part.empty() && std::fwrite(part.data(), 1, part.size(), file) != part.size())
      error = errno;
  }
  if (std::fclose(file) != 0 && error == 0) error = errno;
  if (error != 0) fail_to_write(shown, error);
}

fs::file_status entry_at(const fs::path& path) {
  std::error_code reported_by_open;
  return fs::symlink_status(path, reported_by_open);
}

}  // namespace

FileBatch::~FileBatch() {
  std::error_code ignored;
  for (const Entry& entry : entries_) fs::remove(entry.draft, ignored);
}

void FileBatch::add(const std::string& path, const std::vector<std::string_view>& parts) {
  std::error_code ignored;
  fs::create_directories(fs::path(path).parent_path(), ignored);
  const fs::file_status earlier = entry_at(path);
  if (fs::is_directory(earlier)) fail_to_write(path, EISDIR);
  // A rename would replace even a file that its owner has made read-only.
  if (fs::is_regular_file(earlier) && access(path.c_str(), W_OK) != 0) fail_to_write(path, errno);

  const fs::path& draft = entries_.emplace_back(Entry{path, unused_name_beside(path)}).draft;
  std::FILE* file = std::fopen(draft.c_str(), "wbx");
  if (file != nullptr && fs::is_regular_file(earlier)) fs::permissions(draft, earlier.permissions(), ignored);
  write_and_close(file, parts, path);
}

void FileBatch::add_or_write_through(const std::string& path, std::string_view bytes) {
  const fs::file_status earlier = entry_at(path);
  if (!fs::exists(earlier) || fs::is_regular_file(earlier)) return add(path, {bytes});
  write_and_close(std::fopen(path.c_str(), "wb"), {bytes}, path);
}

void FileBatch::commit() {
  std::error_code error;
  for (size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    // Nothing can fail after the last, so what that replaces need not be kept.
    if (i + 1 < entries_.size() && fs::exists(entry_at(entry.path))) {
      const fs::path earlier = unused_name_beside(entry.path);
      // A second name leaves the file in place meanwhile, but not every file system has them.
      fs::create_hard_link(entry.path, earlier, error);
      if (error && !fs::is_directory(entry_at(entry.path))) fs::rename(entry.path, earlier, error);
      if (!error) entry.earlier = earlier;
    }
    if (!error) fs::rename(entry.draft, entry.path, error);
    if (error) {
      put_back(i);
      fail_to_write(entry.path, error.value());
    }
  }
  for (const Entry& entry : entries_) fs::remove(entry.earlier, error);
  entries_.clear();
}

void FileBatch::put_back(size_t failed) const {
  for (size_t i = failed + 1; i-- > 0;) {
    const Entry& entry = entries_[i];
    std::error_code error;
    if (!entry.earlier.empty()) {
      fs::rename(entry.earlier, entry.path, error);
      // Renaming leaves both names if they are of one file.
      if (!error) fs::remove(entry.earlier, error);
    } else if (i < failed) {
      fs::remove(entry.path, error);
    }
  }
}

}  // namespace tenet
