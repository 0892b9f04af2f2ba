#pragma once

// Decisions about sizes that may be symbolic. Each holds at every value within their bounds, and throws
// InputError if no answer does. A `shape()` holds bounds, so operations read sizes through these.

#include "ir/core/node.h"

namespace tenet::ops {

inline int64_t rank(UOp x) { return std::ssize(x.shape()); }

/// `axis` counted from the front.
int64_t resolve_axis(int64_t axis, int64_t rank);

Size size_of(UOp x, int64_t axis);
/// The size of an axis that must be fixed.
int64_t dim(UOp x, int64_t axis);

bool is_at_most(const Size& a, const Size& b);

/// The size as a rank-0 tensor of a numeric type.
UOp size_as(Graph& graph, const Size& size, DType type);

/// Says that `problem` is about symbolic sizes, and what the user can do.
[[noreturn]] void fail_symbolic(std::string_view problem);
/// The same, where it would help if `size` were fixed.
[[noreturn]] void fail_unfixed(const Size& size, std::string_view problem);

}  // namespace tenet::ops
