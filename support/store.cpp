#include "support/store.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <random>
#include <vector>

namespace tenet {
namespace {

constexpr size_t kNameLength = 2 * sizeof(Digest);
constexpr std::string_view kDraft = ".draft-";
constexpr int64_t kBlockBytes = 4096;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// Null if it does not open.
File open_in(int folder, const std::string& name, int flags, const char* mode) {
  return {fdopen(openat(folder, name.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR), mode), std::fclose};
}

/// The time of last change stands for the time of last use. The system's own clock for files is too coarse
/// to order the entries of one compilation.
void mark_used(const File& file) {
  std::array<timespec, 2> times{};
  clock_gettime(CLOCK_REALTIME, times.data());
  times[1] = times[0];
  futimens(fileno(file.get()), times.data());
}

bool is_private(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::string name_of(const Digest& key) { return fmt::format("{:02x}", fmt::join(key, "")); }

/// An entry, or the draft of one, which a process that died may have left.
bool is_ours(std::string_view name) {
  return name.size() >= kNameLength && name.find_first_not_of("0123456789abcdef") >= kNameLength &&
         (name.size() == kNameLength || name.substr(kNameLength).starts_with(kDraft));
}

/// It covers the key, so one entry cannot pass for another.
Digest checksum_of(const Digest& key, std::string_view bytes) { return digest_of({bytes_of(key), bytes}); }

int64_t in_whole_blocks(int64_t bytes) { return (bytes / kBlockBytes + 1) * kBlockBytes; }

}  // namespace

DiskStore::DiskStore(const std::string& directory, int64_t most_bytes) : most_bytes_(most_bytes) {
  if (directory.empty()) return;
  std::filesystem::path path = directory;
  if (!path.has_filename()) path = path.parent_path();
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  mkdir(path.c_str(), S_IRWXU);
  folder_ = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  struct stat status{};
  if (folder_ >= 0 && (fstat(folder_, &status) != 0 || !is_private(status))) {
    close(folder_);
    folder_ = -1;
  }
}

DiskStore::~DiskStore() {
  if (is_usable()) close(folder_);
}

std::optional<std::string> DiskStore::find(const Digest& key) const {
  if (!is_usable()) return std::nullopt;
  const File file = open_in(folder_, name_of(key), O_RDONLY | O_NOFOLLOW | O_NONBLOCK, "rb");
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0 || !S_ISREG(status.st_mode) || !is_private(status) ||
      status.st_size < static_cast<off_t>(sizeof(Digest)) || status.st_size > most_bytes_) {
    return std::nullopt;
  }
  Digest checksum;
  std::string bytes(status.st_size - checksum.size(), '\0');
  if (std::fread(checksum.data(), 1, checksum.size(), file.get()) != checksum.size() ||
      std::fread(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      checksum != checksum_of(key, bytes)) {
    return std::nullopt;
  }
  mark_used(file);
  return bytes;
}

// There is no fsync: what a crash tears, the checksum rejects.
void DiskStore::insert(const Digest& key, std::string_view bytes) const {
  if (!is_usable() || in_whole_blocks(static_cast<int64_t>(sizeof(Digest) + bytes.size())) > most_bytes_)
    return;
  const std::string name = name_of(key);
  // Process ids would not do for a name: containers that share a cache repeat them.
  const std::string draft = fmt::format("{}{}{:08x}", name, kDraft, std::random_device()());
  const File file = open_in(folder_, draft, O_WRONLY | O_CREAT | O_EXCL, "wb");
  if (!file) return;
  const Digest checksum = checksum_of(key, bytes);
  const bool written = std::fwrite(checksum.data(), 1, checksum.size(), file.get()) == checksum.size() &&
                       std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
                       std::fflush(file.get()) == 0;
  mark_used(file);
  if (!written || renameat(folder_, draft.c_str(), folder_, name.c_str()) != 0)
    unlinkat(folder_, draft.c_str(), 0);
}

void DiskStore::trim() const {
  struct Entry {
    std::pair<int64_t, int64_t> used;
    int64_t bytes;
    std::string name;
  };
  if (!is_usable()) return;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(
      fdopendir(openat(folder_, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)), closedir);
  if (!listing) return;
  std::vector<Entry> entries;
  int64_t total = 0;
  while (const dirent* entry = readdir(listing.get())) {
    struct stat status{};
    if (!is_ours(entry->d_name) || fstatat(folder_, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    entries.push_back(
        {{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, in_whole_blocks(status.st_size), entry->d_name});
    total += entries.back().bytes;
  }
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total <= most_bytes_) break;
    if (unlinkat(folder_, entry.name.c_str(), 0) == 0 || errno == ENOENT) total -= entry.bytes;
  }
}

}  // namespace tenet
