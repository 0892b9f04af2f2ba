// Operators that read an image at coordinates which a tensor holds.

#include <algorithm>
#include <cmath>

#include "front/onnx/layers/window.h"
#include "front/onnx/operator.h"
#include "front/ops/neural.h"
#include "front/ops/reduction.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

constexpr int64_t kMostSamplesInABin = 1024;

/// The elements that each point draws on along one axis. Both have the shape [batch, points, taps].
struct Taps {
  UOp positions;  ///< i64. One outside the axis reads 0.
  UOp weights;
};

/// `count` neighbours of each of the float coordinates [batch, points], each weighted by its distance.
Taps neighbours(UOp coordinates, int64_t count, UOp (*weight)(UOp)) {
  const UOp at = unsqueeze(coordinates, {-1});
  const UOp offsets = iota(at.graph(), at.dtype(), count) + (1 - count / 2);
  const UOp whole = unary(Op::Floor, at);
  const UOp ahead = subtract(offsets, at - whole);
  // `abs` would give the nearest tap no slope at a whole coordinate.
  return {cast(add(whole, offsets), DType::I64), weight(select(less(offsets, 1), -ahead, ahead))};
}

/// Keys' cubic convolution.
UOp keys_weight(UOp distance) {
  constexpr double kA = -0.75;
  const UOp near = plus(times(distance, kA + 2), -(kA + 3)) * distance * distance + 1;
  const UOp far = times(((distance + -5) * distance + 8) * distance + -4, kA);
  return select(less(distance, 1), near, far);
}

Taps nearest_taps(UOp coordinates) {
  const UOp at = unsqueeze(coordinates, {-1});
  return {cast(unary(Op::Round, at), DType::I64), broadcast_to_sizes(scalar_like(at, 1), at.sizes())};
}

Taps linear_taps(UOp coordinates) {
  return neighbours(coordinates, 2, [](UOp distance) { return -distance + 1; });
}

/// For `x` of [batch, channels, axes...] and the taps of each of those axes: the weighted elements of each
/// point, as [batch, channels, points, combinations of taps]. Their sum is the interpolated value.
UOp weighted_samples(UOp x, std::span<const Taps> taps) {
  const int64_t count = std::ssize(taps);
  UOp flat = x.graph().constant(DType::I64, 0);
  UOp is_inside = x.graph().boolean(true);
  UOp weights = scalar_like(x, 1);
  Size elements = 1;
  Size combinations = 1;
  for (int64_t i = 0; i < count; ++i) {
    // Each axis's taps lie along an axis of their own, so that they broadcast to all combinations.
    Sizes parts(count, 1);
    parts[i] = size_of(taps[i].positions, 2);
    const UOp positions = split_axis(taps[i].positions, 2, parts);
    const int64_t size = dim(x, 2 + i);
    flat = add(flat * size, positions);
    is_inside = elementwise(Op::And, {is_inside, within(positions, size)});
    weights = multiply(weights, split_axis(taps[i].weights, 2, parts));
    elements = elements * size;
    combinations = combinations * parts[i];
  }
  const Size batch = size_of(x, 0);
  const Size channels = size_of(x, 1);
  const Size points = size_of(flat, 1);
  const UOp list = view(select(is_inside, flat, constant_like(flat, elements.constant())),
                        {batch, 1, points * combinations});
  const UOp values = gather(view(x, {batch, channels, elements}),
                            broadcast_to_sizes(list, {batch, channels, points * combinations}), 2);
  return multiply(split_axis(values, 2, {points, combinations}),
                  view(weights, {batch, 1, points, combinations}));
}

UOp clamped_to(UOp x, int64_t size) { return clamp(x, 0, static_cast<double>(size - 1)); }

/// Mirrors positions into an axis, about its first and last elements or about their outer edges.
UOp reflected(UOp positions, int64_t size, bool about_elements) {
  const int64_t period = std::max<int64_t>(about_elements ? 2 * size - 2 : 2 * size, 1);
  const UOp phase = floor_mod(positions, period);
  return select(less(phase, size), phase, -phase + (about_elements ? period : period - 1));
}

