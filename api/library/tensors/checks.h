#pragma once

// What an operation requires of elements that are not known when it is called.

#include "api/library/tensors/lazy.h"

namespace tenet::api {

/// `result`, which is an error unless `least <= x <= greatest` for each of the integers `x`. The message has
/// one that is not between `opening` and `closing`. It is thrown now if `x` has its elements, and otherwise
/// when the result is computed.
Tensor requiring(const Tensor& result, const Tensor& x, const tenet::Size& least, const tenet::Size& greatest,
                 const std::string& opening, const std::string& closing);

/// Likewise, unless each of `positions` is within this axis of `indexed`, from its front or its end.
Tensor requiring_positions(const Tensor& result, const Tensor& positions, const Tensor& indexed,
                           int64_t axis);

/// The last of `results` are the checks' findings. Throws at the first that does not hold.
void enforce_all(std::span<const DataCheck> checks, std::span<const Array> results);

}  // namespace tenet::api
