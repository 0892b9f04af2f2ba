#pragma once

// Operations on tensors. They broadcast and promote as NumPy's do, and mean what docs/semantics.md says.

#include <tenet/tensor.h>

namespace tenet::api {

using Ints = std::vector<int64_t>;

/// One axis, several, or by default all.
struct Axes {
  Axes() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  template <Integer T>
  Axes(T axis) : listed(Ints{saturated(axis)}) {}
  Axes(std::initializer_list<int64_t> axes) : listed(axes) {}
  Axes(Ints axes) : listed(std::move(axes)) {}
  // NOLINTEND(google-explicit-constructor)

  std::optional<Ints> listed;
};

// Making tensors.

Tensor full(const Shape& shape, const Tensor& value, DType type = DType::F32);
Tensor zeros(const Shape& shape, DType type = DType::F32);
Tensor ones(const Shape& shape, DType type = DType::F32);
/// 0, 1, ... count - 1.
Tensor arange(const Size& count, DType type = DType::I64);
Tensor astype(const Tensor& x, DType type);

// Element by element. `/` and the functions of floats take integers as floats. `%` and `floor_divide` take
// only integers, and round the quotient down. An integer to a negative power is an error.

Tensor operator-(const Tensor& x);
Tensor operator~(const Tensor& x);
Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
Tensor operator/(const Tensor& a, const Tensor& b);
Tensor operator%(const Tensor& a, const Tensor& b);
Tensor operator&(const Tensor& a, const Tensor& b);
Tensor operator|(const Tensor& a, const Tensor& b);
Tensor operator^(const Tensor& a, const Tensor& b);
Tensor operator<<(const Tensor& a, const Tensor& b);
Tensor operator>>(const Tensor& a, const Tensor& b);
Tensor operator<(const Tensor& a, const Tensor& b);
Tensor operator<=(const Tensor& a, const Tensor& b);
Tensor operator>(const Tensor& a, const Tensor& b);
Tensor operator>=(const Tensor& a, const Tensor& b);
Tensor operator==(const Tensor& a, const Tensor& b);
Tensor operator!=(const Tensor& a, const Tensor& b);
Tensor floor_divide(const Tensor& a, const Tensor& b);
Tensor pow(const Tensor& base, const Tensor& exponent);
Tensor maximum(const Tensor& a, const Tensor& b);
Tensor minimum(const Tensor& a, const Tensor& b);
Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b);

Tensor abs(const Tensor& x);
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
Tensor round(const Tensor& x);  ///< ties go to even
Tensor sqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor erf(const Tensor& x);

// Reductions. Sums and products of bools and integers are taken in 64 bits.

Tensor sum(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor prod(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor max(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor min(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor mean(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor var(const Tensor& x, const Axes& axes = {}, bool keepdims = false, int64_t ddof = 0);
Tensor any(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor all(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// The first NaN, or else the first extreme. With no axis, its row-major position.
Tensor argmax(const Tensor& x, std::optional<int64_t> axis = std::nullopt, bool keepdims = false);
Tensor argmin(const Tensor& x, std::optional<int64_t> axis = std::nullopt, bool keepdims = false);
Tensor cumsum(const Tensor& x, int64_t axis);

// Moving elements.

/// One size may be -1, for whatever is left.
Tensor reshape(const Tensor& x, const Shape& shape);
/// Axis i of the result is axis `order[i]` of `x`. By default the axes are reversed.
Tensor transpose(const Tensor& x, const Axes& order = {});
Tensor swapaxes(const Tensor& x, int64_t a, int64_t b);
Tensor expand_dims(const Tensor& x, int64_t axis);
Tensor squeeze(const Tensor& x, const Axes& axes = {});
Tensor broadcast_to(const Tensor& x, const Shape& shape);
Tensor flip(const Tensor& x, const Axes& axes = {});
/// Each list has an entry for every axis.
Tensor pad(const Tensor& x, const Shape& before, const Shape& after, const Tensor& value = 0);
Tensor concatenate(const Tensors& parts, int64_t axis = 0);
Tensor stack(const Tensors& parts, int64_t axis = 0);

// Positions count from the end if they are negative. One beyond that is an error, as for an Index.

/// The axis is replaced by the axes of `positions`.
Tensor take(const Tensor& x, const Tensor& positions, int64_t axis = 0);
/// One element for each of `positions`, which has the rank of `x` and broadcasts with it on the other axes.
Tensor gather(const Tensor& x, const Tensor& positions, int64_t axis);
/// `x`, with `updates` written where `gather` would read. Of repeated positions the last wins.
Tensor scatter(const Tensor& x, const Tensor& positions, const Tensor& updates, int64_t axis);
Tensor scatter_add(const Tensor& x, const Tensor& positions, const Tensor& updates, int64_t axis);

// Sorting is stable, and takes NaN as the greatest value. The axis must have a fixed size.

Tensor sort(const Tensor& x, int64_t axis = -1);
Tensor argsort(const Tensor& x, int64_t axis = -1);
struct TopK {
  Tensor values;  ///< the greatest first
  Tensor positions;
};
TopK top_k(const Tensor& x, int64_t count, int64_t axis = -1);

// Products and windows.

Tensor matmul(const Tensor& a, const Tensor& b);
Tensor einsum(const std::string& equation, const Tensors& operands);

/// How a window moves over the spatial axes. Each list has an entry for each of them, one for all, or none.
struct Window {
  Ints stride = {};   ///< by default 1, or for a pool its size
  Ints padding = {};  ///< on both sides
  Ints dilation = {};
};
/// Cross-correlates [batch, channels, spatial...] with [out channels, channels / groups, window...].
Tensor conv(const Tensor& x, const Tensor& weights, const Window& window = {}, int64_t groups = 1);
/// Padding never wins.
Tensor max_pool(const Tensor& x, const Ints& size, const Window& window = {});
/// Padding counts as zeros.
Tensor avg_pool(const Tensor& x, const Ints& size, const Window& window = {});

// Layers.

Tensor relu(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor gelu(const Tensor& x, bool by_tanh = false);
Tensor softmax(const Tensor& x, int64_t axis = -1);
Tensor log_softmax(const Tensor& x, int64_t axis = -1);
/// Over the last axis.
Tensor layer_norm(const Tensor& x, const Tensor& scale, const Tensor& bias, double epsilon = 1e-5);

// Annotations, which change no value.

/// No gradient passes through it.
Tensor detach(const Tensor& x);
/// Cuts an axis of fixed size into a part for each device, as evenly as can be. What is computed from it is
/// computed in parts too, and reductions along that axis end in an allreduce.
Tensor shard(const Tensor& x, const Ints& devices, int64_t axis = 0);
/// Puts the whole on each device.
Tensor replicate(const Tensor& x, const Ints& devices);

/// Random numbers are a function of a key and of each element's position, so they are the same on every back
/// end and however they are sharded. Use each key once.
namespace random {

/// A u64 of rank 0.
Tensor key(uint64_t seed);
/// A vector of new keys.
Tensor split(const Tensor& key, int64_t count = 2);

Tensor bits(const Tensor& key, const Shape& shape);  ///< u64
/// From 0 up to, but not including, 1.
Tensor uniform(const Tensor& key, const Shape& shape, DType type = DType::F32);
Tensor normal(const Tensor& key, const Shape& shape, DType type = DType::F32);
/// i64, from `low` up to, but not including, `high`.
Tensor randint(const Tensor& key, const Shape& shape, int64_t low, int64_t high);
/// 0 to count - 1, shuffled.
Tensor permutation(const Tensor& key, int64_t count);

}  // namespace random
}  // namespace tenet::api
