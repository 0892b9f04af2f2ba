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

/// The recursion is no deeper than protobuf's own limit on nesting.
struct LocationFinder {
  std::set<std::string> found;

  void visit(const ::onnx::TensorProto& tensor) {
    for (const auto& entry : tensor.external_data()) {
      if (entry.key() == kLocationKey) found.insert(entry.value());
    }
  }

  void visit(const ::onnx::SparseTensorProto& tensor) {
    visit(tensor.values());
    visit(tensor.indices());
  }

  void visit(const ::onnx::AttributeProto& attribute) {
    visit(attribute.t());
    visit(attribute.sparse_tensor());
    visit(attribute.g());
  }

  void visit(const ::onnx::NodeProto& node) { visit_each(node.attribute()); }

  void visit(const ::onnx::FunctionProto& function) {
    visit_each(function.node());
    visit_each(function.attribute_proto());
  }

  void visit(const ::onnx::GraphProto& graph) {
    visit_each(graph.initializer());
    visit_each(graph.sparse_initializer());
    visit_each(graph.node());
  }

  void visit_each(const auto& messages) {
    for (const auto& message : messages) visit(message);
  }
};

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
  LocationFinder finder;
  finder.visit(model.graph());
  finder.visit_each(model.functions());
  std::vector<std::string> paths;
  paths.reserve(finder.found.size());
  for (const std::string& location : finder.found)
    paths.push_back(std::filesystem::path(path).parent_path() /
                    std::filesystem::path(location).lexically_normal());
  return paths;
}

}  // namespace tenet::onnx
