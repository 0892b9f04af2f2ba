// Operators that move a tensor's elements.

#include <algorithm>

#include "front/onnx/operator.h"
#include "ir/named/inlining.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

UOp reshaped(const Call& call) {
  const UOp x = call[0];
  Sizes sizes = Call::present(call.sizes("shape", 1), "shape");
  for (int64_t axis = 0; axis < std::ssize(sizes) && !call.flag("allowzero"); ++axis) {
    Size& size = sizes[axis];
    if (size == 0) size = size_of(x, axis);
    if (!size.is_fixed() && size.least() <= 0 && (axis >= rank(x) || size != size_of(x, axis)))
      fail_for_want_of({SizeNeed::AtMost, 1, size},
                       "the size {} may be 0, which would stand for the input's own size", size);
  }
  return view(x, sizes);
}

UOp as_matrix(const Call& call) {
  const UOp x = call[0];
  int64_t axis = call.integer("axis", 1);
  if (axis != rank(x)) axis = resolve_axis(axis, rank(x));
  const Sizes sizes = x.sizes();
  return view(x, {product_of(std::span(sizes).first(axis)), product_of(std::span(sizes).subspan(axis))});
}

UOp squeezed(const Call& call) {
  if (const std::optional<Ints> axes = call.ints("axes", 1))
    return squeeze(call[0], distinct_axes(*axes, rank(call[0])));
  Sizes sizes = call[0].sizes();
  std::erase_if(sizes, [](const Size& size) { return is_at_most(size, 1) && is_at_most(1, size); });
  return view(call[0], sizes);
}

UOp transposed(const Call& call) {
  Ints reversed = all_axes(call[0]);
  std::ranges::reverse(reversed);
  return transpose(call[0], call.attribute<Ints>("perm").value_or(reversed));
}

/// A slice of one axis whose end is its start plus a number, and whose bounds keep it within the axis, has a
/// size that no value decides. Null for any other.
UOp moving_window(const Call& call) {
  const UOp start = call.optional(1);
  const UOp end = call.optional(2);
  if (!start || !end || end.op() != Op::Add || start.sizes() != Sizes{1} || end.sizes() != Sizes{1} ||
      !is_signed(start.dtype()) || (end[0] != start && end[1] != start) || call.known.is_constant(start))
    return {};
  const Ints axes = call.optional(3) ? call.ints(3) : Ints{0};
  const Facts& length = end[end[0] == start ? 1 : 0].facts();
  if (axes.size() != 1 || (call.optional(4) && call.ints(4) != Ints{1}) || !length.is_point() ||
      length.lo < 0 || start.facts().lo < 0 ||
      start.facts().hi + length.lo >
          std::min<Wide>(size_of(call[0], axes[0]).least(), max_value(end.dtype())))
    return {};
  const UOp places = iota(call.graph, DType::I64, static_cast<int64_t>(length.lo));
  return take(call[0], add(astype(start, DType::I64), places), axes[0]);
}

/// One axis, between the rank-0 i64 `start` and `end`.
UOp sliced_by_data(const Call& call, UOp x, int64_t axis, UOp start, UOp end, int64_t step) {
  if (step == 0) fail("a slice cannot have a step of 0");
  const Size size = size_of(x, axis);
  const auto clamped = [&](UOp bound, int64_t least) {
    const UOp greatest = size_as(call.graph, step < 0 ? size - 1 : size, DType::I64);
    return minimum(maximum(counted_from_front(bound, size), constant_like(bound, least)), greatest);
  };
  start = clamped(start, 0);
  end = clamped(end, step < 0 ? -1 : 0);
  step = std::clamp(step, -kMaxElements, kMaxElements);
  const UOp span = maximum(step < 0 ? start - end : end - start, constant_like(start, 0));
  const Size count = call.scope.size_from(floor_div(span + (std::abs(step) - 1), std::abs(step)),
                                          {ceil_quotient(size, std::abs(step)).greatest()});
  return take(x, iota(call.graph, DType::I64, count) * step + start, axis);
}

UOp sliced(const Call& call) {
  if (const UOp window = moving_window(call)) return window;
  UOp x = call[0];
  const bool is_computed =
      call.optional(1) && call.optional(2) && (call.is_computed(1) || call.is_computed(2));
  const auto bounds = [&](std::string_view name, size_t position) -> ShapeValues::Elements {
    if (is_computed) return call.known.known_sizes(call[position]);
    const Sizes given = Call::present(call.sizes(name, position), name);
    return {given.begin(), given.end()};
  };
  const ShapeValues::Elements starts = bounds("starts", 1);
  const ShapeValues::Elements ends = bounds("ends", 2);
  const Ints axes = resolve_axes(call.ints("axes", 3).value_or(axis_range(0, std::ssize(starts))), rank(x));
  const Ints steps = call.optional(4) ? call.ints(4) : Ints(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size()) {
    fail("starts, ends, axes and steps must have one length");
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    if (!starts[i] || !ends[i]) {
      const auto bound = [&](size_t position) {
        return astype(pick(flatten(call[position]), 0, static_cast<int64_t>(i)), DType::I64);
      };
      x = sliced_by_data(call, x, axes[i], bound(1), bound(2), steps[i]);
      continue;
    }
    // Unlike Python, ONNX begins a backward slice at element 0 when its start lies before that.
    const bool is_early = steps[i] < 0 && !is_at_most(size_of(x, axes[i]) * -1, *starts[i]);
    x = slice(x, axes[i], is_early ? 0 : *starts[i], *ends[i], steps[i]);
  }
  return x;
}

