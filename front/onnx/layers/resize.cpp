// Resizing, one axis at a time. Which elements each result draws on, and their weights, are tables.
// They are worked out in f64: during the import if the axis is fixed, and else by each run.

#include <algorithm>
#include <cmath>

#include "front/onnx/operator.h"
#include "front/ops/reduction.h"
#include "ir/eval/evaluator.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

constexpr int64_t kLongestAxis = 1 << 24;

struct Axis {
  int64_t index;
  Size from;
  Size to;
  std::optional<double> scale;  ///< unless it is `to / from`, and that varies
  double start = 0;             ///< of the region, as a fraction of the axis
  double end = 1;
  /// The new length before it is rounded, if that is fixed.
  double exact = 0;

  bool is_fixed() const { return from.is_fixed() && to.is_fixed(); }
  /// A table as a constant, if it can be one.
  UOp settled(UOp table) const {
    return is_fixed() ? constant(table.graph(), evaluate_tensor(table)) : table;
  }
  double fixed_scale() const {
    if (!scale) fail_unfixed(from + to, "it needs a fixed scale");
    return *scale;
  }
};

/// Before opset 11 there is one rule, and no attribute.
std::string transformation(const Call& call) {
  return call.text("coordinate_transformation_mode", call.opset < 11 ? "asymmetric" : "half_pixel");
}

/// Where in the input each element of the result lies.
UOp sources_of(Graph& graph, const std::string& mode, const Axis& axis) {
  const UOp place = cast(iota(graph, DType::I64, axis.to), DType::F64);
  const auto number = [&](double value) { return scalar_like(place, value); };
  const UOp from = size_as(graph, axis.from, DType::F64);
  const UOp to = size_as(graph, axis.to, DType::F64);
  const UOp scale = axis.scale ? number(*axis.scale) : to / from;
  const UOp last = plus(from, -1);
  const UOp steps = plus(to, -1);
  const auto if_single = [&](UOp only, UOp sources) {
    return select(equal(steps, number(0)), only, sources);
  };
  if (mode == "asymmetric") return place / scale;
  if (mode == "tf_half_pixel_for_nn") return plus(place, 0.5) / scale;
  if (mode == "align_corners") return if_single(number(0), place * last / steps);
  if (mode == "tf_crop_and_resize") {
    return if_single(times(last, axis.start + axis.end) / number(2),
                     times(last, axis.start) + times(place, axis.end - axis.start) * last / steps);
  }
  UOp centres = plus(place, 0.5) / scale;
  if (mode == "half_pixel_symmetric") {
    const UOp exact = axis.is_fixed() ? number(axis.exact) : axis.scale ? scale * from : to;
    centres = (number(1) - to / exact) * from / number(2) + centres;
  }
  return mode == "pytorch_half_pixel" ? if_single(number(0), plus(centres, -0.5)) : plus(centres, -0.5);
}

UOp nearest_to(const Call& call, const Axis& axis, UOp sources) {
  sources = cast(cast(sources, DType::F32), DType::F64);  // a scale's own rounding must not break a tie
  const std::string_view usual = call.opset >= 11         ? "round_prefer_floor"
                                 : axis.fixed_scale() < 1 ? "ceil"
                                                          : "floor";
  const std::string mode = call.text("nearest_mode", usual);
  if (mode == "round_prefer_floor") return unary(Op::Ceil, plus(sources, -0.5));
  if (mode == "round_prefer_ceil") return unary(Op::Floor, plus(sources, 0.5));
  return unary(mode == "floor" ? Op::Floor : Op::Ceil, sources);
}

UOp cubic_weights(UOp distance, double a) {
  const UOp inner = plus(plus(times(distance, a + 2), -(a + 3)) * distance * distance, 1);
  const UOp outer = times(plus(plus(plus(distance, -5) * distance, 8) * distance, -4), a);
  return select(less_than(scalar_like(distance, 1), distance),
                select(less_than(distance, scalar_like(distance, 2)), outer, scalar_like(distance, 0)),
                inner);
}

UOp clamped_to(const Axis& axis, UOp places) {
  return minimum(maximum(places, scalar_like(places, 0)), size_as(places.graph(), axis.from - 1, DType::F64));
}

