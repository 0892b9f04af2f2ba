#pragma once

// NumPy's .npy format. It has no bf16, which travels as the two-byte type "V2", as ml_dtypes saves it.

#include <string>
#include <string_view>

#include "ir/array.h"

namespace tenet {

bool has_npy_magic(std::string_view bytes);

/// Reads any version, element order and byte order. Throws InputError unless the bytes are one whole array.
Array decode_npy(std::string_view bytes);

std::string encode_npy(const Array& array);

/// An array of little-endian elements in row-major order. Any non-zero byte is a true bool.
/// Throws InputError unless there are exactly enough bytes.
Array array_from_bytes(DType dtype, const Shape& shape, std::string_view bytes);

}  // namespace tenet
