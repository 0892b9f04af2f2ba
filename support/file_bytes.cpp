#include "support/file_bytes.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "support/limits.h"

namespace tenet {
namespace {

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
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) fail_to_read(path);
  const int descriptor = fileno(file.get());
  // Some devices never end.
  if (S_ISCHR(status.st_mode) && isatty(descriptor) == 0) fail("{}: it is a device, not a file", path);

  if (const auto size = static_cast<size_t>(status.st_size); S_ISREG(status.st_mode) && size > 0) {
    if (size > most_bytes)
      fail("{}: it has {}, and the limit is {}", path, describe_bytes(size), describe_bytes(most_bytes));
    if (void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0); start != MAP_FAILED) {
      mapping_.reset(static_cast<char*>(start), [size](char* mapped) { munmap(mapped, size); });
      mapped_ = size;
      return;
    }
    if (errno == ENOMEM) fail<MissingError>("{}: there is not enough memory to read it", path);
  }
  streamed_ = read_stream(file.get(), path, std::min(most_bytes, kMaxPipeBytes));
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
