#include "backends/simulator/context.h"

#include <utility>

namespace tenet::simulator {

void Context::enqueue(cuda::StreamHandle stream, std::function<void()> work) {
  Stream& queue = *streams.at(stream);
  (queue.captured ? *queue.captured : queue.pending).push_back(std::move(work));
}

void Context::drain(cuda::StreamHandle stream) {
  Stream& queue = *streams.at(stream);
  if (queue.captured) fault(Status::CaptureUnsupported, "the stream is being captured");
  try {
    for (const auto& work : std::exchange(queue.pending, {})) work();
  } catch (const Fault& caught) {
    failure = caught;
    throw;
  }
}

std::pair<Region&, size_t> Context::extent_at(uint64_t address, size_t bytes) {
  const auto [start, region] = memory.nearest(address);
  if (region == nullptr || !region->holds(address - start, bytes))
    fault(Status::InvalidValue, "no allocation holds {} bytes at {:#x}", bytes, address);
  return {*region, address - start};
}

void Context::check_limits(const Launch& launch, const Kernel& kernel) const {
  constexpr Extent kMostThreads{1024, 1024, 64};
  constexpr size_t kMostLocalBytes = size_t{512} << 10;
  const Extent most_groups{static_cast<uint32_t>(model.most_groups), 65535, 65535};
  const Function& function = *launch.function;
  const auto require = [&](uint64_t value, uint64_t least, uint64_t most, std::string_view what) {
    if (value >= least && value <= most) return;
    fault(Status::InvalidValue, "launch limit: {} has {} {}, and may have from {} to {}", function.name,
          value, what, least, most);
  };
  for (size_t axis = 0; axis < 3; ++axis) {
    require(launch.grid[axis], 1, most_groups[axis], fmt::format("groups along {}", "xyz"[axis]));
    require(launch.group[axis], 1, kMostThreads[axis], fmt::format("threads along {}", "xyz"[axis]));
  }
  require(launch.group[0] * launch.group[1] * launch.group[2], 1,
          std::min<int64_t>(function.most_threads, kMostThreads[0]), "threads in a group");
  require(launch.dynamic_shared_bytes, 0, kernel.most_dynamic_shared_bytes, "bytes of dynamic shared memory");
  require(function.local_bytes, 0, kMostLocalBytes, "bytes of local memory");
}

bool Context::is_pinned(const void* address, size_t bytes) const {
  const auto* first = static_cast<const std::byte*>(address);
  auto found = pinned.upper_bound(first);
  if (found == pinned.begin()) return false;
  --found;
  return std::less_equal()(first + bytes, found->first + found->second.size());
}

}  // namespace tenet::simulator
