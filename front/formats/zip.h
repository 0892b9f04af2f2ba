#pragma once

// Zip archives, as NumPy's .npz is one, read with libzip within the limits of support/limits.h.

#include <string_view>
#include <vector>

#include "front/formats/stored_tensor.h"

namespace tenet {

bool has_zip_magic(std::string_view bytes);

/// The files in the archive under their whole names, without its folders. Each is unpacked only when it is
/// read, as a .npy file. They refer to `bytes`, and only one thread at a time may read them. Throws
/// InputError if the archive is truncated, malformed or over a limit.
std::vector<StoredTensor> list_zip(std::string_view bytes);

}  // namespace tenet
