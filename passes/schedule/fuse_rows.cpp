#include <algorithm>
#include <set>

#include "ir/build.h"
#include "ir/traverse.h"
#include "passes/accesses.h"
#include "passes/fusion/registry.h"
#include "passes/schedule/passes.h"

namespace tenet {
namespace {

/// Bounds a kernel's size, and the cache that its rows take together.
constexpr int kMostFusedProducers = 8;

/// How many leading axes every read of `producer`'s buffer takes straight from the consumer's own.
size_t shared_axes(UOp producer, UOp consumer) {
  const UOp buffer = written_buffer(producer);
  const UOp own = stored_place(consumer);
  const Sizes sizes = buffer.sizes();
  const Sizes own_sizes = own[0].sizes();
  size_t count = std::ranges::mismatch(sizes, own_sizes).in1 - sizes.begin();
  for (const UOp access : find_all(consumer, Op::Index)) {
    if (access[0] != buffer) continue;
    const auto indices = access.sources().subspan(1);
    count = std::min<size_t>(count,
                             std::ranges::mismatch(indices, own.sources().subspan(1)).in1 - indices.begin());
  }
  return count;
}

Judged judge_rows(UOp producer, UOp consumer, const Target& target) {
  if (std::ranges::count(consumer.bound_ranges(), Role::Ordered, &UOp::role) > 0)
    return {false, "the consumer's loops must stay in order"};
  const UOp buffer = written_buffer(producer);
  const size_t shared = shared_axes(producer, consumer);
  if (shared == 0) return {false, "it is not used a row at a time"};
  // Rows are all that is left to share between cores, and a row must stay in cache until it is used.
  const int64_t rows = element_count(std::span(buffer.shape()).first(shared));
  if (rows < std::max(2, target.cores)) return {false, "there are too few rows for the cores"};
  if (byte_count(buffer) / rows > target.l2_bytes / 16) return {false, "a row is too large for the cache"};
  return {true, "each row is used while it is in cache"};
}

/// The consumer with the producer inside it.
UOp fused(UOp producer, UOp consumer, FreshIds& ids) {
  const UOp buffer = written_buffer(producer);
  const size_t shared = shared_axes(producer, consumer);
  const Sizes sizes = buffer.sizes();
  const TensorType row_type = TensorType::of_sizes(buffer.dtype(), {sizes.begin() + shared, sizes.end()});
  const int64_t row_size = element_count(row_type.shape);
  const UOp place = stored_place(producer);
  NodeMap same_row;
  for (size_t axis = 1; axis <= shared; ++axis) {
    if (place[axis].op() == Op::Range) same_row[place[axis]] = stored_place(consumer)[axis];
  }
  UOp row = substitute(stored_value(producer), same_row);
  if (row_size != 1) {
    const UOp local = ids.buffer(Space::Local, row_type);
    row = row.graph().make(Op::Stage,
                           {local, defining_nest(local, stored_indices(producer).subspan(shared), row)});
  }
  return transform(consumer, [&](UOp node, std::span<const UOp> sources) {
    if (node.op() != Op::Load || node[0][0] != buffer) return node.with_sources(sources);
    // Whatever its indices, a read of a one-element row is that element or is discarded by a pad.
    return row_size == 1 ? row : load(element(row, sources[0].sources().subspan(1 + shared)));
  });
}

}  // namespace

Relocations fuse_rows(Nests& program, FreshIds& ids, PassContext& context) {
  const NodeSet intermediates = intermediate_buffers(program);
  std::unordered_map<UOp, std::set<size_t>> readers;
  std::vector<int> producers_in(program.nests.size());
  // Contractions need their loops free for tiling.
  std::vector<bool> contracts(program.nests.size());

  for (size_t position = program.nests.size(); position-- > 0;) {
    const UOp nest = program.nests[position];
    const UOp buffer = written_buffer(nest);
    contracts[position] = static_cast<bool>(contraction_in(nest));
    size_t host = position;
    if (intermediates.contains(buffer) && !readers[buffer].empty()) {
      const size_t reader = *readers[buffer].begin();
      UOp& consumer = program.nests[reader];
      const bool is_shared = readers[buffer].size() > 1;
      const Judged judged =
          is_shared                                     ? Judged{false, "several kernels use it"}
          : contracts[position] || contracts[reader]    ? Judged{false, "a contraction is tiled by itself"}
          : producers_in[reader] == kMostFusedProducers ? Judged{false, "that kernel is full"}
                                                        : judge_rows(nest, consumer, context.target());
      if (decide_fusion(Fusion::Row, nest, is_shared ? UOp() : consumer, judged, context)) {
        consumer = fused(nest, consumer, ids);
        program.nests[position] = UOp();
        ++producers_in[reader];
        host = reader;
      }
    }
    for (const UOp source : buffers_read(nest)) readers[source].insert(host);
  }
  std::erase(program.nests, UOp());
  return {};
}

}  // namespace tenet
