#pragma once

// What every renderer asks about an instruction of a Linear, and about its operands.

#include <algorithm>

#include "ir/core/node.h"

namespace tenet {

/// A Store, which has no shape, has the lanes of its widest source.
inline int64_t lanes_of(UOp node) {
  if (node.op() != Op::Store && node.op() != Op::AsyncStore) return element_count(node.shape());
  return std::max({lanes_of(node[0]), lanes_of(node[1]), lanes_of(node[2])});
}

/// An index is held as a signed integer.
inline bool has_sign(DType type) { return is_signed(type) || type == DType::Index; }

inline bool may_be(const Facts& facts, Wide value) { return facts.lo <= value && value <= facts.hi; }

}  // namespace tenet
