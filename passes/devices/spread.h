#pragma once

// Where the parts of a tensor are, and where those of an op's result are best made.

#include "ir/core/node.h"

namespace tenet::devices {

struct Part {
  int64_t device;
  int64_t start = 0;  ///< on the Spread's axis
  int64_t size = 0;
  UOp value;
};

struct Spread {
  std::optional<int64_t> axis;  ///< with none, each part is the whole tensor
  std::vector<Part> parts;      ///< in order along the axis, which they cover. Only a lone one is empty.
};

/// As equal as can be, and the longer first.
Spread even_spread(const Ints& devices, int64_t axis, int64_t size);
Spread whole_on(const Ints& devices);
Ints devices_of(const Spread& spread);

/// The spread of `node` that keeps each device to its own part of the source at `position`, as far as any
/// does. Its parts have no values. This is only a choice: rules make the parts.
std::optional<Spread> following(UOp node, size_t position, Spread source);

/// The Shrink that takes a run of one axis, and the whole of the others.
UOp slab(UOp tensor, int64_t axis, int64_t start, int64_t size);
UOp whole_box(UOp tensor);

/// The product of the sizes after `axis`.
Size row_major_stride(UOp tensor, int64_t axis);
/// The axis of `tensor` along which runs repeat with the period that they do along this axis of `other`.
std::optional<int64_t> axis_like(UOp tensor, UOp other, int64_t axis);

}  // namespace tenet::devices