/// Before opset 6 it repeats one axis, and the count and the axis may be floats.
UOp tiled(const Call& call) {
  if (!call.optional(2)) return tile(call[0], call.sizes(1));
  if (call.opset >= 6) fail("it takes at most 2 input(s), not 3");
  const auto whole = [&](size_t position) {
    return call.count(astype(view(call[position], {}), DType::I64));
  };
  Sizes repeats(rank(call[0]), 1);
  repeats[resolve_axis(whole(2), rank(call[0]))] = whole(1);
  return tile(call[0], repeats);
}

/// A part that adds nothing to the axis need not fit the others. Exporters write one to stand for "none yet".
UOp concatenation(const Call& call) {
  const int64_t axis = call.opset < 4 ? call.integer("axis", 1) : call.required<int64_t>("axis");
  UOps parts = call.all();
  std::erase_if(parts, [&](UOp part) { return part.sizes() == Sizes{0} || size_of(part, axis) == 0; });
  for (const UOp part : call.all()) {
    if (part.dtype() != call[0].dtype())
      fail("cannot concatenate {} and {}", type_of(call[0]), type_of(part));
  }
  return concatenate(parts.empty() ? call.all() : parts, axis);
}

/// The attributes of a named op hold only numbers.
UOp split_part(UOp x, int64_t axis, const Size& start, const Size& size) {
  if (!start.is_fixed() || !size.is_fixed() || !size_of(x, axis).is_fixed())
    return narrow(x, axis, start, size);
  const Ints along = {resolve_axis(axis, rank(x))};
  if (start != 0) x = call_named("tail", {x}, {along, {start.constant()}});
  return size == size_of(x, axis) ? x : call_named("head", {x}, {along, {size.constant()}});
}

UOps split(const Call& call) {
  const int64_t axis = call.integer("axis", 0);
  const Size length = size_of(call[0], axis);
  const int64_t count = std::ssize(call.node.outputs);
  std::optional<Sizes> given = call.sizes("split", 1);
  if (given && given->empty()) given.reset();
  Sizes sizes = given ? *given : Sizes(count, ceil_quotient(length, count));
  if (!given && call.opset >= 18) sizes.back() = length - sizes.back() * (count - 1);

  UOps parts;
  Size start;
  for (const Size& size : sizes) {
    if (!is_at_most(0, size) || !is_at_most(size, length - start)) break;
    parts.push_back(split_part(call[0], axis, start, size));
    start = start + size;
  }
  if (start != length || parts.size() != sizes.size() || std::ssize(parts) != count ||
      call.integer("num_outputs", count) != count) {
    fail("cannot split an axis of size {} into {} outputs of sizes {}", length, count, to_string(sizes));
  }
  return parts;
}

/// Pads one axis with its own elements: the nearest, those mirrored about it, or those from the far end.
UOp pad_from_self(UOp x, int64_t axis, const Size& before, const Size& after, std::string_view mode) {
  if (before == 0 && after == 0) return x;
  const Size size = size_of(x, axis);
  if (size.least() == 0)
    fail_for_want_of({SizeNeed::AtMost, 1, size}, "cannot pad the empty axis {} from its own elements", axis);
  const auto number = [&](const Size& value) { return size_as(x.graph(), value, DType::I64); };
  UOp places = iota(x.graph(), DType::I64, before + size + after) + number(before * -1);
  if (mode == "wrap") {
    places = binary(Op::FloorMod, places, number(size));
  } else if (mode == "edge" || size == 1) {
    places = minimum(maximum(places, number(0)), number(size - 1));
  } else {
    // An axis of one element has the period 1.
    const UOp phase = binary(Op::FloorMod, places + number(size - 1), number(larger((size - 1) * 2, 1)));
    places = unary(Op::Abs, phase + number(size * -1 + 1));
  }
  return take(x, places, axis);
}

