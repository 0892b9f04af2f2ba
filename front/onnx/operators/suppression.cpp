// NonMaxSuppression.

#include <cmath>

#include "front/onnx/operator.h"
#include "front/onnx/operators/selection.h"
#include "front/ops/reduction.h"
#include "front/ops/sorting.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

/// So many boxes are decided in each step.
constexpr int64_t kBoxesPerStep = 128;

/// Of some boxes for each image and class: the low and the high end on one axis, and then on the other.
using Corners = std::array<UOp, 4>;

Corners corners_of(UOp boxes, bool are_centred) {
  Corners corners;
  for (int64_t axis = 0; axis < 2; ++axis) {
    const UOp a = unsqueeze(pick(boxes, 2, axis), {1});
    const UOp b = unsqueeze(pick(boxes, 2, axis + 2), {1});
    corners[2 * axis] = are_centred ? a - times(b, 0.5) : minimum(a, b);
    corners[2 * axis + 1] = are_centred ? a + times(b, 0.5) : maximum(a, b);
  }
  return corners;
}

Corners picked(Corners corners, UOp positions) {
  for (UOp& all : corners)
    all = gather(broadcast_to_sizes(all, with_size(positions.sizes(), 2, size_of(all, 2))), positions, 2);
  return corners;
}

/// Intersection over union of each pair, as [image, class, row, column].
UOp overlaps(Corners rows, Corners columns) {
  for (UOp& row : rows) row = unsqueeze(row, {3});
  for (UOp& column : columns) column = unsqueeze(column, {2});
  const auto area = [](const Corners& box) { return (box[1] - box[0]) * (box[3] - box[2]); };
  const auto common = [&](size_t low) {
    const UOp length = minimum(rows[low + 1], columns[low + 1]) - maximum(rows[low], columns[low]);
    return maximum(length, scalar_like(length, 0));
  };
  const UOp shared = common(0) * common(2);
  return shared / (add(area(rows), area(columns)) - shared);
}

UOp scalar_input(const Call& call, size_t position, UOp otherwise) {
  return call.optional(position) ? view(call[position], {}) : otherwise;
}

UOp any_along(UOp mask, const Ints& axes) {
  return less_than(mask.graph().constant(DType::I32, 0), amax(cast(mask, DType::I32), axes));
}
UOp both(UOp a, UOp b) { return elementwise(Op::And, {a, b}); }

/// Steps while the first tensor is true: when the program runs if it may, and else now.
UOps iterated(const Call& call, UOps carried, const std::function<UOps(const UOps&)>& step) {
  const auto without_rows = [&](const UOps& values, const UOps& /*rows*/) { return step(values); };
  if (std::optional<UOps> results = call.scope.try_loop(Op::While, carried, {}, without_rows))
    return *std::move(results);
  while (call.known.fixed(carried[0]).at(0).bits() != 0) carried = step(carried);
  return carried;
}

/// Keeps a box unless it collides with a better one that is kept. It takes the boxes a block at a time, best
/// first, and holds each only against its own block and those that were kept before.
class Suppression {
 public:
  explicit Suppression(const Call& call)
      : call_(call),
        threshold_(scalar_input(call, 3, scalar_like(call[0], 0))),
        wanted_(astype(scalar_input(call, 2, call.graph.constant(DType::I64, 0)), DType::I64)) {
    const UOp scores = call[1];
    const UOp lowest = scalar_like(scores, -INFINITY);
    const UOp is_candidate = less_than(scalar_input(call, 4, lowest), scores);
    available_ = count_along(is_candidate, {2});
    // Only the candidates are sorted.
    const UOp candidates = compacted(is_candidate, largest_of(available_, size_of(scores, 2)));
    const UOp keys = select(is_filled(candidates, available_), gather(scores, candidates, 2), lowest);
    order_ = gather(candidates, argsort(keys, 2, true), 2);
    corners_ = picked(corners_of(call[0], call.flag("center_point_box")), order_);
  }