UOp grid_sample(const Call& call) {
  const UOp x = widen_to_float(call[0]);
  const int64_t count = std::ssize(spatial_axes(x));
  Sizes sizes = call[1].sizes();
  if (rank(call[1]) != rank(x) || sizes.back() != count || sizes[0] != size_of(x, 0))
    fail("the grid {} does not suit {}", type_of(call[1]), type_of(x));
  sizes.pop_back();
  const UOp grid =
      view(astype(call[1], x.dtype()), {sizes[0], product_of(std::span(sizes).subspan(1)), count});
  const std::string mode = call.text("mode", "linear");
  const std::string padding = call.text("padding_mode", "zeros");
  const bool aligns = call.flag("align_corners");

  std::vector<Taps> taps;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t size = dim(x, 2 + i);
    const UOp doubled = pick(grid, -1, count - 1 - i) + 1;
    UOp at = aligns ? times(doubled, 0.5) * (size - 1) : times(doubled * size + -1, 0.5);
    // Farther out, every tap reads the border.
    if (padding == "border") at = clamp(at, -2, static_cast<double>(size + 1));
    Taps& own = taps.emplace_back(mode == "nearest"         ? nearest_taps(at)
                                  : mode.ends_with("cubic") ? neighbours(at, 4, keys_weight)
                                                            : linear_taps(at));
    if (padding == "border") own.positions = clamped_to(own.positions, size);
    if (padding == "reflection") own.positions = reflected(own.positions, size, aligns);
  }
  sizes.insert(sizes.begin() + 1, size_of(x, 1));
  return astype(view(sum(weighted_samples(x, taps), {3}), sizes), call[0].dtype());
}

UOp affine_grid(const Call& call) {
  const UOp theta = widen(call[0]);
  const Sizes image = call.sizes(1);
  const int64_t count = std::ssize(image) - 2;
  if (count < 2 || count > 3 || !is_float(theta.dtype()) ||
      theta.sizes() != Sizes{image[0], count, count + 1})
    fail("the matrices {} do not suit an image of {} axes", type_of(call[0]), image.size());
  const auto coefficients = [&](int64_t index) {
    return unsqueeze(pick(theta, -1, index), axis_range(1, 1 + count));
  };
  UOp grid = coefficients(count);
  for (int64_t i = 0; i < count; ++i) {
    const UOp size = size_as(call.graph, image[2 + i], theta.dtype());
    const UOp span = call.flag("align_corners") ? maximum(size + -1, scalar_like(size, 1)) : size;
    const UOp places = divide(subtract(iota(call.graph, theta.dtype(), image[2 + i]) * 2 + 1, size), span);
    grid = add(grid, multiply(along_axis(places, 1 + i, count + 2), coefficients(count - 1 - i)));
  }
  return astype(grid, call[0].dtype());
}

/// The samples of each region along one axis, as [regions, bins, samples in a bin].
struct Samples {
  UOp coordinates;
  UOp is_used;
  UOp count;  ///< in each bin of each region
};

Samples samples_along(const Call& call, int64_t first_column, int64_t bins) {
  const std::string_view usual = call.opset < 16 ? "output_half_pixel" : "half_pixel";
  const bool is_shifted = call.text("coordinate_transformation_mode", usual) == "half_pixel";
  const auto edge = [&](int64_t index) {
    const UOp scaled =
        times(unsqueeze(pick(widen(call[1]), -1, index), {1, 2}), call.real("spatial_scale", 1));
    return is_shifted ? plus(scaled, -0.5) : scaled;
  };
  const UOp start = edge(first_column);
  const UOp length = edge(first_column + 2) - start;
  const UOp bin =
      (is_shifted ? length : maximum(length, scalar_like(length, 1))) / constant_like(length, bins);
  const int64_t ratio = call.integer("sampling_ratio", 0);
  const UOp count =
      ratio > 0 ? broadcast_to_sizes(constant_like(bin, ratio), bin.sizes()) : unary(Op::Ceil, bin);
  const int64_t most =
      ratio > 0 ? ratio : std::max<int64_t>(call.count(cast(amax(count, {0, 1, 2}), DType::I64)), 1);
  if (most > kMostSamplesInABin)
    fail("a bin would take {} samples on one axis, and the limit is {}", most, kMostSamplesInABin);
  const UOp steps = iota(call.graph, bin.dtype(), most);
  const UOp bin_starts = add(start, multiply(unsqueeze(iota(call.graph, bin.dtype(), bins), {1}), bin));
  return {add(bin_starts, divide(multiply(plus(steps, 0.5), bin), count)), less_than(steps, count), count};
}

