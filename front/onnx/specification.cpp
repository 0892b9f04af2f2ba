#include "front/onnx/specification.h"

#include <absl/strings/ascii.h>
#include <onnx/checker.h>
#include <onnx/defs/printer.h>
#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <mutex>

#include "front/onnx/proto.h"

namespace tenet::onnx {
namespace {

constexpr size_t kMostBytesShown = 64;

Signature signature_in(const ::onnx::OpSchema& schema) {
  Signature signature;
  for (const auto& formal : schema.inputs()) {
    Signature::Input& input = signature.inputs.emplace_back(formal.GetName());
    input.is_optional = formal.GetOption() == ::onnx::OpSchema::Optional;
    input.is_variadic = formal.GetOption() == ::onnx::OpSchema::Variadic;
    for (int64_t number = 0; number <= ::onnx::TensorProto::DataType_MAX; ++number) {
      const std::string name = fmt::format("tensor({})", absl::AsciiStrToLower(data_type_name(number)));
      const auto is_named = [&](::onnx::DataType allowed) { return *allowed == name; };
      const std::optional<DType> type = dtype_of(number);
      if (type && std::ranges::any_of(formal.GetTypes(), is_named)) input.types.push_back(*type);
    }
  }
  for (const auto& [name, attribute] : schema.attributes()) {
    Attribute& kind = signature.attributes[name];
    if (attribute.type == ::onnx::AttributeProto::INT) kind = int64_t{0};
    if (attribute.type == ::onnx::AttributeProto::FLOAT) kind = 0.0F;
    if (attribute.type == ::onnx::AttributeProto::STRING) kind = std::string();
  }
  return signature;
}

void describe(::onnx::ValueInfoProto& value, const std::string& name, const InputSpec& spec) {
  value.set_name(name);
  auto& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(data_type_of(spec.dtype));
  if (!spec.shape) return;
  auto& shape = *type.mutable_shape();
  for (const Dimension& size : *spec.shape) {
    auto& dim = *shape.add_dim();
    if (const auto* fixed = std::get_if<int64_t>(&size)) dim.set_dim_value(*fixed);
    if (const auto* open = std::get_if<std::string>(&size); open != nullptr && !open->empty())
      dim.set_dim_param(*open);
  }
}

}  // namespace

const Signature* signature_of(const std::string& type, int64_t opset) {
  static std::mutex mutex;
  static std::map<const ::onnx::OpSchema*, Signature> known;
  const ::onnx::OpSchema* schema = ::onnx::OpSchemaRegistry::Schema(type, static_cast<int>(opset));
  if (schema == nullptr || schema->Deprecated()) return nullptr;
  const std::scoped_lock lock(mutex);
  if (!known.contains(schema)) known.emplace(schema, signature_in(*schema));
  return &known.at(schema);
}

std::string encode_model(const Model& model) {
  ::onnx::ModelProto proto;
  // The oldest version that goes with the opset, which the most tools read.
  proto.set_ir_version(model.opset <= 18 ? 8 : model.opset <= 20 ? 9 : model.opset <= 22 ? 10 : 11);
  proto.add_opset_import()->set_version(model.opset);
  ::onnx::GraphProto& graph = *proto.mutable_graph();
  graph.set_name("model");
  for (const InputSpec& input : model.inputs) describe(*graph.add_input(), input.name, input);
  for (const auto& [name, array] : model.initializers) *graph.add_initializer() = tensor_message(name, array);
  for (const Operation& node : model.nodes) *graph.add_node() = node_message(node);
  for (const std::string& name : model.outputs) describe(*graph.add_output(), name, model.declared.at(name));
  return proto.SerializeAsString();
}

void check_against_specification(std::string_view bytes) {
  ::onnx::ModelProto proto = parse_model(bytes);
  try {
    ::onnx::checker::check_model(proto);
    ::onnx::shape_inference::InferShapes(proto, ::onnx::OpSchemaRegistry::Instance(),
                                         ::onnx::ShapeInferenceOptions(true, 1, true));
  } catch (const std::runtime_error& error) {
    fail("{}", error.what());
  } catch (const std::logic_error& error) {
    fail("{}", error.what());  // the library has errors of both kinds for a bad model
  }
}

std::string model_text(std::string_view bytes) {
  ::onnx::ModelProto proto = parse_model(bytes);
  for (::onnx::TensorProto& stored : *proto.mutable_graph()->mutable_initializer()) {
    const bool is_printable = stored.data_type() != ::onnx::TensorProto::FLOAT16;
    if (stored.raw_data().size() > kMostBytesShown || !is_printable) stored.clear_raw_data();
  }
  return ::onnx::ProtoToString(proto);
}

}  // namespace tenet::onnx