UOp padded(const Call& call) {
  UOp x = call[0];
  const Sizes pads = Call::present(call.sizes("pads", 1), "pads");
  const Ints axes = call.optional(3) ? resolve_axes(call.ints(3), rank(x)) : all_axes(x);
  const auto is_huge = [](const Size& width) {
    return width.least() < -kMaxElements || width.greatest() > kMaxElements;
  };
  if (pads.size() != 2 * axes.size() || std::ranges::any_of(pads, is_huge)) {
    fail("cannot pad {} axes by {}", axes.size(), to_string(pads));
  }
  const std::string mode = call.text("mode", "constant");
  Widths widths{Sizes(rank(x)), Sizes(rank(x))};
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = axes[i];
    const Size before = widths.before[axis] = larger(pads[i], 0);
    const Size after = widths.after[axis] = larger(pads[axes.size() + i], 0);
    // A negative width removes elements, and past the last of them it removes the other side's padding.
    const Size dropped = before - pads[i];
    const Size kept = size_of(x, axis) - dropped - (after - pads[axes.size() + i]);
    if (mode == "constant" && kept.greatest() < 0 && is_at_most(0, kept + before + after)) {
      widths.before[axis] = kept + before + after;
      widths.after[axis] = 0;
      x = narrow(x, axis, 0, 0);
    } else {
      x = narrow(x, axis, dropped, kept);
    }
    if (mode != "constant") x = pad_from_self(x, axis, before, after, mode);
  }
  if (mode != "constant") return x;
  if (!call.optional(2)) return pad_with(x, widths, scalar_like(x, call.real("value", 0)));
  const std::optional<Scalar> known = uniform_value(call[2]);
  return pad_with(x, widths, known ? call.graph.constant(*known) : view(call[2], {}));
}

UOp trilu(const Call& call) {
  const UOp x = call[0];
  const UOp rows = unsqueeze(iota(call.graph, DType::I64, size_of(x, -2)), {1});
  const UOp offsets = subtract(iota(call.graph, DType::I64, size_of(x, -1)), rows);
  const UOp diagonal = call.optional(1) ? view(call[1], {}) : constant_like(offsets, 0);
  const UOp kept =
      call.flag("upper", true) ? binary(Op::Le, diagonal, offsets) : binary(Op::Le, offsets, diagonal);
  return select(kept, x, scalar_like(x, 0));
}

int64_t block_side(const Call& call) {
  const auto side = call.required<int64_t>("blocksize");
  if (rank(call[0]) != 4 || side < 1 || side > INT32_MAX)
    fail("{} has no blocks of side {}", type_of(call[0]), side);
  return side;
}

UOp depth_to_space(const Call& call) {
  const UOp x = call[0];
  const int64_t side = block_side(call);
  const int64_t channels = dim(x, 1) / (side * side);
  const UOp blocks = call.text("mode", "DCR") == "CRD"
                         ? split_axis(x, 1, {channels, side, side})
                         : move_axis(split_axis(x, 1, {side, side, channels}), 3, 1);
  return view(transpose(blocks, {0, 1, 4, 2, 5, 3}),
              {size_of(x, 0), channels, size_of(x, 2) * side, size_of(x, 3) * side});
}

UOp space_to_depth(const Call& call) {
  const UOp x = call[0];
  const int64_t side = block_side(call);
  const Size rows = floor_quotient(size_of(x, 2), side);
  const Size columns = floor_quotient(size_of(x, 3), side);
  const UOp blocks = view(x, {size_of(x, 0), size_of(x, 1), rows, side, columns, side});
  const Ints order = call.text("mode", "DCR") == "CRD" ? Ints{0, 1, 3, 5, 2, 4} : Ints{0, 3, 5, 1, 2, 4};
  return view(transpose(blocks, order), {size_of(x, 0), size_of(x, 1) * side * side, rows, columns});
}

}  // namespace

constexpr OperatorTable kShapeOperators = {
    {"Reshape", 2, "allowzero shape<5", reshaped},
    {"Flatten", 1, "axis", as_matrix},
    {"Squeeze", 2, "axes", squeezed},
    {"Unsqueeze", 2, "axes",
     [](const Call& c) { return unsqueeze(c[0], Call::present(c.ints("axes", 1), "axes")); }},
    {"Transpose", 1, "perm", transposed},
    {"Expand", 2, "",
     [](const Call& c) { return broadcast_to_sizes(c[0], broadcast_sizes(c[0].sizes(), c.sizes(1))); }},
    {"Tile", 3, "", tiled},
    {"Slice", 5, "starts ends axes", sliced},
    {"Split", 2, "axis split num_outputs", split},
    {"Concat", kVariadic, "axis", concatenation},
    {"Pad", 4, "mode=constant|edge|reflect|wrap pads value", padded},
    {"Trilu", 2, "upper", trilu},
    {"DepthToSpace", 1, "blocksize mode=DCR|CRD", depth_to_space},
    {"SpaceToDepth", 1, "blocksize mode=DCR|CRD", space_to_depth},
};

}  // namespace tenet::onnx
