// Runs the groups of a launch one after another, and their warps in turn from barrier to barrier. Both go
// backwards, which is as valid as any order, and the least expected.

#include "backends/simulator/launch.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "backends/simulator/fault.h"
#include "backends/simulator/warp.h"

namespace tenet::simulator {
namespace {

using Flow = Instruction::Flow;

constexpr size_t kNowhere = SIZE_MAX;

uint64_t volume(const Extent& extent) { return uint64_t{extent[0]} * extent[1] * extent[2]; }

Extent coordinates(uint64_t number, const Extent& extent) {
  return {static_cast<uint32_t>(number % extent[0]), static_cast<uint32_t>(number / extent[0] % extent[1]),
          static_cast<uint32_t>(number / extent[0] / extent[1])};
}

/// Lanes that have parted run by themselves, the earliest first, and join up when they meet.
class WarpRun {
 public:
  WarpRun(Group& group, int first_thread, int lanes) : warp_{group, first_thread, lanes} {
    warp_.registers.reserve(group.function.registers.size() * lanes);
    for (const Bits value : group.function.registers)
      warp_.registers.insert(warp_.registers.end(), lanes, value);
  }

  const Warp& warp() const { return warp_; }

  void start(const Launch& launch, const Extent& group) {
    for (int lane = 0; lane < warp_.lanes; ++lane) {
      Row row = 0;
      for (const Extent& extent :
           {coordinates(warp_.first_thread + lane, launch.group), launch.group, group, launch.grid}) {
        for (const uint32_t value : extent) warp_.row(row++)[lane] = value;
      }
      warp_.row(row)[lane] = lane;
    }
    paths_ = {{0, all()}};
  }

  /// Gives the barrier at which all the lanes now wait, or kNowhere if all have finished.
  size_t run_to_barrier() {
    while (true) {
      const auto next = std::ranges::min_element(
          paths_, {}, [](const Path& path) { return std::pair(path.waits, path.position); });
      if (next == paths_.end()) return kNowhere;
      if (next->waits) break;
      const Path path = *next;
      paths_.erase(next);
      follow(path.position, path.lanes);
    }
    const Path& stuck = paths_[0];
    warp_.position = stuck.position;
    warp_.lane = std::countr_zero(stuck.lanes);
    const bool at_barrier = warp_.group.function.instructions[stuck.position].flow == Flow::Barrier;
    if (at_barrier && stuck.lanes == all()) return stuck.position;
    fault(Status::LaunchFailed, "divergent {}: only the lanes {:#010x} of the warp arrive",
          at_barrier ? "barrier" : "warp instruction", stuck.lanes);
  }

  void pass_barrier() { paths_ = {{paths_[0].position + 1, all()}}; }

 private:
  struct Path {
    size_t position;
    Mask lanes;
    bool waits = false;
  };

  Mask all() const { return ~Mask{0} >> (kWarpLanes - warp_.lanes); }

  void add(Path path) {
    if (path.lanes == 0) return;
    const auto met = std::ranges::find(paths_, path.position, &Path::position);
    if (met == paths_.end()) return paths_.push_back(path);
    *met = {path.position, met->lanes | path.lanes};
  }

  Mask enabled(const Instruction& instruction, Mask lanes) {
    if (!instruction.guard) return lanes;
    const Bits* guard = warp_.row(*instruction.guard);
    Mask set = 0;
    for_each_lane(lanes, [&](int lane) { set |= static_cast<Mask>(guard[lane] & 1) << lane; });
    return instruction.runs_if ? set : lanes & ~set;
  }

  /// Runs straight code, and then one instruction that may change the paths.
  void follow(size_t position, Mask lanes) {
    size_t meeting = kNowhere;
    for (const Path& other : paths_)
      meeting = other.position > position ? std::min(meeting, other.position) : meeting;
    for (; position != meeting; ++position) {
      const Instruction& instruction = warp_.group.function.instructions[warp_.position = position];
      const Mask running = enabled(instruction, lanes);
      ++warp_.group.counts.warp_instructions;
      if (running == 0) continue;
      if (instruction.flow == Flow::Straight) {
        instruction.step(warp_, running);
        continue;
      }
      add({position + 1, lanes & ~running});
      if (instruction.flow == Flow::Branch) branch(instruction, running);
      if (instruction.flow == Flow::Barrier) add({position, running, true});
      if (instruction.flow == Flow::Collective) collect(instruction, running);
      return;
    }
    add({position, lanes});
  }

