#include "fuzz/generate/shards.h"

#include <algorithm>
#include <numeric>

#include "ir/core/traverse.h"

namespace tenet::fuzz {
namespace {

UOp annotated(UOp tensor, Random& random, Ints devices) {
  if (random.percent(15)) {
    random.shuffle(devices);
    devices.resize(random.between(1, std::ssize(devices)));
  }
  Ints axes;
  for (int64_t axis = 0; axis < std::ssize(tensor.shape()); ++axis) {
    if (tensor.sizes()[axis].is_fixed() && (tensor.shape()[axis] > 1 || random.percent(10)))
      axes.push_back(axis);
  }
  if (axes.empty() || random.percent(15)) return tensor.graph().make(Op::Copy, {tensor}, devices);
  return tensor.graph().make(Op::Shard, {tensor}, ShardArg{devices, random.pick(axes)});
}

}  // namespace

UOp with_random_shards(UOp sink, Random& random, int most_devices) {
  Ints devices(random.between(2, most_devices));
  std::iota(devices.begin(), devices.end(), 0);
  const auto is_outside_functions = [&](UOp node) { return node == sink || node.op() != Op::Sink; };
  const UOps tensors = toposort(sink.sources(), is_outside_functions);
  const UOp largest_leaf = *std::ranges::max_element(
      tensors, {}, [](UOp tensor) { return tensor.sources().empty() ? element_count(tensor.shape()) : -1; });
  const auto visit = [&](UOp node, std::span<const UOp> sources) {
    const UOp tensor = node.with_sources(sources);
    if (node == sink) return tensor;
    const int chance = node == largest_leaf ? 100 : node.is_const() ? 2 : sources.empty() ? 50 : 8;
    if (random.percent(chance)) return annotated(tensor, random, devices);
    return random.percent(1) ? sink.graph().make(Op::Detach, {tensor}) : tensor;
  };
  return transform(sink, visit, is_outside_functions);
}

}  // namespace tenet::fuzz
