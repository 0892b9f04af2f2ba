#include "verify/validate/tensors/same_tensor.h"

#include <algorithm>
#include <utility>

#include "ir/core/build.h"
#include "ir/core/typing.h"
#include "verify/validate/tensors/elements.h"

namespace tenet {
namespace {

/// Whether it is a view of an iota, a constant or a Var. The solver does better with its definition than with
/// an unknown.
bool is_plain_leaf(UOp tensor) {
  return beneath_views(tensor, Op::Iota) || beneath_views(tensor, Op::Const) ||
         beneath_views(tensor, Op::Var);
}

std::optional<Scalar> uniform_value(const Array& array) {
  for (int64_t position = 1; position < array.size(); ++position) {
    if (array.at(position) != array.at(0)) return std::nullopt;
  }
  return array.size() == 0 ? std::nullopt : std::optional(array.at(0));
}

/// Of two sides that are each a view of a Put. An element is the last update that reaches it, or else the
/// base's. So it is enough that the bases agree, and that any one update has the same value on both sides and
/// reaches the same elements.
Ruling same_puts(ElementComparer& comparer, Elements& elements, UOp before, UOp after) {
  const UOps indices = elements.any_indices(before.shape());
  const UOp live = elements.is_live(indices, before.sizes());
  const UOp positions = beneath_views(before, Op::Put)[1];
  const UOps update = elements.any_indices(positions.shape());
  const UOp both_live = live & elements.is_live(update, positions.sizes());
  const auto parts_of = [&](UOp side) {
    UOps place = indices;
    for (; side.op() != Op::Put; side = side[0]) place = elements.source_indices(side, place);
    const Elements::Update written = elements.update(side, update);
    UOp hits = written.lands;
    for (size_t axis = 0; axis < place.size(); ++axis)
      hits = hits & binary(Op::Eq, written.place[axis], place[axis]);
    return UOps{elements.at(side[0], place), written.value, hits};
  };
  const UOps left = parts_of(before);
  const UOps right = parts_of(after);
  Ruling ruling = comparer.same(left[0], right[0], live).about("the base");
  if (ruling.is_proved()) ruling = comparer.same(left[1], right[1], both_live).about("an update's value");
  if (ruling.is_proved()) ruling = comparer.same(left[2], right[2], both_live).about("an update's place");
  return ruling;
}

Ruling same_above(const std::unordered_set<UOp>& shared, ElementComparer& comparer, UOp before, UOp after) {
  Elements elements(comparer, [&](UOp tensor) {
    const auto value = tensor.op() == Op::Data ? uniform_value(tensor.arg_as<Array>()) : std::nullopt;
    // A rule that looks into a named op has it inlined first. To any other it is just a tensor.
    const bool is_opaque = shared.contains(tensor) || tensor.op() == Op::Named;
    return value ? comparer.graph().constant(*value) : is_opaque ? tensor : UOp();
  });
  const UOp first = beneath_views(before, Op::Put);
  const UOp second = beneath_views(after, Op::Put);
  if (first && second && first != second && !shared.contains(first) && !shared.contains(second) &&
      first[1].sizes() == second[1].sizes() && element_count(first[1].shape()) != 0)
    return same_puts(comparer, elements, before, after);
  const UOps indices = elements.any_indices(before.shape());
  const UOp live = elements.is_live(indices, before.sizes());
  const UOp left = elements.at(before, indices);
  return comparer.same(left, elements.at(after, indices), live);
}

}  // namespace

std::unordered_set<UOp> nearest_shared(UOp a, UOp b, const NodePredicate& is_transparent) {
  // Users are younger than their sources, so by a node's turn both sides have had their chance to reach it.
  constexpr unsigned kBoth = 3;
  std::map<UOp, unsigned> sides{{a, 1}};
  sides[b] |= 2;
  std::unordered_set<UOp> shared;
  while (!sides.empty()) {
    const auto [node, side] = *sides.rbegin();
    sides.erase(node);
    if (side == kBoth && !is_transparent(node)) {
      shared.insert(node);
    } else {
      for (const UOp source : node.sources()) sides[source] |= side;
    }
  }
  return shared;
}

Ruling compare_at_cuts(UOp a, UOp b, int height, const NodePredicate& is_transparent,
                       const CutComparison& compare) {
  const std::unordered_set<UOp> nearest = nearest_shared(a, b, is_transparent);
  Ruling ruling = compare(nearest);
  if (ruling.is_proved()) return ruling;
  std::unordered_set<UOp> opened;
  for (UOps level = {a, b}; height > 0 && !level.empty(); --height) {
    for (const UOp node : std::exchange(level, {})) {
      if (!node.sources().empty() && opened.insert(node).second)
        std::ranges::copy(node.sources(), std::back_inserter(level));
    }
  }
  const std::unordered_set<UOp> lower =
      nearest_shared(a, b, [&](UOp node) { return opened.contains(node) || is_transparent(node); });
  return lower == nearest ? ruling : compare(lower);
}

Ruling same_tensor(ElementComparer& comparer, UOp before, UOp after, int height) {
  if (type_of(before) != type_of(after))
    return Ruling::refuted(fmt::format("it turns {} into {}", type_of(before), type_of(after)));
  if (before == after || element_count(before.shape()) == 0) return {};
  return compare_at_cuts(before, after, height, is_plain_leaf, [&](const std::unordered_set<UOp>& cut) {
    return same_above(cut, comparer, before, after);
  });
}

}  // namespace tenet
