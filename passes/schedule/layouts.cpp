// A contraction runs fastest with its vectors along an axis of its constant operand, which is packed at
// compile time: the output channels, for a convolution. Its result is laid out to suit, and the nests that
// read it follow, so a chain of convolutions runs channels-last without anything naming that layout.

#include <algorithm>

#include "ir/core/build.h"
#include "passes/accesses.h"
#include "passes/schedule/passes.h"

namespace tenet {
namespace {

template <class T>
std::vector<T> moved_last(std::vector<T> values, size_t position) {
  std::rotate(values.begin() + position, values.begin() + position + 1, values.end());
  return values;
}

/// Makes `range` the nest's innermost loop and its buffer's last axis, and adds that buffer to `layouts`.
UOp with_innermost(UOp nest, UOp range, Relocations& layouts, FreshIds& ids) {
  const UOps ranges(nest.bound_ranges().begin(), nest.bound_ranges().end());
  if (range == ranges.back()) return nest;
  const UOp buffer = written_buffer(nest);
  const std::span<const UOp> indices = stored_indices(nest);
  const size_t axis = std::ranges::find(indices, range) - indices.begin();
  layouts[buffer] = relocation_of(buffer, moved_last(all_axes(buffer), axis), ids);
  return loop(relocated(nest[0], layouts),
              moved_last(ranges, std::ranges::find(ranges, range) - ranges.begin()));
}

/// Null if no range is both suitable and long enough.
UOp best_vector_range(UOp nest, const NodePredicate& is_constant, PassContext& context) {
  const UOp fold = contraction_in(nest);
  const UOps streamed = fold ? streamed_accesses(fold) : UOps{};
  const int64_t lanes = context.target().vector_bytes / byte_size(DType::F32);
  UOps candidates(nest.bound_ranges().rbegin(), nest.bound_ranges().rend());
  std::erase_if(candidates, [&](UOp range) { return range.extent() < lanes; });

  for (const UOp range : candidates) {
    const auto packed = [&](UOp access) { return access.depends_on(range) == is_constant(access[0]); };
    if (fold && fold.depends_on(range) && std::ranges::all_of(streamed, packed)) return range;
  }
  const UOps loads = own_accesses(stored_value(nest));
  if (loads.empty()) return {};
  const UOp busiest = std::ranges::max(
      loads, {}, [&](UOp access) { return is_constant(access[0]) ? 0 : trip_count(access.free_ranges()); });
  const auto found =
      std::ranges::find_if(candidates, [&](UOp range) { return stride_of(busiest, range, context) == 1; });
  return found == candidates.end() ? UOp() : *found;
}

}  // namespace

Relocations choose_layouts(Nests& program, FreshIds& ids, PassContext& context) {
  const NodeSet intermediates = intermediate_buffers(program);
  NodeSet constants;
  const auto is_constant = [&](UOp buffer) { return buffer.op() == Op::Data || constants.contains(buffer); };
  Relocations layouts;
  for (UOp& nest : program.nests) {
    nest = relocated(nest, layouts);
    if (intermediates.contains(written_buffer(nest))) {
      if (const UOp range = best_vector_range(nest, is_constant, context))
        nest = with_innermost(nest, range, layouts, ids);
    }
    const auto varies = [&](UOp access) { return access != stored_place(nest) && !is_constant(access[0]); };
    if (std::ranges::none_of(own_accesses(nest), varies)) constants.insert(written_buffer(nest));
  }
  return layouts;
}

}  // namespace tenet
