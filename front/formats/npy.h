#pragma once

// NumPy's .npy format. It has no bf16, which travels as the two-byte type "V2", as ml_dtypes saves it.

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "ir/core/array.h"

namespace tenet {

bool has_npy_magic(std::string_view bytes);

/// Reads any version, element order and byte order. Throws InputError unless the bytes are one whole array.
Array decode_npy(std::string_view bytes);

/// The same for a stream of `size` bytes. `read` fills a buffer with its next bytes, and is never asked for
/// more than are left. Nothing large is allocated unless the header agrees with `size`.
Array read_npy(uint64_t size, const std::function<void(std::span<char>)>& read);

/// A file is the header and then the array's own bytes.
std::string npy_header(const Array& array);
std::string_view bytes_of(const Array& array);
std::string encode_npy(const Array& array);

/// An array of little-endian elements in row-major order. Any non-zero byte is a true bool.
/// Throws InputError unless there are exactly enough bytes.
Array array_from_bytes(DType dtype, const Shape& shape, std::string_view bytes);

}  // namespace tenet
