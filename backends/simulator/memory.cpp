#include "backends/simulator/memory.h"

#include <algorithm>
#include <bit>

#include "backends/simulator/fault.h"

namespace tenet::simulator {
namespace {

constexpr size_t kCapacity = size_t{4} << 30;
constexpr uint64_t kSpacing = 4 * kCapacity;
/// All the alignment that the driver promises, and no more.
constexpr uint64_t kAlignment = 256;
constexpr std::byte kHostileByte{0xff};

}  // namespace

Region::Region(size_t bytes) : bytes_(bytes, kHostileByte), written_(bytes) {}

bool Region::is_written(size_t offset, size_t count) const {
  return std::ranges::all_of(std::span(written_).subspan(offset, count), std::identity());
}

void Region::read(size_t offset, std::span<std::byte> to) const {
  std::copy_n(bytes_.data() + offset, to.size(), to.data());
}

void Region::write(size_t offset, std::span<const std::byte> from) {
  std::ranges::copy(from, bytes_.data() + offset);
  std::fill_n(written_.data() + offset, from.size(), 1);
}

void Region::copy(size_t offset, const Region& from, size_t from_offset, size_t count) {
  std::copy_n(from.bytes_.data() + from_offset, count, bytes_.data() + offset);
  std::copy_n(from.written_.data() + from_offset, count, written_.data() + offset);
}

void Region::refine(size_t cell_bytes) {
  std::vector<Cell> finer((size() + cell_bytes - 1) / cell_bytes);
  for (size_t i = 0; !cells_.empty() && i < finer.size(); ++i)
    finer[i] = cells_[i * cell_bytes / cell_bytes_];
  cells_ = std::move(finer);
  cell_bytes_ = cell_bytes;
}

std::optional<Conflict> Region::note(size_t offset, size_t count, bool stores, Touch touch,
                                     uint32_t group_start) {
  if (cells_.empty() || count < cell_bytes_) refine(count);
  const auto is_unordered = [&](Touch earlier) {
    if (earlier.interval == 0) return false;
    if (earlier.thread == Touch::kReadOnlyCache || touch.thread == Touch::kReadOnlyCache) return true;
    return earlier.interval == touch.interval ? earlier.thread != touch.thread
                                              : earlier.interval < group_start;
  };
  const int shift = std::countr_zero(cell_bytes_);
  for (Cell& cell : std::span(cells_).subspan(offset >> shift, count >> shift)) {
    if (is_unordered(cell.store)) return Conflict{cell.store, true};
    if (!is_unordered(cell.load) || touch.thread == Touch::kReadOnlyCache) {
      (stores ? cell.store : cell.load) = touch;
    } else if (stores) {
      return Conflict{cell.load, false};
    } else if (cell.load.interval == touch.interval && cell.load.thread != Touch::kReadOnlyCache) {
      cell.load.thread = Touch::kSeveralThreads;
    }
  }
  return std::nullopt;
}

uint64_t GlobalMemory::allocate(size_t bytes) {
  if (bytes > kCapacity - bytes_)
    fault(Status::OutOfMemory, "the simulated device has {} bytes left, of {}", kCapacity - bytes_,
          kCapacity);
  // Addresses are used again only after millions of others, which keeps them below the windows.
  constexpr uint64_t kPlaces = uint64_t{1} << 21;
  uint64_t address = 0;
  while (address == 0 || regions_.contains(address))
    address = (allocations_++ % kPlaces + 1) * kSpacing + kAlignment;
  regions_.emplace(address, Region(bytes));
  bytes_ += bytes;
  return address;
}

void GlobalMemory::deallocate(uint64_t address) {
  const auto found = regions_.find(address);
  if (found == regions_.end()) fault(Status::InvalidValue, "no allocation starts at {:#x}", address);
  bytes_ -= found->second.size();
  regions_.erase(found);
}

std::pair<uint64_t, Region*> GlobalMemory::nearest(uint64_t address) {
  const auto found = regions_.find((address + kSpacing / 2) / kSpacing * kSpacing + kAlignment);
  if (found == regions_.end()) return {0, nullptr};
  return {found->first, &found->second};
}

void GlobalMemory::forget_touches() {
  for (auto& [address, region] : regions_) region.forget_touches();
}

}  // namespace tenet::simulator
