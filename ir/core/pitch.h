#pragma once

// On a CPU a buffer's live elements are packed in row-major order, so its strides may be symbolic. A lowered
// kernel takes each symbolic factor of a stride as a variable of its own: the pitch of that axis. The kernel
// is right for any pitch from the axis's size up to its bound.

#include "ir/core/node.h"

namespace tenet {

SizeVar pitch_of(const Size& size);
bool is_pitch(std::string_view variable);

/// Neighbouring axes whose elements lie at fixed distances. Only the first has a size that may vary.
struct AxisGroup {
  size_t first;
  size_t end;
  Size size;      ///< of the first
  int64_t inner;  ///< the product of the others' sizes
};

/// From the outermost, without the leading axes whose size is 1. Each group but the first has a pitch.
std::vector<AxisGroup> axis_groups(UOp buffer);
/// The sizes whose pitches the buffer's strides hold.
Sizes pitched_sizes(UOp buffer);

}  // namespace tenet
