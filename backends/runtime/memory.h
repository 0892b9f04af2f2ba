#pragma once

#include <cstddef>
#include <span>

#include "ir/core/shape.h"

namespace tenet {

/// Memory straight from the system. A page takes none until it is touched.
class Pages {
 public:
  enum class Use : uint8_t {
    Whole,  ///< every run touches all of it, so it gets huge pages
    Part,
  };

  Pages() = default;
  /// Throws MissingError if there is not enough memory.
  Pages(int64_t bytes, Use use);
  Pages(Pages&& other) noexcept { swap(other); }
  Pages& operator=(Pages&& other) noexcept;
  ~Pages();

  std::byte* data() const { return start_; }

 private:
  void swap(Pages& other) noexcept;

  std::byte* start_ = nullptr;
  size_t bytes_ = 0;
};

/// Copies a row-major tensor of the shape `live` into a buffer that is laid out for `bounds`.
void spread_to_bounds(const std::byte* from, std::byte* to, const Shape& live, const Shape& bounds,
                      int64_t element_bytes);

/// Moves the `live` elements of a buffer that is laid out for `bounds` to its start, in row-major order.
void close_gaps(std::byte* buffer, const Shape& live, const Shape& bounds, int64_t element_bytes);

}  // namespace tenet
