#include "backends/devices/boxes.h"

#include <cstring>

namespace tenet {

void copy_box(const Array& whole, const Ints& start, Array& part) {
  if (part.size() == 0) return;
  const Ints strides = row_major_strides(whole.shape());
  const int64_t width = byte_size(whole.dtype());
  int64_t axes = std::ssize(start);
  int64_t run = 1;
  for (bool is_dense = true; is_dense && axes > 0; is_dense = part.shape()[axes] == whole.shape()[axes])
    run *= part.shape()[--axes];
  for (int64_t row = 0; row < part.size() / run; ++row) {
    int64_t offset = 0;
    for (int64_t axis = std::ssize(start), rest = row; axis-- > 0;) {
      offset += (start[axis] + (axis < axes ? rest % part.shape()[axis] : 0)) * strides[axis];
      if (axis < axes) rest /= part.shape()[axis];
    }
    std::memcpy(part.data() + row * run * width, whole.data() + offset * width, run * width);
  }
}

}  // namespace tenet
