#include "verify/validate/tensors/same_tensor.h"

#include "ir/core/build.h"
#include "ir/core/typing.h"
#include "verify/validate/tensors/renaming.h"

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

class TensorPair {
 public:
  TensorPair(ElementComparer& comparer, UOp before, UOp after)
      : comparer_(comparer),
        before_(before),
        after_(after),
        shared_(nearest_shared(before, after, is_plain_leaf)),
        renaming_(comparer.graph()),
        elements_(
            comparer.elements([this](UOp tensor, const UOps& indices) { return cut(tensor, indices); })),
        indices_(elements_.any_indices(before.shape())),
        live_(elements_.is_live(indices_, before.sizes())) {}

  Ruling compare() {
    const UOp first = beneath_views(before_, Op::Put);
    const UOp second = beneath_views(after_, Op::Put);
    if (first && second && first != second && !shared_.contains(first) && !shared_.contains(second) &&
        first[1].sizes() == second[1].sizes() && element_count(first[1].shape()) != 0)
      return compare_puts(first, second);
    const UOp left = elements_.at(before_, indices_);
    return comparer_.same(left, elements_.at(after_, indices_), live_);
  }

 private:
  UOp cut(UOp tensor, const UOps& indices) {
    if (tensor.op() == Op::Data) {
      const std::optional<Scalar> value = uniform_value(tensor.arg_as<Array>());
      if (value) return comparer_.graph().constant(*value);
    }
    return is_buffer(tensor) || shared_.contains(tensor) ? renaming_.load_from(tensor, indices) : UOp();
  }

  /// Which element of its Put a side's element is.
  UOps place_in(UOp side, UOp put) {
    UOps place;
    Elements views = comparer_.elements([&](UOp tensor, const UOps& indices) {
      if (tensor == put) place = indices;
      return tensor == put ? comparer_.graph().constant(put.dtype(), 0) : UOp();
    });
    views.at(side, indices_);
    return place;
  }

  /// An element is the last update that reaches it, or else the base's. So it is enough that the bases agree,
  /// and that any one update has the same value on both sides and reaches the same elements.
  Ruling compare_puts(UOp first, UOp second) {
    const UOps update = elements_.any_indices(first[1].shape());
    const UOp both_live = live_ & elements_.is_live(update, first[1].sizes());
    const auto parts_of = [&](UOp side, UOp put) {
      const UOps place = place_in(side, put);
      const Elements::Update written = elements_.update(put, update);
      UOp hits = written.lands;
      for (size_t axis = 0; axis < place.size(); ++axis)
        hits = hits & binary(Op::Eq, written.place[axis], place[axis]);
      return UOps{elements_.at(put[0], place), written.value, hits};
    };
    const UOps left = parts_of(before_, first);
    const UOps right = parts_of(after_, second);
    Ruling ruling = comparer_.same(left[0], right[0], live_).about("the base");
    if (ruling.is_proved()) ruling = comparer_.same(left[1], right[1], both_live).about("an update's value");
    if (ruling.is_proved()) ruling = comparer_.same(left[2], right[2], both_live).about("an update's place");
    return ruling;
  }

  ElementComparer& comparer_;
  UOp before_;
  UOp after_;
  std::unordered_set<UOp> shared_;
  Renaming renaming_;
  Elements elements_;
  UOps indices_;
  UOp live_;
};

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

Ruling same_tensor(ElementComparer& comparer, UOp before, UOp after) {
  if (type_of(before) != type_of(after))
    return Ruling::refuted(fmt::format("it turns {} into {}", type_of(before), type_of(after)));
  if (before == after || element_count(before.shape()) == 0) return {};
  return TensorPair(comparer, before, after).compare();
}

}  // namespace tenet
