#include "front/optimizer/opaque_types.h"

#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <cmath>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/ops/movement.h"

namespace tenet::optimizer {
namespace {

using ::onnx::TypeProto;
using TypesByName = std::unordered_map<std::string, TypeProto*>;

/// ONNX's inference reads constants only for sizes, axes and scales.
constexpr int64_t kMostElementsShown = 64;
constexpr double kGreatestScale = 1024;

constexpr std::string_view kBroadcasting =
    "Add Sub Mul Div Mod Pow Max Min Sum Mean And Or Xor Where Equal Less LessOrEqual Greater GreaterOrEqual "
    "PRelu";

/// For other operators, ONNX's inference gives sizes that no runtime does: it rounds a Resize in its own way,
/// and does not broadcast in an Einsum. For these it only copies sizes, or adds and multiplies them.
constexpr std::string_view kRightlyInferred =
    "Abs Neg Relu LeakyRelu Sigmoid Tanh Erf Gelu Exp Log Sqrt Reciprocal Sin Cos Floor Ceil Round Clip Not "
    "IsNaN "
    "Cast CastLike Identity Dropout Transpose Squeeze Unsqueeze Flatten Split Tile Pad Trilu CumSum Shape "
    "Size "
    "ConstantOfShape Gather GatherElements GatherND ScatterElements ScatterND NonZero TopK ArgMax ArgMin "
    "ReduceSum "
    "ReduceMean ReduceMax ReduceMin ReduceProd ReduceL2 Softmax LogSoftmax BatchNormalization "
    "InstanceNormalization "
    "LayerNormalization RMSNormalization GlobalAveragePool GlobalMaxPool Gemm LSTM GRU RNN RotaryEmbedding "
    "QuantizeLinear DequantizeLinear DynamicQuantizeLinear";

/// For these it is right about the batch and the channels.
constexpr std::string_view kWindowed =
    "Conv ConvTranspose ConvInteger QLinearConv MaxPool AveragePool LpPool";

bool is_among(const std::string& type, std::string_view words) {
  return fmt::format(" {} ", words).find(fmt::format(" {} ", type)) != std::string::npos;
}

UOp operand_of(const Step& step, size_t position) {
  return position < step.inputs.size() && step.inputs[position] != nullptr ? step.inputs[position]->tensor
                                                                           : UOp();
}

int64_t integer_of(const Step& step, std::string_view name, int64_t otherwise) {
  const auto found = std::ranges::find(step.original->attribute(), name, &::onnx::AttributeProto::name);
  return found != step.original->attribute().end() ? found->i() : otherwise;
}

TypeProto without_sizes(TypeProto type, int first_axis = 0) {
  if (!type.has_tensor_type()) return {};
  if (!type.tensor_type().has_shape()) return type;
  auto& shape = *type.mutable_tensor_type()->mutable_shape();
  for (int axis = first_axis; axis < shape.dim_size(); ++axis) shape.mutable_dim(axis)->Clear();
  return type;
}

}  // namespace

OpaqueTypes::OpaqueTypes(const ::onnx::ModelProto& model, const PromisedSizes& promised,
                         NodeImporter& importer)
    : model_(model), promised_(promised), importer_(importer) {
  for (const auto& opset : model.opset_import()) opsets_[opset.domain()] = static_cast<int>(opset.version());
  opsets_[""] = static_cast<int>(importer.opset());
  for (const auto& value : model.graph().value_info()) declared_[value.name()] = &value.type();
  for (const auto& value : model.graph().output()) declared_[value.name()] = &value.type();
}

void OpaqueTypes::type_input(Value& value, const TypeProto& declared) {
  if (!declared.tensor_type().has_shape()) return assign(value, declared, std::nullopt);
  Sizes sizes;
  for (const auto& dimension : declared.tensor_type().shape().dim()) {
    const std::string& name = dimension.dim_param();
    if (dimension.has_dim_value() && dimension.dim_value() >= 0) {
      sizes.emplace_back(dimension.dim_value());
    } else if (promised_.contains(name)) {
      sizes.push_back(promised_.at(name));
    } else {
      sizes.push_back(fresh_size());
    }
  }
  assign(value, declared, sizes);
}

void OpaqueTypes::type_initializer(Value& value, const ::onnx::TensorProto& stored) {
  TypeProto type;
  type.mutable_tensor_type()->set_elem_type(stored.data_type());
  assign(value, type, Sizes(stored.dims().begin(), stored.dims().end()));
}

void OpaqueTypes::type_results(const Step& step, std::span<const UOp> imported) {
  const std::vector<TypeProto> types = inferred_types(step);
  std::optional<Sizes> own;
  try {
    own = own_sizes(step);
  } catch (const InputError&) {
    own.reset();  // the node is not valid, or a size is too large
  }
  for (size_t position = 0; position < step.outputs.size(); ++position) {
    Value* value = step.outputs[position];
    if (value == nullptr) continue;
    if (position < imported.size()) own = imported[position].sizes();
    const bool is_inferred =
        position < types.size() && types[position].value_case() != TypeProto::VALUE_NOT_SET;
    const TypeProto type = is_inferred                       ? types[position]
                           : declared_.contains(value->name) ? without_sizes(*declared_.at(value->name))
                                                             : TypeProto();
    assign(*value, type, own ? own : sizes_of_type(type));
  }
}

UOp OpaqueTypes::demanded_operand(const Step& step) {
  const std::string& type = step.operation.type;
  const UOp operand = operand_of(step, 0);
  const UOp weights = operand_of(step, 1);
  if (!weights || step.inputs[0] == nullptr || weights.is_symbolic() || ops::rank(weights) < 2) return {};
  int64_t rank = ops::rank(weights);
  int64_t axis = 1;
  int64_t channels = 0;
  if (type == "Conv") {
    channels = weights.shape()[1] * std::clamp<int64_t>(integer_of(step, "group", 1), 0, weights.shape()[0]);
  } else if (type == "Gemm" && importer_.opset() < 29) {
    axis = integer_of(step, "transA", 0) != 0 ? 0 : 1;
    channels = weights.shape()[integer_of(step, "transB", 0) != 0 ? 1 : 0];
  } else if (type == "MatMul" && operand && ops::rank(operand) > 0) {
    channels = weights.shape()[rank - 2];
    rank = ops::rank(operand);
    axis = rank - 1;
  } else {
    return {};
  }
  if (operand && (ops::rank(operand) != rank || operand.sizes()[axis].is_fixed())) return {};
  Sizes sizes = operand ? operand.sizes() : Sizes();
  while (std::ssize(sizes) < rank) sizes.push_back(fresh_size());
  return fresh_param(weights.dtype(), with_size(sizes, axis, channels));
}

UOp OpaqueTypes::fresh_param(DType dtype, const Sizes& sizes) {
  try {
    return make_param(importer_.graph(), fmt::format("v{}", param_count_++),
                      TensorType::of_sizes(dtype, sizes));
  } catch (const InputError&) {
    return {};  // too large, or of too many axes
  }
}

std::optional<Sizes> OpaqueTypes::sizes_of_type(const TypeProto& type) {
  if (!type.tensor_type().has_shape()) return std::nullopt;
  Sizes sizes;
  for (const auto& dimension : type.tensor_type().shape().dim()) {
    const auto known = by_text_.find(dimension.dim_param());
    sizes.push_back(dimension.has_dim_value() && dimension.dim_value() >= 0 ? Size(dimension.dim_value())
                    : known != by_text_.end()                               ? known->second
                                                                            : fresh_size());
  }
  return sizes;
}

void OpaqueTypes::assign(Value& value, const TypeProto& type, const std::optional<Sizes>& sizes) {
  const std::optional<DType> dtype = onnx::dtype_of(type.tensor_type().elem_type());
  if (dtype && sizes) value.tensor = fresh_param(*dtype, *sizes);
  if (value.tensor || !type.has_tensor_type()) return;
  auto& foreign = *foreign_[&value].mutable_tensor_type();
  foreign.set_elem_type(type.tensor_type().elem_type());
  if (sizes) foreign.mutable_shape();
  for (const Size& size : sizes.value_or(Sizes())) {
    auto& dimension = *foreign.mutable_shape()->add_dim();
    if (size.is_fixed()) dimension.set_dim_value(size.constant());
  }
}

std::vector<TypeProto> OpaqueTypes::inferred_types(const Step& step) {
  const ::onnx::OpSchema* schema = schema_of(*step.original, model_);
  if (schema == nullptr || !schema->has_type_and_shape_inference_function()) return {};
  std::deque<TypeProto> types;
  std::deque<::onnx::TensorProto> constants;
  TypesByName types_by_name;
  std::unordered_map<std::string, const ::onnx::TensorProto*> constants_by_name;
  for (const auto& group : {step.inputs, step.captured}) {
    for (const Value* value : group) {
      if (value == nullptr) continue;
      const UOp tensor = value->tensor;
      if (!tensor && !foreign_.contains(value)) return {};
      types_by_name[value->name] =
          &types.emplace_back(tensor ? onnx::type_message(tensor) : foreign_.at(value));
      if (!tensor) continue;
      for (const Size& size : tensor.sizes()) by_text_.emplace(format_as(size), size);
      if (importer_.is_constant(tensor) && element_count(tensor.shape()) <= kMostElementsShown)
        constants_by_name[value->name] =
            &constants.emplace_back(onnx::tensor_message("", importer_.value_of(tensor)));
    }
  }
  ::onnx::NodeProto node = *step.original;  // inference writes into its subgraphs
  const ::onnx::shape_inference::ModelLocalFunctionsMap no_functions;
  const ::onnx::ShapeInferenceOptions options;
  ::onnx::shape_inference::GraphInferenceContext outer(types_by_name, opsets_, nullptr, no_functions);
  ::onnx::shape_inference::InferenceContextImpl context(node, types_by_name, constants_by_name, {}, options,
                                                        nullptr, &outer);
  try {
    schema->Verify(*step.original);
    schema->GetTypeAndShapeInferenceFunction()(context);
  } catch (const std::exception&) {
    return {};
  }
  std::vector<TypeProto> results;
  const std::string& name = step.operation.type;
  for (size_t position = 0; position < context.getNumOutputs(); ++position) {
    const TypeProto& type = *context.getOutputType(position);
    results.push_back(
        is_among(name, kRightlyInferred) ? type : without_sizes(type, is_among(name, kWindowed) ? 2 : 0));
  }
  return results;
}

/// For the operators whose sizes ONNX's inference loses as soon as one is symbolic.
std::optional<Sizes> OpaqueTypes::own_sizes(const Step& step) {
  const std::string& type = step.operation.type;
  std::vector<Sizes> operands;
  for (const Value* input : step.inputs) {
    if (input != nullptr && !input->tensor) return std::nullopt;
    if (input != nullptr) operands.push_back(input->tensor.sizes());
  }
  // Before opset 7, broadcasting did not follow NumPy.
  if (!operand_of(step, 0) || importer_.opset() < 7) return std::nullopt;
  if (type == "Reshape") return reshaped_sizes(step);
  if (type == "Slice") return sliced_sizes(step);
  if (type == "Resize" && importer_.opset() >= 11) return resized_sizes(step);
  if (is_among(type, kBroadcasting)) return broadcast_together(operands);
  if (const std::optional<Sizes> shape =
          type == "Expand" ? importer_.sizes_in(operand_of(step, 1)) : std::nullopt)
    return broadcast_together(std::array{operands[0], *shape});
  if (type == "MatMul" && operands.size() == 2 && operands[0].size() >= 2 && operands[1].size() >= 2) {
    const Sizes last = {operands[0].end()[-2], operands[1].back()};
    for (Sizes& sizes : operands) sizes.resize(sizes.size() - 2);
    Sizes sizes = broadcast_together(operands);
    sizes.insert(sizes.end(), last.begin(), last.end());
    return sizes;
  }
  if (type != "Concat") return std::nullopt;
  const int64_t axis = ops::resolve_axis(integer_of(step, "axis", 0), std::ssize(operands[0]));
  Size total;
  for (const Sizes& sizes : operands) {
    if (sizes.size() != operands[0].size()) return std::nullopt;
    total = total + sizes[axis];
  }
  return with_size(operands[0], axis, total);
}

std::optional<Sizes> OpaqueTypes::reshaped_sizes(const Step& step) {
  const UOp x = operand_of(step, 0);
  std::optional<Sizes> sizes = importer_.sizes_in(operand_of(step, 1));
  if (!sizes) return std::nullopt;
  Size others = 1;
  for (int64_t axis = 0; axis < std::ssize(*sizes); ++axis) {
    Size& size = (*sizes)[axis];
    if (size == 0 && integer_of(step, "allowzero", 0) == 0) size = ops::size_of(x, axis);
    if (size != -1 && size.least() < 0) return std::nullopt;
    if (size != -1) others = others * size;
  }
  const std::optional<Size> rest = product_of(x.sizes()).divided_by(others);
  std::ranges::replace(*sizes, Size(-1), rest ? *rest : fresh_size());
  return sizes;
}

std::optional<Sizes> OpaqueTypes::sliced_sizes(const Step& step) {
  Sizes sizes = operand_of(step, 0).sizes();
  const std::optional<Sizes> starts = importer_.sizes_in(operand_of(step, 1));
  const std::optional<Sizes> ends = importer_.sizes_in(operand_of(step, 2));
  std::optional<Sizes> axes = importer_.sizes_in(operand_of(step, 3));
  if (starts && !operand_of(step, 3)) axes = sizes_of(ops::axis_range(0, std::ssize(*starts)));
  if (!axes || !all_fixed(*axes)) return std::nullopt;
  const bool is_prefix =
      starts == Sizes(axes->size(), 0) && ends && ends->size() == axes->size() &&
      (!operand_of(step, 4) || importer_.sizes_in(operand_of(step, 4)) == Sizes(axes->size(), 1));
  for (size_t i = 0; i < axes->size(); ++i) {
    Size& size = sizes[ops::resolve_axis((*axes)[i].constant(), std::ssize(sizes))];
    const bool has_end = is_prefix && size.least() > 0 && (*ends)[i].least() >= 0;
    size = fresh_size();
    if (has_end) slice_ends_.emplace(size, (*ends)[i]);
  }
  return sizes;
}

/// Only a whole scale leaves no doubt about rounding.
std::optional<Sizes> OpaqueTypes::resized_sizes(const Step& step) {
  for (const ::onnx::AttributeProto& attribute : step.original->attribute()) {
    if (attribute.name() == "axes" || attribute.s() == "tf_crop_and_resize" ||
        (attribute.name() == "keep_aspect_ratio_policy" && attribute.s() != "stretch"))
      return std::nullopt;
  }
  Sizes sizes = operand_of(step, 0).sizes();
  if (const std::optional<Sizes> given = importer_.sizes_in(operand_of(step, 3));
      given && given->size() == sizes.size())
    return given;
  const UOp scales = operand_of(step, 2);
  if (!scales || !importer_.is_constant(scales) || scales.shape() != Shape{std::ssize(sizes)} ||
      !is_float(scales.dtype()))
    return std::nullopt;
  const Array values = importer_.value_of(scales);
  for (int64_t axis = 0; axis < values.size(); ++axis) {
    const double scale = values.at(axis).as_double();
    const bool is_whole = scale >= 1 && scale <= kGreatestScale && scale == std::floor(scale);
    sizes[axis] = is_whole ? sizes[axis] * static_cast<int64_t>(scale) : fresh_size();
  }
  return sizes;
}

Size OpaqueTypes::broadcast_together(std::set<Size> sizes) {
  for (const Size& size : std::set(sizes)) {
    if (!broadcast_from_.contains(size)) continue;
    sizes.erase(size);
    sizes.merge(std::set(broadcast_from_.at(size)));
  }
  // The first n rows of a table, beside n tokens: there are n, or one that is broadcast, or the node fails.
  for (const Size& size : std::set(sizes)) {
    if (size == 1 || (slice_ends_.contains(size) && sizes.contains(slice_ends_.at(size)))) sizes.erase(size);
  }
  if (const auto fixed = std::ranges::find_if(sizes, &Size::is_fixed); fixed != sizes.end()) return *fixed;
  if (sizes.size() <= 1) return sizes.empty() ? 1 : *sizes.begin();
  if (!broadcasts_.contains(sizes)) broadcast_from_.emplace(broadcasts_[sizes] = fresh_size(), sizes);
  return broadcasts_.at(sizes);
}

Sizes OpaqueTypes::broadcast_together(std::span<const Sizes> operands) {
  Sizes result(std::ranges::max(operands, {}, &Sizes::size).size());
  for (size_t back = 1; back <= result.size(); ++back) {
    std::set<Size> met;
    for (const Sizes& sizes : operands) {
      if (back <= sizes.size()) met.insert(sizes[sizes.size() - back]);
    }
    result[result.size() - back] = broadcast_together(std::move(met));
  }
  return result;
}

const ::onnx::OpSchema* schema_of(const ::onnx::NodeProto& node, const ::onnx::ModelProto& model) {
  if (onnx::is_default_domain(node.domain()))
    return ::onnx::OpSchemaRegistry::Schema(node.op_type(), static_cast<int>(onnx::default_opset(model)));
  const auto opset =
      std::ranges::find(model.opset_import(), node.domain(), &::onnx::OperatorSetIdProto::domain);
  if (opset == model.opset_import().end()) return nullptr;
  return ::onnx::OpSchemaRegistry::Schema(node.op_type(), static_cast<int>(opset->version()), node.domain());
}

bool is_valid_node(::onnx::NodeProto node, std::span<const UOp> inputs, int64_t opset) {
  const ::onnx::OpSchema* schema = ::onnx::OpSchemaRegistry::Schema(node.op_type(), static_cast<int>(opset));
  if (schema == nullptr) return false;
  std::deque<TypeProto> types;
  TypesByName types_by_name;
  node.clear_input();
  for (const UOp input : inputs) {
    node.add_input(input ? fmt::to_string(types.size()) : "");
    if (input) types_by_name[*node.input().rbegin()] = &types.emplace_back(onnx::type_message(input));
  }
  const ::onnx::ShapeInferenceOptions options;
  ::onnx::shape_inference::InferenceContextImpl context(node, types_by_name, {}, {}, options);
  try {
    schema->Verify(node);
    schema->CheckInputOutputType(context);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace tenet::optimizer
