#pragma once

// Memory that knows which bytes hold a value, and which threads have touched them.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace tenet::simulator {

/// One access of one thread.
struct Touch {
  /// Counts the stretches of a launch that lie between barriers, from 1. Groups run one after another.
  uint32_t interval = 0;
  uint32_t thread : 11 = 0;
  uint32_t instruction : 21 = 0;

  static constexpr uint32_t kSeveralThreads = 1024;
  /// Nothing keeps this cache up to date, so no thread may store where it has loaded, before or after.
  static constexpr uint32_t kReadOnlyCache = 1025;
  static constexpr size_t kMostInstructions = size_t{1} << 21;
};

/// An earlier access that nothing orders before a later one.
struct Conflict {
  Touch touch;
  bool stored;
};

class Region {
 public:
  /// It holds hostile bytes, none of them written. Throws std::bad_alloc.
  explicit Region(size_t bytes = 0);

  size_t size() const { return bytes_.size(); }
  bool holds(uint64_t offset, uint64_t count) const { return offset <= size() && count <= size() - offset; }

  /// These take bytes that it `holds`.
  bool is_written(size_t offset, size_t count) const;
  void read(size_t offset, std::span<std::byte> to) const;
  void write(size_t offset, std::span<const std::byte> from);
  /// What was not written there is not written here.
  void copy(size_t offset, const Region& from, size_t from_offset, size_t count);

  /// Notes an aligned access, whose size is a power of two. `group_start` is the first interval of its group.
  std::optional<Conflict> note(size_t offset, size_t count, bool stores, Touch touch, uint32_t group_start);
  void forget_touches() { cells_ = std::vector<Cell>(); }

 private:
  struct Cell {
    Touch store;
    Touch load;  ///< of all the loads, the one that the most stores would conflict with
  };

  void refine(size_t cell_bytes);

  std::vector<std::byte> bytes_;
  std::vector<uint8_t> written_;
  std::vector<Cell> cells_;
  size_t cell_bytes_ = 0;  ///< the narrowest access so far
};

/// The allocations of one device. They lie far apart, so that no overrun reaches another.
class GlobalMemory {
 public:
  /// Throws Fault if there is not enough.
  uint64_t allocate(size_t bytes);
  /// Throws Fault unless an allocation starts there.
  void deallocate(uint64_t address);

  /// The allocation that the address is in or near, and its own address. Null if there is none.
  std::pair<uint64_t, Region*> nearest(uint64_t address);
  void forget_touches();

 private:
  std::map<uint64_t, Region> regions_;
  uint64_t allocations_ = 0;
  size_t bytes_ = 0;
};

}  // namespace tenet::simulator