  void branch(const Instruction& instruction, Mask lanes) {
    const Bits* choices = warp_.row(instruction.choice);
    while (lanes != 0) {
      const auto choice = static_cast<uint32_t>(choices[warp_.lane = std::countr_zero(lanes)]);
      if (choice >= instruction.targets.size())
        fault(Status::LaunchFailed, "the branch has no target {}", choice);
      Mask alike = 0;
      for_each_lane(lanes,
                    [&](int lane) { alike |= Mask{static_cast<uint32_t>(choices[lane]) == choice} << lane; });
      add({instruction.targets[choice], alike});
      lanes &= ~alike;
    }
  }

  void collect(const Instruction& instruction, Mask lanes) {
    const auto members = static_cast<Mask>(warp_.row(instruction.members)[std::countr_zero(lanes)]);
    if (members != lanes) return add({warp_.position, lanes, true});
    instruction.step(warp_, lanes);
    add({warp_.position + 1, lanes});
  }

  Warp warp_;
  std::vector<Path> paths_;
};

class LaunchRun {
 public:
  LaunchRun(const Launch& launch, GlobalMemory& memory, cuda::Counts& counts)
      : launch_(launch), group_{*launch.function, launch.allows_unwritten_reads,    memory,
                                counts,           Region(launch.parameters.size()), Region()} {
    group_.parameters.write(0, launch.parameters);
    const auto threads = static_cast<int>(volume(launch.group));
    for (int first = 0; first < threads; first += kWarpLanes)
      warps_.emplace_back(group_, first, std::min(kWarpLanes, threads - first));
  }
  LaunchRun(const LaunchRun&) = delete;
  ~LaunchRun() { group_.global.forget_touches(); }

  void run_group(const Extent& place) {
    group_.shared = Region(group_.function.shared_bytes + launch_.dynamic_shared_bytes);
    group_.locals.assign(volume(launch_.group), Region(group_.function.local_bytes));
    group_.copies = {};
    group_.first_interval = group_.interval + 1;
    for (WarpRun& warp : warps_) warp.start(launch_, place);
    try {
      while (run_interval() && !group_.early_load) std::ranges::for_each(warps_, &WarpRun::pass_barrier);
    } catch (const Fault& failure) {
      report(failure.status(), {failure.what(), running_->position, running_->first_thread + running_->lane},
             place);
    }
    if (group_.early_load) report(Status::LaunchFailed, *group_.early_load, place);
  }

 private:
  [[noreturn]] void report(Status status, const Incident& incident, const Extent& place) const {
    const Instruction& instruction = group_.function.instructions[incident.position];
    fault(status, "{}\n  in {}, group [{}], thread {}\n  at line {}: {}", incident.message,
          group_.function.name, fmt::join(place, ", "), incident.thread, instruction.line, instruction.text);
  }

  /// Gives whether the warps are now at a barrier.
  bool run_interval() {
    ++group_.interval;
    std::optional<size_t> barrier;
    for (WarpRun& warp : std::views::reverse(warps_)) {
      const Warp* earlier = std::exchange(running_, &warp.warp());
      const size_t reached = warp.run_to_barrier();
      if (barrier.value_or(reached) != reached) {
        if (reached == kNowhere) running_ = earlier;
        fault(Status::LaunchFailed, "divergent barrier: another warp of the group does not arrive");
      }
      barrier = reached;
    }
    return barrier != kNowhere;
  }

  const Launch& launch_;
  Group group_;
  std::vector<WarpRun> warps_;
  const Warp* running_ = nullptr;
};

}  // namespace

void run(const Launch& launch, GlobalMemory& memory, cuda::Counts& counts) {
  if (launch.function->instructions.size() > Touch::kMostInstructions)
    fault(Status::LaunchFailed, "{} is too long for the simulator", launch.function->name);
  LaunchRun groups(launch, memory, counts);
  for (uint64_t number = volume(launch.grid); number-- > 0;)
    groups.run_group(coordinates(number, launch.grid));
}

}  // namespace tenet::simulator
