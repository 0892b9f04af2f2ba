#pragma once

// What one access by a warp costs the memory system.

#include <span>

#include "backends/cuda/api.h"

namespace tenet::simulator {

/// One lane's part in an access.
struct Request {
  int lane;
  uint64_t address;
};

/// Each lane asks for `bytes`, at an address that is a multiple of that. The lanes ascend.
void count_global(std::span<const Request> requests, int bytes, cuda::Counts& counts);
void count_shared(std::span<const Request> requests, int bytes, cuda::Counts& counts);

}  // namespace tenet::simulator
