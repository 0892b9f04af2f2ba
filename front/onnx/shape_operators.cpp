// Operators that make tensors, or move and pick their elements.

#include <algorithm>
#include <cmath>

#include "front/onnx/operator.h"
#include "front/ops/elementwise.h"
#include "front/ops/indexing.h"
#include "front/ops/movement.h"
#include "ir/arithmetic.h"

namespace tenet::onnx {
namespace {

using namespace ops;

UOp constant_node(const Call& call) {
  Graph& graph = call.graph;
  if (call.node.attributes.size() != 1) fail("it needs exactly one value");
  if (const auto value = call.attribute<int64_t>("value_int")) return graph.constant(DType::I64, *value);
  if (const auto values = call.attribute<Ints>("value_ints")) return int_vector(graph, *values);
  if (const auto value = call.attribute<float>("value_float")) {
    return graph.constant(Scalar::from_double(DType::F32, *value));
  }
  if (const auto values = call.attribute<std::vector<float>>("value_floats")) {
    Array array(DType::F32, {std::ssize(*values)});
    for (int64_t i = 0; i < array.size(); ++i) array.set(i, Scalar::from_double(DType::F32, (*values)[i]));
    return constant(graph, array);
  }
  return constant(graph, call.required<Array>("value"));
}

UOp constant_of_shape(const Call& call) {
  const Array value = call.attribute<Array>("value").value_or(Array(DType::F32, {1}));
  if (value.size() != 1) fail("`value` must be one value, not {}", type_of(value));
  return full(call.graph, call.ints(0), value.at(0));
}

UOp range(const Call& call) {
  const Scalar start = call.scalar(0);
  const Scalar limit = call.scalar(1);
  const Scalar delta = call.scalar(2);
  const DType type = start.dtype();
  if (limit.dtype() != type || delta.dtype() != type) fail("its three inputs must have one type");
  const double count = is_float(type)
                           ? std::ceil((limit.as_double() - start.as_double()) / delta.as_double())
                           : static_cast<double>(-floor_div(start.as_int() - limit.as_int(), delta.as_int()));
  if (delta.bits() == 0 || std::isnan(count) || count > kMaxElements) {
    fail("there is no range from {} to {} in steps of {}", start, limit, delta);
  }
  const UOp step = widen(call.graph.constant(delta));
  const UOp steps = arange(call.graph, step.dtype(), static_cast<int64_t>(std::max(count, 0.0)));
  return astype(widen(call.graph.constant(start)) + steps * step, type);
}

UOp shape_of(const Call& call) {
  const Shape& shape = call[0].shape();
  const int64_t axes = std::ssize(shape);
  const auto clamped = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + axes : axis, 0, axes);
  };
  const int64_t start = clamped(call.integer("start", 0));
  const int64_t end = std::max(start, clamped(call.integer("end", axes)));
  return int_vector(call.graph, Ints(shape.begin() + start, shape.begin() + end));
}

UOp reshaped(const Call& call) {
  Shape shape = call.ints(1);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && !call.flag("allowzero")) shape[axis] = dim(call[0], axis);
  }
  return view(call[0], shape);
}

UOp flatten(const Call& call) {
  const UOp x = call[0];
  int64_t axis = call.integer("axis", 1);
  if (axis != rank(x)) axis = resolve_axis(axis, rank(x));
  const std::span sizes(x.shape());
  return view(x, {element_count(sizes.first(axis)), element_count(sizes.subspan(axis))});
}

UOp squeezed(const Call& call) {
  if (const std::optional<Ints> axes = call.ints("axes", 1)) return squeeze(call[0], *axes);
  Shape shape = call[0].shape();
  std::erase(shape, 1);
  return view(call[0], shape);
}

UOp transposed(const Call& call) {
  Ints reversed = axis_range(0, rank(call[0]));
  std::ranges::reverse(reversed);
  return transpose(call[0], call.attribute<Ints>("perm").value_or(reversed));
}

UOp sliced(const Call& call) {
  UOp x = call[0];
  const Ints starts = Call::present(call.ints("starts", 1), "starts");
  const Ints ends = Call::present(call.ints("ends", 2), "ends");
  const Ints axes = resolve_axes(call.ints("axes", 3).value_or(axis_range(0, std::ssize(starts))), rank(x));
  const Ints steps = call.optional(4) ? call.ints(4) : Ints(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size()) {
    fail("starts, ends, axes and steps must have one length");
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    // Unlike Python, ONNX begins a backward slice at element 0 when its start lies before that.
    x = slice(x, axes[i], std::max(starts[i], -dim(x, axes[i])), ends[i], steps[i]);
  }
  return x;
}

UOps split(const Call& call) {
  const int64_t axis = call.integer("axis", 0);
  const int64_t length = dim(call[0], axis);
  const int64_t count = std::ssize(call.node.outputs);
  Ints even(count, ceil_div(length, count));
  if (call.opset >= 18) even.back() = length - even.back() * (count - 1);
  const Ints sizes = call.ints("split", 1).value_or(even);

  UOps parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    if (size < 0 || size > length - start) break;
    parts.push_back(narrow(call[0], axis, start, size));
    start += size;
  }
  if (start != length || parts.size() != sizes.size() || std::ssize(parts) != count ||
      call.integer("num_outputs", count) != count) {
    fail("cannot split an axis of size {} into {} outputs of sizes {}", length, count, to_string(sizes));
  }
  return parts;
}

