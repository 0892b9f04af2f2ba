#include <algorithm>
#include <set>

#include "ir/build.h"
#include "ir/traverse.h"
#include "passes/accesses.h"
#include "passes/schedule/passes.h"

namespace tenet {
namespace {

/// Bounds a kernel's size, and the cache that its rows take together.
constexpr int kMostFusedProducers = 8;

/// How many leading axes every read of `producer`'s buffer takes straight from the consumer's own.
size_t shared_axes(UOp producer, UOp consumer) {
  const UOp buffer = written_buffer(producer);
  const UOp own = stored_place(consumer);
  const Shape& shape = buffer.shape();
  size_t count = std::ranges::mismatch(shape, own[0].shape()).in1 - shape.begin();
  for (const UOp access : find_all(consumer, Op::Index)) {
    if (access[0] != buffer) continue;
    const auto indices = access.sources().subspan(1);
    count = std::min<size_t>(count,
                             std::ranges::mismatch(indices, own.sources().subspan(1)).in1 - indices.begin());
  }
  return count;
}

/// The consumer with the producer inside it, or null if that would not pay.
UOp try_fuse(UOp producer, UOp consumer, FreshIds& ids, const Target& target) {
  const auto is_ordered = [](UOp range) { return range.role() == Role::Ordered; };
  if (std::ranges::any_of(consumer.bound_ranges(), is_ordered)) return {};
  const UOp buffer = written_buffer(producer);
  const size_t shared = shared_axes(producer, consumer);
  const Shape row_shape(buffer.shape().begin() + shared, buffer.shape().end());
  const int64_t row_size = element_count(row_shape);
  const int64_t rows = element_count(std::span(buffer.shape()).first(shared));
  // Rows are all that is left to share between cores, and a row must stay in cache until it is used.
  if (rows < std::max(2, target.cores) || row_size * byte_size(buffer.dtype()) > target.l2_bytes / 16)
    return {};

  const UOp place = stored_place(producer);
  NodeMap same_row;
  for (size_t axis = 1; axis <= shared; ++axis) {
    if (place[axis].op() == Op::Range) same_row[place[axis]] = stored_place(consumer)[axis];
  }
  UOp row = substitute(stored_value(producer), same_row);
  if (row_size != 1) {
    const UOp local = ids.buffer(Space::Local, {buffer.dtype(), row_shape});
    const auto indices = place.sources().subspan(1 + shared);
    row = row.graph().make(Op::Stage,
                           {local, loop(store(element(local, indices), row), ranges_among(indices))});
  }
  return transform(consumer, [&](UOp node, std::span<const UOp> sources) {
    if (node.op() != Op::Load || node[0][0] != buffer) return node.with_sources(sources);
    // Whatever its indices, a read of a one-element row is that element or is discarded by a pad.
    return row_size == 1 ? row : load(element(row, sources[0].sources().subspan(1 + shared)));
  });
}

}  // namespace

void fuse_rows(Nests& program, FreshIds& ids, PassContext& context) {
  const NodeSet intermediates = intermediate_buffers(program);
  std::unordered_map<UOp, std::set<size_t>> readers;
  // Contractions get no room, since they need their loops free for tiling.
  std::vector<int> room(program.nests.size());

  for (size_t position = program.nests.size(); position-- > 0;) {
    const UOp nest = program.nests[position];
    const UOp buffer = written_buffer(nest);
    const bool empty = element_count(buffer.shape()) == 0;
    room[position] = empty || contraction_in(nest) ? 0 : kMostFusedProducers;
    size_t host = position;
    if (room[position] > 0 && intermediates.contains(buffer) && readers[buffer].size() == 1) {
      const size_t reader = *readers[buffer].begin();
      if (const UOp fused =
              room[reader] > 0 ? try_fuse(nest, program.nests[reader], ids, context.target()) : UOp()) {
        program.nests[reader] = fused;
        program.nests[position] = UOp();
        --room[reader];
        host = reader;
      }
    }
    for (const UOp access : own_accesses(nest)) {
      if (access != stored_place(nest)) readers[access[0]].insert(host);
    }
  }
  std::erase(program.nests, UOp());
}

}  // namespace tenet
