#pragma once

#include <string>
#include <vector>

namespace tenet::onnx {

/// The paths of the files in which this model keeps tensors. A model that cannot be read has none.
std::vector<std::string> external_files(const std::string& path);

}  // namespace tenet::onnx