/// Pads one axis with its own elements: the nearest, those mirrored about it, or those from the far end.
UOp pad_from_self(UOp x, int64_t axis, int64_t before, int64_t after, std::string_view mode) {
  if (before == 0 && after == 0) return x;
  const int64_t size = dim(x, axis);
  if (size == 0) fail("cannot pad the empty axis {} from its own elements", axis);
  UOp places = arange(x.graph(), DType::I64, before + size + after) + -before;
  if (mode == "wrap") {
    places = floor_mod(places, size);
  } else if (mode == "edge" || size == 1) {
    places = minimum(maximum(places, constant_like(places, 0)), constant_like(places, size - 1));
  } else {
    places = unary(Op::Abs, floor_mod(places + (size - 1), 2 * (size - 1)) + (1 - size));
  }
  return take(x, places, axis);
}

UOp padded(const Call& call) {
  UOp x = call[0];
  const Ints pads = Call::present(call.ints("pads", 1), "pads");
  const Ints axes = call.optional(3) ? resolve_axes(call.ints(3), rank(x)) : axis_range(0, rank(x));
  const auto is_huge = [](int64_t width) { return width < -kMaxElements || width > kMaxElements; };
  if (pads.size() != 2 * axes.size() || std::ranges::any_of(pads, is_huge)) {
    fail("cannot pad {} axes by {}", axes.size(), to_string(pads));
  }
  const std::string mode = call.text("mode", "constant");
  PadArg widths{Ints(rank(x), 0), Ints(rank(x), 0)};
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = axes[i];
    const int64_t before = widths.before[axis] = std::max<int64_t>(pads[i], 0);
    const int64_t after = widths.after[axis] = std::max<int64_t>(pads[axes.size() + i], 0);
    // A negative width removes elements.
    const int64_t dropped = before - pads[i];
    x = narrow(x, axis, dropped, dim(x, axis) - dropped - (after - pads[axes.size() + i]));
    if (mode != "constant") x = pad_from_self(x, axis, before, after, mode);
  }
  if (mode != "constant") return x;
  if (!call.optional(2)) return pad(x, widths, scalar_like(x, call.real("value", 0)));
  const std::optional<Scalar> known = uniform_value(call[2]);
  return pad(x, widths, known ? call.graph.constant(*known) : view(call[2], {}));
}

UOp trilu(const Call& call) {
  const UOp x = call[0];
  const UOp rows = unsqueeze(arange(call.graph, DType::I64, dim(x, -2)), {1});
  const UOp offsets = subtract(arange(call.graph, DType::I64, dim(x, -1)), rows);
  const UOp diagonal = call.optional(1) ? view(call[1], {}) : constant_like(offsets, 0);
  const UOp kept =
      call.flag("upper", true) ? binary(Op::Le, diagonal, offsets) : binary(Op::Le, offsets, diagonal);
  return select(kept, x, scalar_like(x, 0));
}

UOp scatter_elements(const Call& call) { return scatter(call[0], call[1], call[2], call.integer("axis", 0)); }

constexpr Operator kOperators[] = {
    {"Constant", 0, "value value_int value_ints value_float value_floats", constant_node},
    {"ConstantOfShape", 1, "value", constant_of_shape},
    {"Range", 3, "stash_type=1", range},
    {"Shape", 1, "start end", shape_of},
    {"Size", 1, "", [](const Call& c) { return c.graph.constant(DType::I64, element_count(c[0].shape())); }},

    {"Reshape", 2, "allowzero", reshaped},
    {"Flatten", 1, "axis", flatten},
    {"Squeeze", 2, "axes", squeezed},
    {"Unsqueeze", 2, "axes",
     [](const Call& c) { return unsqueeze(c[0], Call::present(c.ints("axes", 1), "axes")); }},
    {"Transpose", 1, "perm", transposed},
    {"Expand", 2, "",
     [](const Call& c) { return broadcast_to(c[0], broadcast_shapes(c[0].shape(), c.ints(1))); }},
    {"Tile", 2, "", [](const Call& c) { return tile(c[0], c.ints(1)); }},
    {"Slice", 5, "starts ends axes", sliced},
    {"Split", 2, "axis split num_outputs", split},
    {"Concat", kVariadic, "axis",
     [](const Call& c) { return concatenate(c.all(), c.required<int64_t>("axis")); }},
    {"Pad", 4, "mode=constant|edge|reflect|wrap pads value", padded},
    {"Trilu", 2, "upper", trilu},

    {"Gather", 2, "axis", [](const Call& c) { return take(c[0], c[1], c.integer("axis", 0)); }},
    {"GatherElements", 2, "axis", [](const Call& c) { return gather(c[0], c[1], c.integer("axis", 0)); }},
    {"Scatter", 3, "axis", scatter_elements},
    {"ScatterElements", 3, "axis reduction=none", scatter_elements},
};

}  // namespace

std::span<const Operator> shape_operators() { return kOperators; }

}  // namespace tenet::onnx
