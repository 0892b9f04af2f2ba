#include "ir/core/shape.h"

#include <fmt/ranges.h>

#include "support/error.h"

namespace tenet {

int64_t element_count(std::span<const int64_t> shape) {
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) fail("the shape {} has a negative size", to_string(shape));
    if (size > kMaxElements / count) fail("the shape {} has more than 2^48 elements", to_string(shape));
    empty |= size == 0;
    count *= size == 0 ? 1 : size;
  }
  return empty ? 0 : count;
}

Ints row_major_strides(std::span<const int64_t> shape) {
  Ints strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

std::string to_string(std::span<const int64_t> values) {
  return fmt::format("[{}]", fmt::join(values, ", "));
}

}  // namespace tenet
