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

class LayoutChooser {
 public:
  LayoutChooser(const Nests& program, FreshIds& ids, PassContext& context)
      : intermediates_(intermediate_buffers(program)), ids_(ids), context_(context) {}

  UOp place(UOp nest) {
    nest = relocated(nest, layouts_);
    const UOp buffer = written_buffer(nest);
    if (const UOp range = intermediates_.contains(buffer) ? best_vector_range(nest) : UOp()) {
      nest = with_innermost(nest, range);
    }
    const auto reads_constant = [&](UOp access) {
      return access == stored_place(nest) || is_constant(access[0]);
    };
    if (std::ranges::all_of(own_accesses(nest), reads_constant)) constants_.insert(written_buffer(nest));
    return nest;
  }

  const Relocations& relocations() const { return layouts_; }

 private:
  bool is_constant(UOp buffer) const { return buffer.op() == Op::Data || constants_.contains(buffer); }

  UOp with_innermost(UOp nest, UOp range) {
    const UOps ranges(nest.bound_ranges().begin(), nest.bound_ranges().end());
    if (range == ranges.back()) return nest;
    const UOp buffer = written_buffer(nest);
    const std::span<const UOp> indices = stored_indices(nest);
    const size_t axis = std::ranges::find(indices, range) - indices.begin();
    layouts_[buffer] = relocation_of(buffer, moved_last(all_axes(buffer), axis), ids_);
    return loop(relocated(nest[0], layouts_),
                moved_last(ranges, std::ranges::find(ranges, range) - ranges.begin()));
  }

  /// Null if no range is both suitable and long enough.
  UOp best_vector_range(UOp nest) {
    const UOp fold = contraction_in(nest);
    const UOps streamed = fold ? streamed_accesses(fold) : UOps{};
    const int64_t lanes = context_.target().vector_bytes / byte_size(DType::F32);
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
        std::ranges::find_if(candidates, [&](UOp range) { return stride_of(busiest, range, context_) == 1; });
    return found == candidates.end() ? UOp() : *found;
  }

  NodeSet intermediates_;
  NodeSet constants_;
  Relocations layouts_;
  FreshIds& ids_;
  PassContext& context_;
};

}  // namespace

Relocations choose_layouts(Nests& program, FreshIds& ids, PassContext& context) {
  LayoutChooser chooser(program, ids, context);
  for (UOp& nest : program.nests) nest = chooser.place(nest);
  return chooser.relocations();
}

}  // namespace tenet