  /// A row of image, class and box for each box that is kept.
  UOp selected() const {
    Size room = size_of(order_, 2);
    if (call_.known.is_constant(wanted_))
      room = smaller(room, std::clamp(call_.count(wanted_), int64_t{0}, room.greatest()));
    const Scalar zero = Scalar::from_int(DType::I64, 0);
    const UOps initial = {call_.graph.boolean(true), call_.graph.constant(zero),
                          full(call_.graph, with_size(order_.sizes(), 2, room), zero),
                          full(call_.graph, available_.sizes(), zero)};
    const UOps last = iterated(call_, initial, std::bind_front(&Suppression::next_block, this));
    const UOp positions = positions_of(call_, is_filled(last[2], last[3]));
    UOps columns = coordinates_in(last[2].sizes(), positions);
    columns.back() = take(flatten(gather(order_, last[2], 2)), positions, 0);
    return stack(columns, 1);
  }

 private:
  Size largest_of(UOp counts, const Size& most) const {
    const UOp largest = maximum(amax(counts, {0, 1}), constant_like(counts, 0));
    return smaller(call_.scope.size_from(largest, {most.greatest()}), most);
  }

  static UOp is_filled(UOp lists, UOp counts) {
    return less_than(places_along(lists, 2), unsqueeze(counts, {2}));
  }

  UOp collide(const Corners& rows, const Corners& columns) const {
    return less_than(threshold_, overlaps(rows, columns));
  }

  /// It carries whether to go on, where the block starts in the order, the places of the kept boxes, and
  /// their numbers.
  UOps next_block(const UOps& carried) const {
    const UOp start = carried[1];
    const UOp kept = carried[2];
    const UOp counts = carried[3];
    const UOp places = broadcast_to_sizes(iota(call_.graph, DType::I64, kBoxesPerStep) + start,
                                          with_size(order_.sizes(), 2, kBoxesPerStep));
    const Corners block = picked(corners_, places);
    const UOp earlier = narrow(kept, 2, 0, largest_of(counts, size_of(kept, 2)));
    const UOp is_beaten = any_along(
        both(collide(picked(corners_, earlier), block), unsqueeze(is_filled(earlier, counts), {3})), {2});
    const UOp stays =
        survivors(block, both(less_than(places, unsqueeze(available_, {2})), unary(Op::Not, is_beaten)));

    // What would land beyond the list is not wanted.
    const UOp slots = add(cumsum(cast(stays, DType::I64), 2) + -1, unsqueeze(counts, {2}));
    const UOp nowhere = constant_like(slots, size_of(kept, 2).greatest());
    const UOp totals = minimum(counts + count_along(stays, {2}), maximum(wanted_, constant_like(wanted_, 0)));
    const UOp next = start + kBoxesPerStep;
    return {any_along(both(less_than(totals, wanted_), less_than(next, available_)), {0, 1}), next,
            scatter(kept, select(stays, slots, nowhere), places, 2), totals};
  }

  /// Which of the `candidates` of a block stay. Each round settles at least one more.
  UOp survivors(const Corners& block, UOp candidates) const {
    const UOp collides = collide(block, block);
    const UOp beats = both(collides, less_than(places_along(collides, 2), places_along(collides, 3)));
    return iterated(call_, {call_.graph.boolean(true), candidates}, [&](const UOps& carried) {
      const UOp stays = candidates & unary(Op::Not, any_along(both(beats, unsqueeze(carried[1], {3})), {2}));
      return UOps{any_along(binary(Op::Ne, stays, carried[1]), {0, 1, 2}), stays};
    })[1];
  }

  const Call& call_;
  UOp threshold_;
  UOp wanted_;
  UOp available_;    ///< how many candidates each image and class has
  UOp order_;        ///< those candidates, the best first
  Corners corners_;  ///< in that order
};

UOp suppress_non_maxima(const Call& call) {
  const UOp scores = call[1];
  if (rank(scores) != 3 || rank(call[0]) != 3)
    fail("the boxes {} do not suit the scores {}", type_of(call[0]), type_of(scores));
  const Sizes wanted = {size_of(scores, 0), size_of(scores, 2), 4};
  for (int64_t axis = 0; axis < 3; ++axis) {
    if (size_of(call[0], axis) != wanted[axis])
      fail_for_want_of({SizeNeed::Equal, size_of(call[0], axis), wanted[axis]},
                       "the boxes {} do not suit the scores {}", type_of(call[0]), type_of(scores));
  }
  return Suppression(call).selected();
}

}  // namespace

constexpr OperatorTable kSuppressionOperators = {
    {"NonMaxSuppression", 5, "center_point_box", suppress_non_maxima},
};

}  // namespace tenet::onnx
