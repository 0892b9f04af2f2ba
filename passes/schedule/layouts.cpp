// A contraction runs fastest with its vectors along an axis of its constant operand, which is packed at
// compile time: the output channels, for a convolution. Its result is laid out to suit, and the nests that
// read it follow, so a chain of convolutions runs channels-last without anything naming that layout.

#include <algorithm>

#include "ir/build.h"
#include "ir/traverse.h"
#include "passes/accesses.h"
#include "passes/schedule/passes.h"

namespace tenet {
namespace {

/// A new buffer, in which one axis of the old has moved to the end.
struct Layout {
  UOp buffer;
  size_t axis;
};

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
    nest = with_layouts(nest);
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

  Relocations relocations() const {
    Relocations all;
    for (const auto& [old, layout] : layouts_) {
      Ints axes;
      while (axes.size() < old.shape().size()) axes.push_back(std::ssize(axes));
      all[old] = {layout.buffer, moved_last(axes, layout.axis)};
    }
    return all;
  }

 private:
  bool is_constant(UOp buffer) const { return buffer.op() == Op::Data || constants_.contains(buffer); }

  UOp with_layouts(UOp nest) const {
    return transform(nest, [&](UOp node, std::span<const UOp> sources) {
      const auto found = node.op() == Op::Index ? layouts_.find(node[0]) : layouts_.end();
      if (found == layouts_.end()) return node.with_sources(sources);
      return element(found->second.buffer,
                     moved_last(UOps(sources.begin() + 1, sources.end()), found->second.axis));
    });
  }

  UOp with_innermost(UOp nest, UOp range) {
    const UOps ranges(nest.bound_ranges().begin(), nest.bound_ranges().end());
    if (range == ranges.back()) return nest;
    const UOp buffer = written_buffer(nest);
    const std::span<const UOp> indices = stored_place(nest).sources().subspan(1);
    const size_t axis = std::ranges::find(indices, range) - indices.begin();
    layouts_[buffer] = {ids_.buffer(Space::Global, {buffer.dtype(), moved_last(buffer.shape(), axis)}), axis};
    return loop(with_layouts(nest[0]), moved_last(ranges, std::ranges::find(ranges, range) - ranges.begin()));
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
  std::unordered_map<UOp, Layout> layouts_;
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
