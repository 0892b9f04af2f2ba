#pragma once

// Constant tensors as text: nested lists, or their little-endian bytes in base64.

#include "ir/core/array.h"
#include "ir/core/typing.h"
#include "ir/text/expression.h"

namespace tenet::text {

/// As in `[[1.0, 2.0], [3.0, 4.0]]`. If it `abridges`, a long axis shows only its ends.
std::string spell_lists(const Array& array, bool abridges = false);

/// As in `f32([[1.0, 2.0], [3.0, 4.0]])` or `data(f32[64, 64], "AACAPw...")`.
std::string spell_array(const Array& array, int64_t longest);

/// Reads lists of literals that are nested to one depth. Throws LocatedError.
Array array_from_lists(const Expr& list, DType type);

/// Throws InputError unless `text` is the base64 of exactly as many bytes as the type takes.
Array array_from_base64(std::string_view text, const TensorType& type);

}  // namespace tenet::text
