#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tenet {

using Ints = std::vector<int64_t>;

/// The size of each axis, outermost first. A scalar has none.
using Shape = Ints;

/// No tensor has more elements, so sums and products of a few offsets stay far inside 64 bits.
inline constexpr int64_t kMaxElements = int64_t{1} << 48;

/// The number of elements. Throws InputError for a negative size, or if the non-zero sizes multiply to
/// more than kMaxElements.
int64_t element_count(std::span<const int64_t> shape);

/// The distance in elements between neighbours on each axis, in row-major order.
Ints row_major_strides(std::span<const int64_t> shape);

/// As in "[2, 3]".
std::string to_string(std::span<const int64_t> values);

}  // namespace tenet
