#pragma once

// NumPy 2's rules for the type of a result. bf16 is promoted as f16 is, and the two together give f32.

#include "api/library/tensors/lazy.h"

namespace tenet::api {

/// Each as the type that they have in common.
Tensors promoted(const Tensors& operands);

/// Whether `x` is a weak constant.
bool is_known_number(const Tensor& x);
/// Whether `x` is a weak integer constant that the type cannot hold.
bool overflows(const Tensor& x, DType type);
/// The result is never weak. A weak integer that does not fit is an InputError, now or when it is computed.
Tensor converted(const Tensor& x, DType type);
/// A bare number takes the type, unless that would change a fraction or a truth. Any other tensor stays as it
/// is.
Tensor adapted(const Tensor& x, DType type);

/// What is computed from bare numbers alone is one too.
Tensor as_weak_as(const Tensors& operands, const Tensor& result);

/// A bool or an integer, as the narrowest float that holds its type's values, or else f64.
Tensor as_float(const Tensor& x);

inline bool is_float(const Tensor& x) { return tenet::is_float(inner(x.dtype())); }

}  // namespace tenet::api