UOp interpolated(const Call& call, UOp x, const Axis& axis, UOp sources) {
  const bool is_cubic = call.text("mode", "") == "cubic";
  // Antialiasing stretches the filter over all the elements that one result replaces.
  const double squeezing = call.flag("antialias") ? std::min(axis.fixed_scale(), 1.0) : 1;
  const auto radius = static_cast<int64_t>(std::ceil((is_cubic ? 2 : 1) / squeezing));
  const UOp zero = scalar_like(sources, 0);
  const UOp taps = cast(iota(call.graph, DType::I64, 2 * radius) + (1 - radius), DType::F64);
  sources = unsqueeze(sources, {1});
  const UOp places = add(unary(Op::Floor, sources), taps);
  const UOp distance = times(unary(Op::Abs, subtract(places, sources)), squeezing);
  const UOp positions = clamped_to(axis, places);
  UOp weights = is_cubic ? cubic_weights(distance, call.real("cubic_coeff_a", -0.75))
                         : maximum(scalar_like(distance, 1) - distance, zero);
  if (call.flag("exclude_outside")) weights = select(equal(positions, places), weights, zero);
  const UOp totals = sum(weights, {1}, true);
  weights = astype(select(equal(totals, zero), zero, divide(weights, totals)), x.dtype());
  const UOp terms = multiply(take(x, axis.settled(flatten(cast(positions, DType::I64))), axis.index),
                             along_axis(axis.settled(flatten(weights)), axis.index, rank(x)));
  return sum(split_axis(terms, axis.index, {axis.to, 2 * radius}), {axis.index + 1});
}

/// An axis that is given its own length is left alone, and with symbolic sizes only a run can tell.
UOp unless_same_length(const Axis& axis, UOp x, UOp resized) {
  if (compare_equal(axis.from, axis.to) == false) return resized;
  const UOp longer = pad(x, widths_on_axis(x, axis.index, 0, larger(axis.to - axis.from, 0)));
  const UOp growth = size_as(x.graph(), axis.to - axis.from, DType::I64);
  return select(equal(growth, constant_like(growth, 0)), narrow(longer, axis.index, 0, axis.to), resized);
}

/// The numerator and the least denominator of a fraction that rounds to the scale, if there is a simple one.
std::optional<std::pair<int64_t, int64_t>> simple_fraction(double scale) {
  constexpr int64_t kGreatestDenominator = 1 << 12;
  for (int64_t denominator = 1; denominator <= kGreatestDenominator && scale <= kLongestAxis; ++denominator) {
    const double numerator = std::round(scale * static_cast<double>(denominator));
    if (static_cast<float>(numerator / static_cast<double>(denominator)) == static_cast<float>(scale))
      return std::pair(static_cast<int64_t>(numerator), denominator);
  }
  return std::nullopt;
}

/// A symbolic length times a scale, rounded down. ONNX makes the product in f32, so a fraction stands for the
/// scale only over lengths at which it has been tried.
Size scaled_length(const Size& length, double scale) {
  const auto fraction = simple_fraction(scale);
  const std::string problem = fmt::format("it must round {} times {}", scale, length);
  if (!fraction) fail_unfixed(length, problem);
  const auto [numerator, denominator] = *fraction;
  for (int64_t n = length.least(); n <= length.greatest(); ++n) {
    const auto rounded = static_cast<int64_t>(static_cast<float>(scale * static_cast<double>(n)));
    if (n <= kLongestAxis && rounded == n * numerator / denominator) continue;
    if (n == length.least()) fail_unfixed(length, problem);
    fail_for_want_of({SizeNeed::Ordered, length, n - 1}, "{}", problem);
  }
  return floor_quotient(length * numerator, denominator);
}

