#include "front/onnx/external_files.h"

#include <cstring>
#include <set>

#include "front/onnx/proto.h"
#include "support/error.h"
#include "support/file_bytes.h"
#include "support/limits.h"

namespace tenet::onnx {
namespace {

constexpr std::string_view kLocationKey = "location";

}  // namespace

std::vector<std::string> external_files(const std::string& path) {
  ::onnx::ModelProto model;
  try {
    const FileBytes file(path, kMaxProtoBytes);
    const std::string_view bytes = file.view();
    // The search spares a second parse of a model that holds its own weights.
    if (memmem(bytes.data(), bytes.size(), kLocationKey.data(), kLocationKey.size()) == nullptr ||
        !model.ParseFromString(bytes))
      return {};
  } catch (const InputError&) {
    return {};
  }
  std::set<std::string> locations;
  for_each_tensor(model, [&](const ::onnx::TensorProto& tensor) {
    for (const auto& entry : tensor.external_data()) {
      if (entry.key() == kLocationKey) locations.insert(entry.value());
    }
  });
  std::vector<std::string> paths;
  paths.reserve(locations.size());
  for (const std::string& location : locations)
    paths.push_back(std::filesystem::path(path).parent_path() /
                    std::filesystem::path(location).lexically_normal());
  return paths;
}

}  // namespace tenet::onnx
