// Operators that are built from the function bodies by which the onnx library defines them.

#include <onnx/checker.h>
#include <onnx/defs/attr_proto_util.h>
#include <onnx/defs/schema.h>

#include "front/onnx/operator.h"
#include "front/onnx/proto.h"
#include "ir/ops/elementwise.h"

namespace tenet::onnx {
namespace {

::onnx::AttributeProto message_of(const std::string& name, const Attribute& attribute) {
  return std::visit(
      [&]<class T>(const T& value) -> ::onnx::AttributeProto {
        if constexpr (std::is_same_v<T, Subgraph>) {
          ::onnx::GraphProto graph;
          if (!graph.ParseFromString(value->serialized)) fail("the graph `{}` cannot be read", name);
          return ::onnx::MakeAttribute(name, graph);
        } else if constexpr (std::is_same_v<T, Array>) {
          return ::onnx::MakeAttribute(name, tensor_message("", value));
        } else if constexpr (requires { ::onnx::MakeAttribute(name, value); }) {
          return ::onnx::MakeAttribute(name, value);
        } else {
          fail("the attribute `{}` has the wrong type", name);
        }
      },
      attribute);
}

Function schema_function(const ::onnx::NodeProto& node, std::span<const UOp> inputs, int opset) {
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

/// The function by which the onnx library defines this node's operator, for inputs of these types. An input
/// that is left out is null. Throws InputError if the library's checker rejects the node.
Function definition_of(const Operation& node, std::span<const UOp> inputs, int64_t opset) {
  try {
    return schema_function(node_message(node), inputs, static_cast<int>(opset));
  } catch (const std::runtime_error& error) {
    fail("{}", error.what());
  } catch (const std::logic_error& error) {
    fail("{}", error.what());  // the library has errors of both kinds for a bad node
  }
}

Values by_definition(const Call& call) {
  UOps inputs;
  while (inputs.size() < call.inputs.size()) inputs.push_back(call.optional(inputs.size()));
  return call.scope.call(definition_of(call.node, inputs, call.opset), call.node, call.inputs);
}

/// Worked in f32 at least: at 16 bits the sum of a batch's losses overflows long before their mean does.
Values loss_by_definition(const Call& call) {
  Call wide = call;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (call.optional(i)) wide.inputs[i] = ops::widen(call[i]);
  }
  Values results = by_definition(wide);
  for (Value& result : results) {
    if (UOp* tensor = std::get_if<UOp>(&result)) *tensor = ops::astype(*tensor, call[0].dtype());
  }
  return results;
}

}  // namespace

::onnx::NodeProto node_message(const Operation& node) {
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

constexpr OperatorTable kDefinedOperators = {
    {"ai.onnx.preview.FlexAttention", 3, "prob_mod scale score_mod softmax_precision=TYPE", by_definition},
    {"RotaryEmbedding", 4, "interleaved num_heads rotary_embedding_dim", by_definition},
    {"NegativeLogLikelihoodLoss", 3, "ignore_index reduction=none|sum|mean", loss_by_definition},
    {"SoftmaxCrossEntropyLoss", 3, "ignore_index reduction=none|sum|mean", loss_by_definition},
    {"CenterCropPad", 2, "axes", by_definition},
};

}  // namespace tenet::onnx
