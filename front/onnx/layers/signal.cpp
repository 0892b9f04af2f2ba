// Fourier transforms, as matrix products in f64, and the filters that go with them.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "front/onnx/operator.h"
#include "front/ops/reduction.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

constexpr int64_t kLongestTransform = 1 << 14;
/// In hertz: where the mel scale turns from linear to logarithmic.
constexpr int64_t kMelBreak = 700;

int64_t checked_length(int64_t length) {
  if (length < 1 || length > kLongestTransform)
    fail("it takes a length from 1 to {}, not {}", kLongestTransform, length);
  return length;
}

/// The first `bins` of a transform of this length along the last axis but one. The last holds the real part,
/// and any imaginary one.
UOp fourier_bins(UOp x, int64_t length, int64_t bins, bool is_inverse) {
  if (dim(x, -1) != 1 && dim(x, -1) != 2) fail("the last axis must have size 1 or 2, not {}", dim(x, -1));
  Graph& graph = x.graph();
  x = astype(narrow(x, -2, 0, std::min(dim(x, -2), length)), DType::F64);
  // A sine is a cosine shifted by a quarter turn, so one table of cosines holds all the twiddle factors.
  std::vector<double> table(4 * length);
  for (int64_t step = 0; step < 4 * length; ++step)
    table[step] = std::cos(std::numbers::pi * static_cast<double>(step) / static_cast<double>(2 * length));
  const auto counter = [&](int64_t count, int64_t axis) {
    return along_axis(iota(graph, DType::I64, count), axis, 4);
  };
  const UOp angles = multiply(counter(dim(x, -2), 0), counter(bins, 2)) * (is_inverse ? 4 : -4);
  const UOp steps =
      floor_mod(add(angles, subtract(counter(dim(x, -1), 1), counter(2, 3)) * length), 4 * length);
  const UOp factors =
      view(take(real_vector(graph, DType::F64, table), steps, 0), {dim(x, -2) * dim(x, -1), 2 * bins});
  return split_axis(matmul(merge_with_next(x, -2), factors), -1, {bins, 2});
}

UOp fourier_transform(const Call& call) {
  const int64_t axis = call.opset < 20 ? call.integer("axis", 1) : call.optional(2) ? call.number(2) : -2;
  if (resolve_axis(axis, rank(call[0])) == rank(call[0]) - 1)
    fail("the last axis holds the parts of a complex number");
  UOp x = move_axis(call[0], axis, -2);
  const bool is_inverse = call.flag("inverse");
  const bool gives_reals = is_inverse && call.flag("onesided");
  const int64_t length = checked_length(call.optional(1) ? call.number(1)
                                        : gives_reals    ? 2 * dim(x, -2) - 2
                                                         : dim(x, -2));
  const int64_t half = length / 2 + 1;
  if (gives_reals) {
    // Each bin stands for its mirror image too, unless it is its own.
    x = narrow(widen(x), -2, 0, std::min(dim(x, -2), half));
    x = select(less(floor_mod(places_along(x, -2) * 2, length), 1), x, x * 2);
  }
  UOp result = fourier_bins(x, length, call.flag("onesided") && !is_inverse ? half : length, is_inverse);
  if (is_inverse) result = result / constant_like(result, length);
  return astype(move_axis(gives_reals ? narrow(result, -1, 0, 1) : result, -2, axis), call[0].dtype());
}

UOp short_time_transform(const Call& call) {
  // PyTorch's exporter leaves out the last axis of a real signal.
  const UOp signal = rank(call[0]) == 2 ? unsqueeze(call[0], {2}) : call[0];
  if (rank(signal) != 3) fail("it needs a signal of [batch, length, 1 or 2], not {}", type_of(signal));
  const int64_t length = checked_length(call.optional(3)   ? call.number(3)
                                        : call.optional(2) ? dim(call[2], 0)
                                                           : dim(call[0], 1));
  UOp frames = swap_axes(sliding_window(signal, 1, length, call.number(1)), 1, 2);
  if (call.optional(2)) frames = multiply(frames, view(call[2], {length, 1}));
  return astype(fourier_bins(frames, length, call.flag("onesided", true) ? length / 2 + 1 : length, false),
                call[0].dtype());
}

/// Triangles whose corners are evenly spaced on the mel scale, rounded down to bins.
UOp mel_filters(const Call& call) {
  const int64_t filters = checked_length(call.number(0));
  const int64_t length = checked_length(call.number(1));
  const auto given = [&](size_t position) { return astype(view(call[position], {}), DType::F64); };
  const auto mel = [&](size_t position) {
    return unary(Op::Log, times(given(position), 1.0 / kMelBreak) + 1);
  };
  const UOp step = (mel(4) - mel(3)) / constant_like(mel(3), filters + 2);
  const UOp hertz =
      (unary(Op::Exp, iota(call.graph, DType::F64, filters + 2) * step + mel(3)) + -1) * kMelBreak;
  const UOp corners = unary(Op::Floor, hertz * (length + 1) / given(2));
  const UOp peak = narrow(corners, 0, 1, filters);
  const UOp offsets = subtract(unsqueeze(iota(call.graph, DType::F64, length / 2 + 1), {1}), peak);
  const UOp feet =
      select(is_negative(offsets), narrow(corners, 0, 0, filters), narrow(corners, 0, 2, filters));
  const UOp widths = maximum(unary(Op::Abs, subtract(feet, peak)), scalar_like(peak, 1));
  return astype(clamp(-unary(Op::Abs, offsets) / widths + 1, 0, 1), call.type("output_datatype", DType::F32));
}

/// The sum of `weights[k] * cos(2 pi k n / period)`, for each element n.
UOp cosine_window(const Call& call, std::initializer_list<double> weights) {
  const Sizes size = call.sizes(0);
  if (size.size() != 1 || size[0].least() < 0) fail("it needs one size, not {}", to_string(size));
  const UOp period = size_as(call.graph, call.flag("periodic", true) ? size[0] : size[0] - 1, DType::F64);
  const UOp turns = iota(call.graph, DType::F64, size[0]) / period;
  UOp total = scalar_like(turns, 0);
  for (int k = 0; const double weight : weights)
    total = total + times(unary(Op::Cos, times(turns, 2 * std::numbers::pi * k++)), weight);
  return astype(total, call.type("output_datatype", DType::F32));
}

UOp hamming_window(const Call& call) {
  const double alpha = call.opset < 29 ? 25.0 / 46 : 0.54;
  return cosine_window(call, {call.real("alpha", alpha), -call.real("beta", 1 - alpha)});
}

}  // namespace

constexpr OperatorTable kSignalOperators = {
    {"DFT", 3, "axis<20 inverse onesided", fourier_transform},
    {"STFT", 4, "onesided", short_time_transform},
    {"MelWeightMatrix", 5, "output_datatype=TYPE", mel_filters},
    {"HannWindow", 1, "output_datatype=TYPE periodic",
     [](const Call& c) { return cosine_window(c, {0.5, -0.5}); }},
    {"HammingWindow", 1, "output_datatype=TYPE periodic alpha beta", hamming_window},
    {"BlackmanWindow", 1, "output_datatype=TYPE periodic",
     [](const Call& c) { return cosine_window(c, {0.42, -0.5, 0.08}); }},
};

}  // namespace tenet::onnx
