#pragma once

// Tensors from files of any format: .npy, .npz, .safetensors and .pb. These throw InputError, naming the
// file.

#include <string>

#include "ir/core/array.h"

namespace tenet {

/// The file's one tensor or, from an archive of several, the one called `name`.
/// A file is known by its first bytes, apart from an ONNX TensorProto, whose name must end in .pb.
Array load_tensor(const std::string& path, const std::string& name = "");

/// Every tensor of a .npz or .safetensors archive.
Inputs load_archive(const std::string& path);

}  // namespace tenet
