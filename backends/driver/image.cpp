#include "backends/driver/image.h"

#include <set>

#include "ir/core/pitch.h"
#include "ir/core/symbolic.h"

namespace tenet {
namespace {

class SlotTable {
 public:
  SlotTable(const Leaves& leaves, const MemoryPlan& plan, Image& image)
      : sizes_(leaves.sizes), plan_(plan), image_(image) {
    for (size_t i = 0; i < leaves.params.size(); ++i) {
      slots_.emplace(leaves.params[i], i);
      image.slots.push_back({Slot::Kind::Param, static_cast<int64_t>(i), byte_count(leaves.params[i])});
    }
    for (size_t i = 0; i < leaves.data.size(); ++i) data_.emplace(extent_of(leaves.data[i]), i);
  }

  size_t slot_of(UOp state) {
    const auto [entry, is_new] = slots_.emplace(storage_of(state), image_.slots.size());
    if (is_new) image_.slots.push_back(place(entry->first));
    return entry->second;
  }

 private:
  using Extent = std::pair<const std::byte*, size_t>;

  /// By this a weight is still known after a pass has given it another shape.
  static Extent extent_of(UOp data) {
    return {data.arg_as<Array>().data(), data.arg_as<Array>().byte_count()};
  }

  Slot place(UOp buffer) {
    if (buffer.op() == Op::Param)
      fail<InternalError>("a pass added the input `{}`", buffer.arg_as<ParamArg>().name);
    if (buffer.op() == Op::Data) {
      const Extent extent = extent_of(buffer);
      if (const auto found = data_.find(extent); found != data_.end())
        return {Slot::Kind::Data, found->second, byte_count(buffer)};
      image_.literals.emplace_back(reinterpret_cast<const char*>(extent.first), extent.second);
      return {Slot::Kind::Literal, std::ssize(image_.literals) - 1, byte_count(buffer)};
    }
    const auto offset = plan_.offsets.find(buffer);
    if (offset == plan_.offsets.end()) return {Slot::Kind::Own, 0, byte_count(buffer)};
    return {Slot::Kind::Arena, offset->second, byte_count(buffer), live_bytes(buffer)};
  }

  Formula live_bytes(UOp buffer) const {
    if (!buffer.is_symbolic()) return {{{Op::Const, byte_count(buffer)}}};
    Graph& graph = buffer.graph();
    UOp bytes = graph.index(byte_size(buffer.dtype()));
    for (const Size& size : buffer.sizes()) bytes = graph.make(Op::Mul, {bytes, size_node(graph, size)});
    return Formula::of(bytes, sizes_);
  }

  std::span<const SizeVar> sizes_;
  const MemoryPlan& plan_;
  Image& image_;
  std::unordered_map<UOp, size_t> slots_;
  std::map<Extent, int64_t> data_;
};

std::vector<Pitch> pitches_in(std::span<const UOp> calls, std::span<const SizeVar> variables) {
  std::set<Size> seen;
  std::vector<Pitch> pitches;
  for (const UOp call : calls) {
    for (const UOp state : call.sources().subspan(1)) {
      for (const Size& size : pitched_sizes(state)) {
        if (seen.insert(size).second)
          pitches.push_back({pitch_of(size), Formula::of(size_node(call.graph(), size), variables)});
      }
    }
  }
  return pitches;
}

}  // namespace

Leaves::Leaves(UOp sink)
    : params(find_all(sink, Op::Param)), data(find_all(sink, Op::Data)), sizes(size_variables(sink)) {}

Image image_of(const Leaves& leaves, const Rendering& rendering) {
  const auto& [kernel_graph, plan, programs] = rendering;
  Image image{.arena_bytes = plan.arena_bytes, .pitches = pitches_in(plan.every_run, leaves.sizes)};
  std::unordered_map<UOp, size_t> kernel_of;
  for (const auto& [kernel, program] : programs) {
    kernel_of.emplace(kernel, image.kernels.size());
    image.kernels.push_back(static_cast<const LaunchSpec&>(program));
  }
  SlotTable table(leaves, plan, image);
  const auto launch_of = [&](UOp call) {
    Launch launch{kernel_of.at(call[0])};
    for (const UOp state : call.sources().subspan(1)) launch.arguments.push_back(table.slot_of(state));
    return launch;
  };
  for (const UOp call : plan.once) image.once.push_back(launch_of(call));
  for (const UOp call : plan.every_run) image.every_run.push_back(launch_of(call));
  for (const UOp result : kernel_graph.sources()) image.results.push_back(table.slot_of(result));
  return image;
}

std::vector<size_t> last_steps_of(const Image& image) {
  std::vector<size_t> last_steps(image.slots.size(), SIZE_MAX);
  for (size_t step = 0; step < image.once.size(); ++step) {
    for (const size_t slot : image.once[step].arguments) last_steps[slot] = step;
  }
  for (const Launch& launch : image.every_run) {
    for (const size_t slot : launch.arguments) last_steps[slot] = SIZE_MAX;
  }
  for (const size_t slot : image.results) last_steps[slot] = SIZE_MAX;
  return last_steps;
}

}  // namespace tenet
