#pragma once

// Activations and normalisations. Those of several steps work f16 and bf16 in f32, and round once.

#include "ir/core/build.h"
#include "ir/named/inlining.h"

namespace tenet::ops {

inline UOp relu(UOp x) { return call_named("relu", {x}); }
inline UOp sigmoid(UOp x) { return call_named("sigmoid", {x}); }
inline UOp gelu(UOp x) { return call_named("gelu", {x}); }
inline UOp gelu_tanh(UOp x) { return call_named("gelu_tanh", {x}); }
inline UOp softplus(UOp x) { return call_named("softplus", {x}); }
/// The two operands broadcast.
UOp leaky_relu(UOp x, UOp slope);

/// The axes are neighbours, in ascending order.
UOp softmax(UOp x, const Ints& axes);
UOp log_softmax(UOp x, const Ints& axes);
/// The reduced axes stay, at size 1.
UOp log_sum_exp(UOp x, const Ints& axes);

/// Shifts and scales to a mean of 0 and a variance of 1 over the axes. The result is widened.
UOp standardize(UOp x, const Ints& axes, double epsilon);

/// `values * scale + bias`, as `type`. `bias` may be null. Neither may enlarge `values`.
UOp affine(UOp values, UOp scale, UOp bias, DType type);

UOp layer_norm(UOp x, UOp scale, UOp bias, const Ints& axes, double epsilon);
UOp rms_norm(UOp x, UOp scale, const Ints& axes, double epsilon);

/// A vector with one value for each channel of `x`, laid along axis 1.
UOp per_channel(UOp vector, UOp x);
/// With given statistics. All four hold one value for each channel.
UOp batch_norm(UOp x, UOp scale, UOp bias, UOp mean, UOp variance, double epsilon);

}  // namespace tenet::ops
