#include "front/onnx/definitions.h"

#include <onnx/checker.h>
#include <onnx/defs/attr_proto_util.h>
#include <onnx/defs/schema.h>

#include "front/onnx/proto.h"

namespace tenet::onnx {
namespace {

::onnx::AttributeProto message_of(const std::string& name, const Attribute& attribute) {
  return std::visit(
      [&]<class T>(const T& value) -> ::onnx::AttributeProto {
        if constexpr (std::is_same_v<T, Subgraph>) {
          ::onnx::GraphProto graph;
          if (!graph.ParseFromString(value->serialized)) fail("the graph `{}` cannot be read", name);
          return ::onnx::MakeAttribute(name, graph);
        } else if constexpr (requires { ::onnx::MakeAttribute(name, value); }) {
          return ::onnx::MakeAttribute(name, value);
        } else {
          fail("the attribute `{}` has the wrong type", name);
        }
      },
      attribute);
}

::onnx::NodeProto message_of(const Operation& node) {
  ::onnx::NodeProto proto;
  const size_t dot = node.type.rfind('.');
  if (dot != std::string::npos) proto.set_domain(node.type.substr(0, dot));
  proto.set_op_type(node.type.substr(dot + 1));
  proto.set_name(node.name);
  for (const std::string& name : node.inputs) proto.add_input(name);
  for (const std::string& name : node.outputs) proto.add_output(name);
  for (const auto& [name, value] : node.attributes) *proto.add_attribute() = message_of(name, value);
  return proto;
}

::onnx::TypeProto type_message(UOp tensor) {
  ::onnx::TypeProto proto;
  if (!tensor) return proto;
  proto.mutable_tensor_type()->set_elem_type(data_type_of(tensor.dtype()));
  auto& shape = *proto.mutable_tensor_type()->mutable_shape();
  for (const Size& size : tensor.sizes()) {
    auto& dimension = *shape.add_dim();
    size.is_fixed() ? dimension.set_dim_value(size.constant()) : dimension.set_dim_param(format_as(size));
  }
  return proto;
}

Function expand(const ::onnx::NodeProto& node, std::span<const UOp> inputs, int opset) {
  const ::onnx::OpSchema* schema = ::onnx::OpSchemaRegistry::Schema(node.op_type(), opset, node.domain());
  if (schema == nullptr) fail("opset {} does not have this operator", opset);
  schema->Verify(node);
  ::onnx::FunctionProto proto;
  if (schema->HasContextDependentFunction()) {
    std::vector<::onnx::TypeProto> types;
    for (const UOp input : inputs) types.push_back(type_message(input));
    if (!schema->BuildContextDependentFunction(::onnx::FunctionBodyBuildContextImpl(node, types), proto))
      fail("ONNX does not define it for these inputs and attributes");
  } else if (schema->HasFunction()) {
    proto = *schema->GetFunction();
  } else {
    fail("ONNX gives it no definition in opset {}", opset);
  }
  for (const auto& [name, attribute] : schema->attributes()) {
    if (attribute.default_value.has_type()) *proto.add_attribute_proto() = attribute.default_value;
  }
  return read_function(proto);
}

}  // namespace

Function definition_of(const Operation& node, std::span<const UOp> inputs, int64_t opset) {
  try {
    return expand(message_of(node), inputs, static_cast<int>(opset));
  } catch (const std::runtime_error& error) {
    fail("{}", error.what());
  } catch (const std::logic_error& error) {
    fail("{}", error.what());  // the library has errors of both kinds for a bad node
  }
}

}  // namespace tenet::onnx
