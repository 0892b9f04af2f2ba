#pragma once

// The safetensors format: the length of a JSON header, the header, and the tensors' bytes.

#include <string_view>
#include <vector>

#include "front/formats/stored_tensor.h"

namespace tenet {

/// The format has no magic number, but its header opens with a brace.
bool looks_like_safetensors(std::string_view bytes);

/// Throws InputError if the file is truncated, malformed or over a limit. A tensor of a type that Tenet lacks
/// is refused only when it is read.
std::vector<StoredTensor> list_safetensors(std::string_view bytes);

/// Throws InputError for a name that the format cannot hold.
std::string encode_safetensors(const Inputs& tensors);

}  // namespace tenet
