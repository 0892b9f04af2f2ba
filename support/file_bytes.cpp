#include "support/file_bytes.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <utility>

#include "support/limits.h"

namespace tenet {
namespace {

struct Unmap {
  char* start;
  size_t size;
  void operator()(char* /*start*/) const { munmap(start, size); }
};

int64_t time_written(const struct stat& status) {
  return (std::chrono::seconds(status.st_mtim.tv_sec) + std::chrono::nanoseconds(status.st_mtim.tv_nsec))
      .count();
}

[[noreturn]] void fail_to_read(const std::string& path) {
  fail("{}: cannot read it: {}", path, std::strerror(errno));
}

std::string read_stream(std::FILE* file, const std::string& path, uint64_t most_bytes) {
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (const size_t count = std::fread(block.data(), 1, block.size(), file)) {
    if (bytes.size() + count > most_bytes)
      fail("{}: it is longer than the limit of {}", path, describe_bytes(most_bytes));
    bytes.append(block.data(), count);
  }
  if (std::ferror(file) != 0) fail_to_read(path);
  return bytes;
}

}  // namespace

FileBytes::FileBytes(const std::string& path, uint64_t most_bytes) {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) fail_to_read(path);
  const int descriptor = fileno(file.get());
  // Some devices never end.
  if (S_ISCHR(status.st_mode) && isatty(descriptor) == 0) fail("{}: it is a device, not a file", path);

  if (const auto size = static_cast<size_t>(status.st_size); S_ISREG(status.st_mode) && size > 0) {
    if (size > most_bytes)
      fail("{}: it has {}, and the limit is {}", path, describe_bytes(size), describe_bytes(most_bytes));
    if (void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0); start != MAP_FAILED) {
      mapping_.reset(static_cast<char*>(start), Unmap{static_cast<char*>(start), size});
      written_ = time_written(status);
      file_ = std::move(file);
      mapped_ = size;
      return;
    }
    if (errno == ENOMEM) fail<MissingError>("{}: there is not enough memory to read it", path);
  }
  streamed_ = read_stream(file.get(), path, std::min(most_bytes, kMaxPipeBytes));
}

std::shared_ptr<std::byte> FileBytes::share(std::string_view part) const {
  if (!mapping_) return nullptr;
  return {mapping_, reinterpret_cast<std::byte*>(const_cast<char*>(part.data()))};
}

bool FileBytes::has_changed() const {
  struct stat status{};
  return file_ && (fstat(fileno(file_.get()), &status) != 0 || time_written(status) != written_ ||
                   std::cmp_not_equal(status.st_size, mapped_));
}

bool is_mapped(const std::shared_ptr<std::byte>& bytes) { return std::get_deleter<Unmap>(bytes) != nullptr; }

void page_out(const std::shared_ptr<std::byte>& bytes, size_t count) {
  const Unmap* mapping = std::get_deleter<Unmap>(bytes);
  if (mapping == nullptr) return;
  // A read may have mapped its neighbours too, up to a huge page.
  constexpr size_t kReach = size_t{2} << 20;
  const size_t offset = reinterpret_cast<char*>(bytes.get()) - mapping->start;
  const size_t first = offset / kReach * kReach;
  madvise(mapping->start + first, std::min(mapping->size, offset + count + kReach) - first, MADV_DONTNEED);
}

std::string describe_bytes(uint64_t count) {
  constexpr uint64_t kStep = 1024;
  if (count < kStep) return fmt::format("{} byte{}", count, count == 1 ? "" : "s");
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  uint64_t scale = kStep;
  for (; count / scale >= kStep; scale *= kStep) ++unit;
  return fmt::format("{:.4g} {}", static_cast<double>(count) / static_cast<double>(scale), kUnits[unit]);
}

}  // namespace tenet
