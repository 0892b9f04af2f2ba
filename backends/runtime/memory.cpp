#include "backends/runtime/memory.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "support/error.h"

namespace tenet {
namespace {

/// Calls `move(dense offset, offset within the bounds, bytes)` for each longest run of live elements that
/// is contiguous in both layouts, in ascending order.
void for_each_run(const Shape& live, const Shape& bounds, int64_t element_bytes, const auto& move) {
  size_t outer = live.size();
  int64_t run_bytes = element_bytes;
  int64_t run_stride = element_bytes;
  while (outer > 0 && run_bytes == run_stride) {
    --outer;
    run_bytes *= live[outer];
    run_stride *= bounds[outer];
  }
  if (run_bytes == 0) return;
  const int64_t runs = element_count(std::span(live).first(outer));
  for (int64_t run = 0; run < runs; ++run) {
    int64_t offset = 0;
    int64_t stride = run_stride;
    int64_t rest = run;
    for (size_t axis = outer; axis-- > 0;) {
      offset += rest % live[axis] * stride;
      rest /= live[axis];
      stride *= bounds[axis];
    }
    move(run * run_bytes, offset, run_bytes);
  }
}

}  // namespace

Pages::Pages(int64_t bytes, Use use) {
  const size_t length = std::max<int64_t>(bytes, 1);
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (use == Use::Part ? MAP_NORESERVE : 0);
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (start == MAP_FAILED) fail<MissingError>("not enough memory for {} bytes of buffers", bytes);
  start_ = {static_cast<std::byte*>(start), Unmap{length}};
#ifdef MADV_HUGEPAGE
  madvise(start, length, use == Use::Whole ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#endif
}

Array sparse_array(DType dtype, const Shape& shape) {
  const auto pages = std::make_shared<Pages>(element_count(shape) * byte_size(dtype), Pages::Use::Part);
  return {dtype, shape, {pages, pages->data()}};
}

void spread_to_bounds(const std::byte* from, std::byte* to, const Shape& live, const Shape& bounds,
                      int64_t element_bytes) {
  for_each_run(live, bounds, element_bytes, [&](int64_t dense, int64_t spread, int64_t bytes) {
    std::memcpy(to + spread, from + dense, bytes);
  });
}

// No run moves up, so none lands on one that has yet to move.
void close_gaps(std::byte* buffer, const Shape& live, const Shape& bounds, int64_t element_bytes) {
  for_each_run(live, bounds, element_bytes, [&](int64_t dense, int64_t spread, int64_t bytes) {
    if (dense != spread) std::memmove(buffer + dense, buffer + spread, bytes);
  });
}

void copy_box(const Array& whole, const Ints& start, Array& part) {
  const int64_t width = byte_size(whole.dtype());
  const Ints strides = row_major_strides(whole.shape());
  const int64_t corner = width * std::inner_product(start.begin(), start.end(), strides.begin(), int64_t{0});
  for_each_run(part.shape(), whole.shape(), width, [&](int64_t dense, int64_t spread, int64_t bytes) {
    std::memcpy(part.data() + dense, whole.data() + corner + spread, bytes);
  });
}

}  // namespace tenet