UOp align_regions(const Call& call) {
  const UOp x = widen(call[0]);
  const Size regions = size_of(call[1], 0);
  if (rank(x) != 4 || call[1].sizes() != Sizes{regions, 4} || call[2].sizes() != Sizes{regions})
    fail("the regions {} and {} do not suit {}", type_of(call[1]), type_of(call[2]), type_of(x));
  const Ints bins = checked_list("output_height, output_width",
                                 {call.integer("output_height", 1), call.integer("output_width", 1)}, 2, 1);
  const Samples rows = samples_along(call, 1, bins[0]);
  const Samples columns = samples_along(call, 0, bins[1]);
  const auto down = [](UOp values) { return unsqueeze(values, {2, 4}); };
  const auto across = [](UOp values) { return unsqueeze(values, {1, 3}); };
  Sizes points = broadcast_sizes(down(rows.coordinates).sizes(), across(columns.coordinates).sizes());
  const auto listed = [&](UOp values) { return unsqueeze(flatten(broadcast_to_sizes(values, points)), {0}); };

  // The batch is sampled as one more axis.
  call.scope.require_within(call[2], 0, size_of(x, 0));
  std::vector<Taps> taps = {nearest_taps(listed(along_axis(cast(call[2], x.dtype()), 0, 5)))};
  for (const UOp at : {listed(down(rows.coordinates)), listed(across(columns.coordinates))}) {
    const int64_t size = dim(x, 1 + std::ssize(taps));
    Taps& own = taps.emplace_back(linear_taps(clamped_to(at, size)));
    own.weights = select(unsqueeze(less(at, -1) | less_than(constant_like(at, size), at), {-1}),
                         scalar_like(x, 0), own.weights);
  }
  const UOp is_used = unsqueeze(elementwise(Op::And, {down(rows.is_used), across(columns.is_used)}), {-1});
  const UOp terms =
      split_axis(squeeze(weighted_samples(unsqueeze(swap_axes(x, 0, 1), {0}), taps), {0}), 1, points);
  const UOp count = maximum(maximum(rows.count, scalar_like(x, 0)) * columns.count, scalar_like(x, 1));
  const UOp pooled =
      call.text("mode", "avg") == "avg"
          ? divide(sum(select(is_used, terms, scalar_like(x, 0)), {4, 5, 6}), count)
          : select(less_than(scalar_like(x, 0), minimum(rows.count, columns.count)),
                   amax(select(is_used, terms, scalar_like(x, -INFINITY)), {4, 5, 6}), scalar_like(x, 0));
  return astype(swap_axes(pooled, 0, 1), call[0].dtype());
}

UOp deformed_convolution(const Call& call) {
  const UOp x = widen(call[0]);
  const UOp weights = widen(call[1]);
  const Window window = filter_window(call, weights);
  const int64_t count = std::ssize(window);
  const Ints parts =
      checked_list("group, offset_group", {call.integer("group", 1), call.integer("offset_group", 1)}, 2, 1);
  // An ordinary convolution checks the weights, and has the shape of the result.
  const Sizes result = convolve(x, weights, window, parts[0]).sizes();
  Sizes points;
  for (const WindowAxis& axis : window) points.emplace_back(axis.size);
  const Size elements = product_of(points);
  points.insert(points.end(), result.begin() + 2, result.end());
  const Size places = product_of(std::span(result).subspan(2));
  const Size images = result[0] * parts[1];
  const UOp offsets = view(widen(call[2]), {images, elements, count, places});

  std::vector<Taps> taps;
  for (int64_t i = 0; i < count; ++i) {
    const auto counter = [&](int64_t axis) {
      return along_axis(iota(call.graph, x.dtype(), points[axis]), axis, 2 * count);
    };
    const UOp usual =
        add(counter(i) * window[i].dilation, counter(count + i) * window[i].stride + -window[i].before);
    taps.push_back(linear_taps(add(flatten(broadcast_to_sizes(usual, points)),
                                   view(narrow(offsets, 2, i, 1), {images, elements * places}))));
  }
  Sizes grouped = x.sizes();
  grouped[0] = images;
  grouped[1] = dim(x, 1) / parts[1];
  UOp patches = sum(weighted_samples(view(x, grouped), taps), {3});
  if (call.optional(4)) patches = multiply(patches, view(widen(call[4]), {images, 1, elements * places}));
  const Size terms = size_of(weights, 1) * elements;
  UOp sums = view(matmul(view(weights, {parts[0], dim(weights, 0) / parts[0], terms}),
                         view(patches, {result[0], parts[0], terms, places})),
                  result);
  if (call.optional(3)) sums = add(sums, per_channel(widen(call[3]), sums));
  return astype(sums, call[0].dtype());
}

}  // namespace

constexpr OperatorTable kSamplingOperators = {
    {"GridSample", 2,
     "align_corners mode=nearest|linear|bilinear|cubic|bicubic padding_mode=zeros|border|reflection",
     grid_sample},
    {"AffineGrid", 2, "align_corners", affine_grid},
    {"RoiAlign", 3,
     "coordinate_transformation_mode=half_pixel|output_half_pixel mode=avg|max output_height output_width "
     "sampling_ratio spatial_scale",
     align_regions},
    {"DeformConv", 5, "dilations group kernel_shape offset_group pads strides", deformed_convolution},
};

}  // namespace tenet::onnx
