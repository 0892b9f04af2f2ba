#pragma once

// One lane's access of memory, and all that can go wrong with it.

#include "backends/simulator/warp.h"

namespace tenet::simulator {

struct Place {
  Space space;
  Region* region;  ///< it may be null
  uint64_t address;
  uint64_t offset;
};

/// Of the warp's current lane.
Place locate(Warp& warp, Space space, uint64_t address);

struct Access {
  bool stores;
  int bytes;
  bool is_read_only = false;

  /// Notes that the current lane accesses `count` of the bytes, from `start` on. Throws Fault.
  void check(Warp& warp, const Place& place, size_t start, size_t count) const;
  void check(Warp& warp, const Place& place) const { check(warp, place, 0, bytes); }

 private:
  std::string describe(const Place& place) const;
  void check_races(Warp& warp, const Place& place, size_t offset, size_t count) const;
};

}  // namespace tenet::simulator
