#pragma once

// NumPy's .npz format: a zip archive of .npy files.

#include <string_view>
#include <vector>

#include "front/formats/stored_tensor.h"

namespace tenet {

/// Each member under its name less ".npy". Throws InputError if the archive is malformed or over a limit.
std::vector<StoredTensor> list_npz(std::string_view bytes);

}  // namespace tenet
