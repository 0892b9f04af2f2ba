// Resizing, one axis at a time. Which elements each result draws on, and their weights, are constants.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "front/onnx/operator.h"
#include "front/ops/reduction.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

constexpr int64_t kLongestAxis = 1 << 24;

struct Axis {
  int64_t index;
  int64_t from;
  int64_t to;
  double scale;
  double start = 0;  ///< of the region, as a fraction of the axis
  double end = 1;
  /// The new length before it is rounded.
  double exact = 0;
};

/// Before opset 11 there is one rule, and no attribute.
std::string transformation(const Call& call) {
  return call.text("coordinate_transformation_mode", call.opset < 11 ? "asymmetric" : "half_pixel");
}

/// Where in the input an element of the result lies.
double source_of(const std::string& mode, const Axis& axis, int64_t element) {
  const auto place = static_cast<double>(element);
  const auto last = static_cast<double>(axis.from - 1);
  const auto steps = static_cast<double>(axis.to - 1);
  if (mode == "asymmetric") return place / axis.scale;
  if (mode == "tf_half_pixel_for_nn") return (place + 0.5) / axis.scale;
  if (mode == "align_corners") return axis.to == 1 ? 0 : place * last / steps;
  if (mode == "tf_crop_and_resize") {
    if (axis.to == 1) return (axis.start + axis.end) * last / 2;
    return axis.start * last + place * (axis.end - axis.start) * last / steps;
  }
  if (mode == "pytorch_half_pixel" && axis.to == 1) return 0;
  const double lost = mode == "half_pixel_symmetric" ? 1 - static_cast<double>(axis.to) / axis.exact : 0;
  return lost * (last + 1) / 2 + (place + 0.5) / axis.scale - 0.5;
}

double nearest_to(const Call& call, const Axis& axis, double source) {
  source = static_cast<float>(source);  // a scale's own rounding must not break a tie
  const std::string_view old = axis.scale < 1 ? "ceil" : "floor";
  const std::string mode = call.text("nearest_mode", call.opset < 11 ? old : "round_prefer_floor");
  if (mode == "round_prefer_floor") return std::ceil(source - 0.5);
  if (mode == "round_prefer_ceil") return std::floor(source + 0.5);
  return mode == "floor" ? std::floor(source) : std::ceil(source);
}

double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

int64_t clamped_to(const Axis& axis, double place) {
  return static_cast<int64_t>(std::clamp(place, 0.0, static_cast<double>(axis.from - 1)));
}

UOp interpolated(const Call& call, UOp x, const Axis& axis, const std::vector<double>& sources) {
  const bool is_cubic = call.text("mode", "") == "cubic";
  const double a = call.real("cubic_coeff_a", -0.75);
  const bool excludes = call.flag("exclude_outside");
  // Antialiasing stretches the filter over all the elements that one result replaces.
  const double squeezing = call.flag("antialias") ? std::min(axis.scale, 1.0) : 1;
  const auto radius = static_cast<int64_t>(std::ceil((is_cubic ? 2 : 1) / squeezing));
  Ints positions;
  std::vector<double> weights;
  for (const double source : sources) {
    for (int64_t tap = 1 - radius; tap <= radius; ++tap) {
      const double place = std::floor(source) + static_cast<double>(tap);
      const double distance = std::abs(place - source) * squeezing;
      positions.push_back(clamped_to(axis, place));
      const bool is_excluded = excludes && static_cast<double>(positions.back()) != place;
      weights.push_back(is_excluded ? 0 : is_cubic ? cubic_weight(distance, a) : std::max(1 - distance, 0.0));
    }
    const std::span own = std::span(weights).last(2 * radius);
    const double total = std::accumulate(own.begin(), own.end(), 0.0);
    for (double& weight : own) weight = total == 0 ? 0 : weight / total;
  }
  const UOp terms = multiply(take(x, int_vector(call.graph, positions), axis.index),
                             along_axis(real_vector(call.graph, x.dtype(), weights), axis.index, rank(x)));
  return sum(split_axis(terms, axis.index, {axis.to, 2 * radius}), {axis.index + 1});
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
    if (!sizes.empty() && !sizes[i].is_fixed())
      fail_symbolic("it needs a fixed size for each axis that it changes");
    axis.from = dim(x, axis.index);
    axis.exact =
        sizes.empty() ? scales[i] * static_cast<double>(axis.from) : static_cast<double>(sizes[i].constant());
    axis.scale = sizes.empty() ? scales[i] : axis.exact / static_cast<double>(axis.from);
    if (axis.from == 0 || !(axis.scale > 0) || !std::isfinite(axis.start - axis.end))
      fail("cannot resize axis {} of {} by {}", axis.index, type_of(x), axis.scale);
    axes.push_back(axis);
  }
  const auto by_scale =
      keeps_aspect ? std::ranges::minmax(axes, {}, &Axis::scale) : std::ranges::minmax_result<Axis>();
  Shape shape = x.shape();
  for (Axis& axis : axes) {
    if (keeps_aspect) {
      axis.scale = policy == "not_larger" ? by_scale.min.scale : by_scale.max.scale;
      axis.exact = axis.scale * static_cast<double>(axis.from);
    }
    if (axis.exact > kLongestAxis || axis.from > kLongestAxis)
      fail("it takes axes of at most {} elements", kLongestAxis);
    // A scale is an f32, so 10 * 0.7 must be rounded as one to give 7.
    axis.to = static_cast<int64_t>(keeps_aspect ? std::round(axis.exact) : static_cast<float>(axis.exact));
    shape[axis.index] = axis.to;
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
    std::vector<double> sources;
    Ints nearest;
    for (int64_t element = 0; element < axis.to; ++element) {
      sources.push_back(source_of(mode, axis, element));
      if (is_nearest) nearest.push_back(clamped_to(axis, nearest_to(call, axis, sources.back())));
    }
    if (axis.to == 0) {
      x = narrow(x, axis.index, 0, 0);
    } else {
      x = is_nearest ? take(x, int_vector(call.graph, nearest), axis.index)
                     : interpolated(call, x, axis, sources);
    }
    if (mode != "tf_crop_and_resize") continue;
    for (double& source : sources) source = source < 0 || source > static_cast<double>(axis.from - 1) ? 1 : 0;
    is_outside = elementwise(
        Op::Or, {is_outside, along_axis(real_vector(call.graph, DType::Bool, sources), axis.index, rank(x))});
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
