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

/// Adds the file of each tensor in the message, at any depth. The recursion is no deeper than protobuf's own
/// limit on nesting.
void add_locations(const google::protobuf::Message& message, std::set<std::string>& locations) {
  if (const auto* tensor = google::protobuf::DynamicCastMessage<::onnx::TensorProto>(&message)) {
    for (const auto& entry : tensor->external_data()) {
      if (entry.key() == kLocationKey) locations.insert(entry.value());
    }
  }
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const google::protobuf::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) add_locations(reflection.GetMessage(message, field), locations);
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i)
      add_locations(reflection.GetRepeatedMessage(message, field, i), locations);
  }
}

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
  add_locations(model, locations);
  std::vector<std::string> paths;
  paths.reserve(locations.size());
  for (const std::string& location : locations)
    paths.push_back(std::filesystem::path(path).parent_path() /
                    std::filesystem::path(location).lexically_normal());
  return paths;
}

}  // namespace tenet::onnx