/// The axes that change, from the scales or from the sizes.
std::vector<Axis> axes_of(const Call& call) {
  const UOp x = call[0];
  const auto is_given = [&](size_t position) {
    return call.optional(position) && product_of(call[position].sizes()) != 0;
  };
  const Ints indices = resolve_axes(call.attribute<Ints>("axes").value_or(all_axes(x)), rank(x));
  const size_t scales_at = call.opset < 11 ? 1 : 2;
  std::vector<double> scales = is_given(scales_at) ? call.reals(scales_at) : std::vector<double>();
  if (const auto old = call.attribute<std::vector<float>>("scales")) scales.assign(old->begin(), old->end());
  const Sizes sizes = is_given(3) ? call.sizes(3) : Sizes();
  const bool crops = transformation(call) == "tf_crop_and_resize";
  const std::vector<double> region = crops ? call.reals(1) : std::vector<double>();
  if (scales.size() + sizes.size() != indices.size() || (!scales.empty() && !sizes.empty()) ||
      (crops && region.size() != 2 * indices.size()))
    fail("it needs scales or sizes, and any region, for {} axes", indices.size());
  const std::string policy = call.text("keep_aspect_ratio_policy", "stretch");
  const bool keeps_aspect = !sizes.empty() && policy != "stretch";

  std::vector<Axis> axes;
  for (size_t i = 0; i < indices.size(); ++i) {
    Axis axis{
        .index = indices[i], .start = crops ? region[i] : 0, .end = crops ? region[indices.size() + i] : 1};
    const bool stays = sizes.empty() ? scales[i] == 1 : sizes[i] == size_of(x, axis.index) && !keeps_aspect;
    if (stays && axis.start == 0 && axis.end == 1) continue;
    axis.from = size_of(x, axis.index);
    if (!sizes.empty()) axis.to = sizes[i];
    if (keeps_aspect && !axis.is_fixed()) fail_unfixed(axis.from + axis.to, "it needs a fixed aspect ratio");
    const auto length = static_cast<double>(axis.from.constant());
    axis.exact = sizes.empty() ? scales[i] * length : static_cast<double>(axis.to.constant());
    if (sizes.empty() || axis.is_fixed()) axis.scale = sizes.empty() ? scales[i] : axis.exact / length;
    const Size shortest = sizes.empty() || axis.from.least() < 1 ? axis.from : axis.to;
    if (shortest.least() < 1 || !(axis.scale.value_or(1) > 0) || !std::isfinite(axis.start - axis.end)) {
      fail_for_want_of(
          {SizeNeed::AtMost, 1, shortest}, "cannot resize axis {} of {} by {}", axis.index, type_of(x),
          axis.scale ? fmt::to_string(*axis.scale) : fmt::format("({}) / ({})", axis.to, axis.from));
    }
    axes.push_back(axis);
  }
  const auto by_scale =
      keeps_aspect ? std::ranges::minmax(axes, {}, &Axis::scale) : std::ranges::minmax_result<Axis>();
  Shape shape = x.shape();
  for (Axis& axis : axes) {
    if (keeps_aspect) {
      axis.scale = policy == "not_larger" ? by_scale.min.scale : by_scale.max.scale;
      axis.exact = axis.fixed_scale() * static_cast<double>(axis.from.constant());
    }
    if (sizes.empty() && !axis.from.is_fixed()) axis.to = scaled_length(axis.from, axis.fixed_scale());
    if ((axis.is_fixed() && axis.exact > kLongestAxis) ||
        std::max(axis.from.greatest(), axis.to.greatest()) > kLongestAxis)
      fail("it takes axes of at most {} elements", kLongestAxis);
    // A scale is an f32, so 10 * 0.7 must be rounded as one to give 7.
    if (axis.is_fixed())
      axis.to = static_cast<int64_t>(keeps_aspect ? std::round(axis.exact) : static_cast<float>(axis.exact));
    shape[axis.index] = axis.to.greatest();
  }
  element_count(shape);  // refuses too large a result before its tables are made
  return axes;
}

/// The weights are constants, so a gradient by the region or the scales would wrongly be 0. Multiplying by a
/// 1 that is made from their bits makes differentiation refuse it instead.
UOp tied_to_parameters(const Call& call, UOp x) {
  for (size_t position = 1; position <= 2; ++position) {
    const UOp given = call.optional(position);
    if (!given || !is_float(given.dtype()) || call.known.is_constant(given)) continue;
    const UOp bits = call.graph.make(Op::Bitcast, {astype(given, DType::F32)}, DType::I32);
    x = x * astype(sum(bits, all_axes(bits)) * 0 + 1, x.dtype());
  }
  return x;
}

UOp resize(const Call& call) {
  const bool is_nearest = call.text("mode", "nearest") == "nearest";
  const std::string mode = transformation(call);
  UOp x = is_nearest ? call[0] : widen_to_float(call[0]);
  UOp is_outside = call.graph.boolean(false);
  for (const Axis& axis : axes_of(call)) {
    const UOp sources = sources_of(call.graph, mode, axis);
    const UOp original = x;
    if (axis.to == 0) {
      x = narrow(x, axis.index, 0, 0);
    } else if (is_nearest) {
      x = take(x, axis.settled(cast(clamped_to(axis, nearest_to(call, axis, sources)), DType::I64)),
               axis.index);
    } else {
      x = interpolated(call, x, axis, sources);
    }
    if (!axis.scale && axis.start == 0 && axis.end == 1) x = unless_same_length(axis, original, x);
    if (mode != "tf_crop_and_resize") continue;
    const UOp is_beyond = axis.settled(binary(Op::Ne, sources, clamped_to(axis, sources)));
    is_outside = elementwise(Op::Or, {is_outside, along_axis(is_beyond, axis.index, rank(x))});
  }
  if (!is_nearest) x = tied_to_parameters(call, x);
  if (!is_outside.is_const()) x = select(is_outside, scalar_like(x, call.real("extrapolation_value", 0)), x);
  return astype(is_nearest || is_float(call[0].dtype()) ? x : unary(Op::Round, x), call[0].dtype());
}

}  // namespace

constexpr OperatorTable kResizeOperators = {
    {"Resize", 4,
     "antialias axes cubic_coeff_a exclude_outside extrapolation_value mode=nearest|linear|cubic "
     "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|"
     "asymmetric|tf_crop_and_resize|tf_half_pixel_for_nn "
     "keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
     "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil",
     resize},
    {"Upsample", 2, "mode=nearest|linear scales<9", resize},
};

}  // namespace tenet::onnx
