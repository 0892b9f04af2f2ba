#include "backends/simulator/access.h"

#include "backends/simulator/fault.h"

namespace tenet::simulator {
namespace {

std::string_view name_of(Space space) {
  constexpr std::array<std::string_view, 5> kNames = {"generic", "global", "shared", "local", "parameter"};
  return kNames[static_cast<size_t>(space)];
}

}  // namespace

Place locate(Warp& warp, Space space, uint64_t address) {
  if (space == Space::Generic) {
    const auto is_within = [&](Space other) { return address >> 32 == window_of(other) >> 32; };
    space = is_within(Space::Shared) ? Space::Shared : is_within(Space::Local) ? Space::Local : Space::Global;
  }
  Group& group = warp.group;
  if (space == Space::Global) {
    const auto [start, region] = group.global.nearest(address);
    return {space, region, address, address - start};
  }
  address = static_cast<uint32_t>(address);
  Region& region = space == Space::Shared  ? group.shared
                   : space == Space::Local ? group.locals[warp.first_thread + warp.lane]
                                           : group.parameters;
  return {space, &region, address, address - kFirstAddress};
}

std::string Access::describe(const Place& place) const {
  const std::string what =
      fmt::format("{} of {} byte{}", stores ? "store" : "load", bytes, bytes == 1 ? "" : "s");
  if (place.region == nullptr)
    return fmt::format("{} at {:#x}, which is near no allocation", what, place.address);
  return fmt::format("{} at offset {} of {} bytes of {} memory", what, static_cast<int64_t>(place.offset),
                     place.region->size(), name_of(place.space));
}

void Access::check(Warp& warp, const Place& place, size_t start, size_t count) const {
  Group& group = warp.group;
  const uint64_t offset = place.offset + start;
  if (place.region == nullptr || !place.region->holds(offset, count))
    fault(Status::IllegalAddress, "out-of-bounds {}", describe(place));
  if ((place.address & (bytes - 1)) != 0) fault(Status::MisalignedAddress, "misaligned {}", describe(place));
  if (const AsyncCopy* copy =
          place.space == Space::Shared ? group.copies.heading_for(offset, count) : nullptr) {
    const Instruction& instruction = group.function.instructions[copy->position];
    fault(Status::LaunchFailed, "missing wait: a {} meets an asynchronous copy by thread {} (line {}: {})",
          describe(place), copy->thread, instruction.line, instruction.text);
  }
  if (place.space == Space::Global || place.space == Space::Shared) check_races(warp, place, offset, count);
  if (stores || group.allows_unwritten_reads || group.early_load || place.region->is_written(offset, count))
    return;
  const std::string message = "uninitialised " + describe(place);
  if (place.space != Space::Shared) throw Fault(Status::LaunchFailed, message);
  group.early_load = {message, warp.position, warp.first_thread + warp.lane};
}

void Access::check_races(Warp& warp, const Place& place, size_t offset, size_t count) const {
  const Group& group = warp.group;
  const uint32_t thread = is_read_only ? Touch::kReadOnlyCache : warp.first_thread + warp.lane;
  const Touch touch{group.interval, thread, static_cast<uint32_t>(warp.position)};
  const std::optional<Conflict> conflict =
      place.region->note(offset, count, stores, touch, group.first_interval);
  if (!conflict) return;
  const Touch other = conflict->touch;
  const std::string who = other.thread == Touch::kReadOnlyCache   ? "the read-only cache"
                          : other.interval < group.first_interval ? "another group"
                          : other.thread == Touch::kSeveralThreads
                              ? "another thread"
                              : fmt::format("thread {}", uint32_t{other.thread});
  const Instruction& instruction = group.function.instructions[other.instruction];
  fault(Status::LaunchFailed, "race: no barrier orders a {} after the {} by {} (line {}: {})",
        describe(place), conflict->stored ? "store" : "load", who, instruction.line, instruction.text);
}

}  // namespace tenet::simulator
