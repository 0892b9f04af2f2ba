#pragma once

// What an instruction can reach while it runs.

#include <bit>

#include "backends/cuda/api.h"
#include "backends/simulator/async_copies.h"
#include "backends/simulator/memory.h"
#include "backends/simulator/program.h"

namespace tenet::simulator {

/// A fault, and where it happened.
struct Incident {
  std::string message;
  size_t position;
  int thread;
};

/// What the warps of the running group share.
struct Group {
  const Function& function;
  bool allows_unwritten_reads;
  GlobalMemory& global;
  cuda::Counts& counts;
  Region parameters;
  Region shared;
  std::vector<Region> locals;  ///< by thread
  AsyncCopies copies;
  uint32_t first_interval = 0;
  uint32_t interval = 0;
  /// The first load of unwritten shared memory. It waits for the next barrier, because a store before that
  /// makes it a race, which says more.
  std::optional<Incident> early_load;
};

struct Warp {
  Group& group;
  int first_thread;
  int lanes;  ///< the last of a group may have fewer than 32
  std::vector<Bits> registers;
  size_t position = 0;  ///< of the running instruction
  int lane = 0;         ///< the one that is at fault, if it fails

  Bits* row(Row number) { return registers.data() + size_t{number} * lanes; }
};

void for_each_lane(Mask lanes, const auto& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

/// A Step that sets `result`, in each lane, to a function of the sources in that lane.
template <class... Rows>
Step lanewise(Row result, auto function, Rows... sources) {
  return [=](Warp& warp, Mask lanes) {
    [&](Bits* out, const auto*... in) {
      for_each_lane(lanes, [&](int lane) { out[lane] = function(in[lane]...); });
    }(warp.row(result), warp.row(sources)...);
  };
}

}  // namespace tenet::simulator
