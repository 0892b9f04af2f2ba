#include "passes/codegen/clean_movement.h"

#include <algorithm>
#include <map>

#include "ir/core/build.h"
#include "ir/core/places.h"
#include "ir/core/traverse.h"
#include "ir/eval/arithmetic.h"
#include "passes/kernel.h"
#include "passes/schedule/index_maps.h"

namespace tenet {
namespace {

bool is_clean(UOp node) {
  if (node.op() == Op::Load || node.op() == Op::Store)
    return node[0].op() == Op::Index && node.shape().empty();
  if (node.op() == Op::Index && !is_buffer(node[0])) return false;
  return is_buffer(node) || (node.shape().empty() && !is_movement(node));
}

UOp gated(UOp load, UOp gate) { return load.with_sources(UOps{load[0], load[1] & gate}); }

/// Whether two lanes of a store to this place can be one element.
bool may_repeat(UOp place) {
  if (place.shape().empty()) return true;
  for (; place.op() != Op::Buffer; place = place[0]) {
    const auto is_shaped = [](UOp index) { return !index.shape().empty(); };
    if (place.op() == Op::Expand || std::ranges::any_of(place.sources().subspan(1), is_shaped)) return true;
  }
  return false;
}

/// Gives each node at one of its elements. Of a place, that is the Load of the element.
class Scalarizer {
 public:
  Scalarizer(UOp kernel, PassContext& context) : graph_(kernel.graph()), ids_(kernel), context_(context) {}

  UOp run(UOp kernel) { return values_.resolve(kernel, {}, std::bind_front(&Scalarizer::build, this)); }

 private:
  /// Null if it is not yet built.
  UOp get(UOp node, const UOps& indices) { return values_.known(node, operand_indices(node, indices)); }

  std::optional<UOps> get_all(std::span<const UOp> nodes, const UOps& indices) {
    UOps results;
    for (const UOp node : nodes) results.push_back(get(node, indices));
    return std::ranges::count(results, UOp()) == 0 ? std::optional(results) : std::nullopt;
  }

  /// The same ranges each time that an element is tried.
  UOps loops_for(const NodeElement& element, const Shape& shape, Role role) {
    const auto [entry, is_new] = loops_.try_emplace(element);
    for (const int64_t size : is_new ? shape : Shape()) entry->second.push_back(ids_.range(size, role));
    return entry->second;
  }

  UOp build(UOp node, const UOps& indices) {
    if (is_movement(node)) return moved(node, indices);
    switch (node.op()) {
      case Op::Buffer: return load(element(node, indices));
      case Op::Iota: return cast(indices[0], node.dtype());
      case Op::Index: return indexed(node, indices);
      case Op::Reduce: return reduced(node, indices);
      case Op::Store: return stored(node);
      default: break;
    }
    const std::optional<UOps> parts = get_all(node.sources(), indices);
    if (!parts) return {};
    const UOps& sources = *parts;
    if (node.op() == Op::Load) return gated(sources[0], sources[1]);
    if (node.op() == Op::Stage) {
      const UOp place = sources[0][0];
      const UOp stage = graph_.make(Op::Stage, {place[0], sources[1]});
      return gated(load(element(stage, place.sources().subspan(1))), sources[0][1]);
    }
    if (node.op() == Op::End && node[0].op() == Op::Store && sources[0].op() == Op::End)
      return loop(sources[0][0], concatenated(node.bound_ranges(), sources[0].bound_ranges()));
    return node.with_sources(sources);
  }

  UOp moved(UOp node, const UOps& indices) {
    const UOps from = source_indices(node, indices, context_);
    const UOp source = get(node[0], from);
    if (!source) return {};
    if (is_place(node)) return gated(source, inside_shape(graph_, indices, node.shape()));
    if (node.op() != Op::Pad) return source;
    return where(inside_shape(graph_, from, node[0].shape()), source, constant_like(node, 0));
  }

  UOp indexed(UOp node, const UOps& indices) {
    std::optional<UOps> own = get_all(node.sources().subspan(1), indices);
    if (!own) return {};
    for (UOp& index : *own) index = cast(index, DType::Index);
    const bool is_partial = own->size() < node[0].shape().size();
    const UOp source = get(node[0], is_partial ? concatenated(*own, indices) : *own);
    return source ? gated(source, inside_shape(graph_, indices, node.shape())) : UOp();
  }

  UOp reduced(UOp node, const UOps& indices) {
    const UOps ranges = loops_for({node, indices}, reduced_shape(node), Role::Serial);
    const UOp term = get(node[0], reduce_source_indices(node, indices, ranges));
    if (!term) return {};
    const ReduceKind kind = node.arg_as<ReduceArg>().kind;
    const DType type = total_type(node);
    return cast(fold(kind, graph_.constant(identity(kind, type)), UOps{cast(term, type)}, ranges),
                node.dtype());
  }

  UOp stored(UOp node) {
    const auto rank = [](UOp source) { return source.shape().size(); };
    const UOp widest = std::ranges::max(node.sources(), {}, rank);
    const UOps ranges =
        loops_for({node, {}}, widest.shape(), may_repeat(node[0]) ? Role::Ordered : Role::Serial);
    const std::optional<UOps> parts = get_all(node.sources(), ranges);
    if (!parts) return {};
    const UOp access = gated((*parts)[0], (*parts)[2]);
    const UOp store = node.with_sources(UOps{access[0], (*parts)[1], access[1]});
    return ranges.empty() ? store : loop(store, ranges);
  }

  Graph& graph_;
  FreshIds ids_;
  PassContext& context_;
  ElementValues values_;
  std::map<NodeElement, UOps> loops_;
};

}  // namespace

UOp clean_movement(UOp kernel, PassContext& context) {
  const UOps nodes = toposort(kernel);
  if (std::ranges::all_of(nodes, is_clean) || std::ranges::count(nodes, Op::Address, &UOp::op) > 0)
    return kernel;
  return context.checked("clean_movement", context.simplify(Scalarizer(kernel, context).run(kernel)),
                         Stage::Kernel);
}

}  // namespace tenet
