#pragma once

// Finds the large weights in the bytes of a model, so that they can stay where they are.

#include <map>
#include <optional>
#include <string>

namespace tenet::onnx {

/// A smaller tensor is not worth mapping.
inline constexpr size_t kLeastMappedBytes = size_t{16} << 10;

struct SplitModel {
  std::string rest;  ///< the ModelProto without those bytes
  /// The `raw_data` of each large initializer of the main graph, by its position among them.
  std::map<int, std::string_view> weights;
};

/// Nothing if the bytes are not a protobuf message.
std::optional<SplitModel> split_off_weights(std::string_view model);

}  // namespace tenet::onnx
