#pragma once

// What is said of an input that has the wrong type.

#include "ir/core/typing.h"

namespace tenet {

/// As in "; convert it to f32, as with `array.astype(numpy.float32)`". It is empty if the two are equal.
std::string conversion_advice(DType wanted, DType given);

/// Throws InputError.
[[noreturn]] void fail_mismatched_input(std::string_view name, const TensorType& wanted,
                                        const TensorType& given);

}  // namespace tenet
