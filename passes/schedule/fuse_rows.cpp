#include <algorithm>
#include <set>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "passes/accesses.h"
#include "passes/fusion/registry.h"
#include "passes/schedule/passes.h"

namespace tenet {
namespace {

/// Bounds a kernel's size, and the cache that its rows take together.
constexpr int kMostFusedProducers = 8;
/// Kernels that were cut for their length stay apart.
constexpr size_t kMostFusedNodes = 1000;
/// One group of threads gets through this many steps in about the time that a launch takes.
constexpr double kBriefRow = 1 << 16;
/// Each has tiles of its own in shared memory.
constexpr size_t kMostContractionsInAGroup = 2;

double most_trips(UOp nest) {
  double most = trip_count(nest.bound_ranges());
  for (const UOp fold : find_all(nest, Op::Fold))
    most = std::max(most, trip_count(fold.free_ranges()) * trip_count(fold.bound_ranges()));
  return most;
}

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
  if (has_role(consumer.bound_ranges(), Role::Ordered))
    return {false, "the consumer's loops must stay in order"};
  const UOp buffer = written_buffer(producer);
  const size_t shared = shared_axes(producer, consumer);
  if (shared == 0) return {false, "it is not used a row at a time"};
  // Rows are all that is left to share between cores, and a row must stay in cache until it is used.
  const int64_t rows = element_count(std::span(buffer.shape()).first(shared));
  const bool is_brief = target.has_groups() && most_trips(producer) <= kBriefRow * static_cast<double>(rows);
  if (rows < (is_brief ? 2 : std::max(2, target.cores)))
    return {false, "there are too few rows for the cores"};
  if (byte_count(buffer) / rows > target.l2_bytes / 16) return {false, "a row is too large for the cache"};
  return {true, "each row is used while it is in cache"};
}

/// A contraction is tiled over a block of rows, and passes over its other operand once for each block.
Judged judge_contraction(UOp nest, UOp buffer, size_t shared, const Target& target) {
  if (target.has_groups() && !size_variables(nest).empty())
    return {false, "a contraction of symbolic size is tiled by itself"};
  // On a GPU the launch that it saves counts too, and the block's stages must all fit in shared memory.
  if (!target.has_groups() && byte_count(buffer) <= target.l2_bytes * target.cores)
    return {false, "it stays in cache as it is"};
  const int64_t row_bytes = byte_count(buffer) / element_count(std::span(buffer.shape()).first(shared));
  if (!fits_block_of_rows(row_bytes, target)) return {false, "a block of rows is too large for the cache"};
  const std::span<const UOp> outer = stored_indices(nest).first(shared);
  if (outer.back().op() != Op::Range || outer.back().extent() < 2 * kLeastBlockRows)
    return {false, "there are too few rows for a contraction's tiles"};
  double shared_bytes = 0;
  for (const UOp access : streamed_accesses(contraction_in(nest))) {
    const UOps inner =
        nodes_where(access.free_ranges(), [&](UOp range) { return std::ranges::count(outer, range) == 0; });
    if (!access.depends_on(outer.back())) shared_bytes += trip_count(inner) * byte_size(access.dtype());
  }
  if (shared_bytes == 0 || shared_bytes > static_cast<double>(target.l2_bytes))
    return {false, "the contraction's rows share no operand that stays in cache"};
  return {true, "each block of rows is used while it is in cache"};
}

size_t count_contractions(UOp nest) {
  return std::ranges::count_if(find_all(nest, Op::End),
                               [](UOp end) { return static_cast<bool>(contraction_in(end)); });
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

/// `is_first` says that the consumer has no producer inside it yet.
Judged judge(UOp producer, UOp consumer, bool is_first, const Target& target) {
  Judged judged = judge_rows(producer, consumer, target);
  if (!judged.pays) return judged;
  if (fold_of_product_in(producer) || fold_of_product_in(consumer))
    return {false, "a contraction would lose its tiles"};
  const size_t contractions = count_contractions(producer) + count_contractions(consumer);
  if (contractions == 0) return judged;
  const auto multiplies_it = [&](UOp stage) {
    const UOp fold = contraction_in(stage[1]);
    return fold && std::ranges::count(buffers_read(fold), written_buffer(producer)) > 0;
  };
  if (target.has_groups() && std::ranges::any_of(find_all(consumer, Op::Stage), multiplies_it))
    return {false, "a contraction would lose its tiles"};
  const size_t shared = shared_axes(producer, consumer);
  const UOps staging = staging_loops(consumer);
  if (!staging.empty() && staging.back() != stored_indices(consumer)[shared - 1])
    return {false, "its rows are not those of the contraction"};
  for (const UOp nest : {producer, is_first ? consumer : UOp()}) {
    if (judged.pays && nest && contraction_in(nest))
      judged = judge_contraction(nest, written_buffer(producer), shared, target);
  }
  if (!judged.pays) return judged;
  FreshIds ids(consumer);
  const UOp both = fused(producer, consumer, ids);
  if (count_contractions(both) != contractions) return {false, "a contraction would lose its tiles"};
  int64_t row_bytes = 0;
  for (const UOp stage : find_all(both, Op::Stage)) row_bytes += byte_count(stage);
  if (target.has_groups() &&
      (contractions > kMostContractionsInAGroup || row_bytes * kLeastBlockRows > target.shared_bytes / 2))
    return {false, "a block of rows would not fit in shared memory"};
  return judged;
}

}  // namespace

Relocations fuse_rows(Nests& program, FreshIds& ids, PassContext& context) {
  const NodeSet intermediates = intermediate_buffers(program);
  std::unordered_map<UOp, std::set<size_t>> readers;
  std::vector<int> producers_in(program.nests.size());

  for (size_t position = program.nests.size(); position-- > 0;) {
    const UOp nest = program.nests[position];
    const UOp buffer = written_buffer(nest);
    size_t host = position;
    if (intermediates.contains(buffer) && !readers[buffer].empty()) {
      const size_t reader = *readers[buffer].begin();
      UOp& consumer = program.nests[reader];
      const bool is_shared = readers[buffer].size() > 1;
      const Judged judged = is_shared ? Judged{false, "several kernels use it"}
                            : producers_in[reader] == kMostFusedProducers ||
                                    toposort(UOps{nest, consumer}).size() > kMostFusedNodes
                                ? Judged{false, "that kernel is full"}
                                : judge(nest, consumer, producers_in[reader] == 0, context.target());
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
