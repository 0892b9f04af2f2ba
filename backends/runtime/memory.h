#pragma once

#include <sys/mman.h>

#include "ir/core/array.h"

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

  std::byte* data() const { return start_.get(); }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(std::byte* start) const { munmap(start, bytes); }
  };

  std::unique_ptr<std::byte, Unmap> start_;
};

/// Zeros, of which runs are likely to touch only a part.
Array sparse_array(DType dtype, const Shape& shape);

/// Copies a row-major tensor of the shape `live` into a buffer that is laid out for `bounds`.
void spread_to_bounds(const std::byte* from, std::byte* to, const Shape& live, const Shape& bounds,
                      int64_t element_bytes);

/// Moves the `live` elements of a buffer that is laid out for `bounds` to its start, in row-major order.
void close_gaps(std::byte* buffer, const Shape& live, const Shape& bounds, int64_t element_bytes);

/// Fills `part` with the box of `whole` that begins at `start`.
void copy_box(const Array& whole, const Ints& start, Array& part);

}  // namespace tenet
