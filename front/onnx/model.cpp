#include "front/onnx/model.h"

#include <fcntl.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <onnx/onnx_pb.h>

#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "front/context.h"
#include "front/npy.h"

namespace tenet::onnx {
namespace {

namespace fs = std::filesystem;
using ::onnx::AttributeProto;
using ::onnx::TensorProto;

constexpr int kReadBlock = 1 << 18;

bool is_default_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

/// Each value gives its low bytes to one element, which is how the typed fields hold the narrow types.
template <class Field>
Array from_field(DType dtype, const Shape& shape, const Field& values) {
  if (values.size() != element_count(shape)) {
    fail("{} takes {} values, and it has {}", TensorType{dtype, shape}, element_count(shape), values.size());
  }
  Array array(dtype, shape);
  for (int i = 0; i < values.size(); ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, &values[i], sizeof values[i]);
    array.set(i, Scalar::from_bits(dtype, bits));
  }
  return array;
}

Array embedded_values(const TensorProto& tensor, DType dtype) {
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  if (tensor.has_raw_data()) return array_from_bytes(dtype, shape, tensor.raw_data());
  switch (dtype) {
    case DType::F32: return from_field(dtype, shape, tensor.float_data());
    case DType::F64: return from_field(dtype, shape, tensor.double_data());
    case DType::I64: return from_field(dtype, shape, tensor.int64_data());
    case DType::U32:
    case DType::U64: return from_field(dtype, shape, tensor.uint64_data());
    default: return from_field(dtype, shape, tensor.int32_data());
  }
}

uint64_t byte_count_in(std::string_view text) {
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) fail("{:?} is not a number of bytes", text);
  return count;
}

Array external_values(const TensorProto& tensor, DType dtype, const fs::path& folder) {
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  const uint64_t needed = element_count(shape) * byte_size(dtype);
  fs::path location;
  uint64_t offset = 0;
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = fs::path(entry.value()).lexically_normal();
    if (entry.key() == "offset") offset = byte_count_in(entry.value());
    if (entry.key() == "length" && byte_count_in(entry.value()) != needed) {
      fail("{} takes {} bytes, and it has {}", TensorType{dtype, shape}, needed, entry.value());
    }
  }
  if (location.empty() || location.is_absolute() || *location.begin() == "..") {
    fail("its data must lie under the model's folder, not at {:?}", location.string());
  }
  const fs::path path = folder / location;
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  if (error) fail("cannot read its data from {}: {}", path.string(), error.message());
  if (offset > size || needed > size - offset) fail("its data runs past the end of {}", path.string());

  Array array(dtype, shape);
  char* bytes = reinterpret_cast<char*>(array.data());
  if (!std::ifstream(path, std::ios::binary).seekg(offset).read(bytes, needed)) {
    fail("cannot read its data from {}", path.string());
  }
  return dtype == DType::Bool ? array_from_bytes(dtype, shape, {bytes, needed}) : array;
}

class Reader {
 public:
  explicit Reader(fs::path folder) : folder_(std::move(folder)) {}

  Model read(::onnx::ModelProto& proto) {
    if (!proto.has_graph()) fail("it is not an ONNX model: it has no graph");
    for (const auto& opset : proto.opset_import()) {
      if (is_default_domain(opset.domain())) model_.opset = opset.version();
    }
    ::onnx::GraphProto& graph = *proto.mutable_graph();
    for (TensorProto& tensor : *graph.mutable_initializer()) {
      const std::string name = tensor.name();
      if (!model_.initializers.emplace(name, take(tensor, fmt::format("initializer {:?}", name))).second) {
        fail("two initializers are named {:?}", name);
      }
    }
    for (const auto& sparse : graph.sparse_initializer()) {
      model_.unsupported.emplace_back("a sparse tensor",
                                      fmt::format("initializer {:?}", sparse.values().name()));
    }
    for (const auto& input : graph.input()) model_.inputs.push_back(input_spec(input));
    for (auto& node : *graph.mutable_node()) model_.nodes.push_back(operation(node));
    for (const auto& output : graph.output()) model_.outputs.push_back(output.name());
    return std::move(model_);
  }

 private:
  std::optional<DType> supported(int64_t data_type, const std::string& where) {
    const std::optional<DType> dtype = dtype_of(data_type);
    if (!dtype) model_.unsupported.emplace_back("the type " + data_type_name(data_type), where);
    return dtype;
  }

  /// Frees the message's copy of the values, so that the next tensor can reuse its memory.
  Array take(TensorProto& tensor, const std::string& where) {
    const std::optional<DType> dtype = supported(tensor.data_type(), where);
    if (!dtype) return {};
    Array values = in_context(where, [&] {
      const bool external = tensor.data_location() == TensorProto::EXTERNAL;
      return external ? external_values(tensor, *dtype, folder_) : embedded_values(tensor, *dtype);
    });
    TensorProto().Swap(&tensor);
    return values;
  }

  InputSpec input_spec(const ::onnx::ValueInfoProto& input) {
    InputSpec spec{.name = input.name(), .optional = model_.initializers.contains(input.name())};
    const std::string where = fmt::format("input {:?}", spec.name);
    if (!input.type().has_tensor_type()) {
      model_.unsupported.emplace_back("a value that is not a tensor", where);
      return spec;
    }
    const auto& type = input.type().tensor_type();
    spec.dtype = supported(type.elem_type(), where).value_or(DType::Void);
    if (type.has_shape()) spec.shape.emplace();
    for (const auto& dim : type.shape().dim()) {
      // Some exporters write an open size as -1, or as "?".
      if (dim.has_dim_value() && dim.dim_value() >= 0) {
        spec.shape->emplace_back(dim.dim_value());
      } else {
        spec.shape->emplace_back(dim.dim_param() == "?" ? std::string() : dim.dim_param());
      }
    }
    return spec;
  }

  Operation operation(::onnx::NodeProto& proto) {
    Operation node{.type = (is_default_domain(proto.domain()) ? "" : proto.domain() + ".") + proto.op_type(),
                   .inputs = {proto.input().begin(), proto.input().end()},
                   .outputs = {proto.output().begin(), proto.output().end()},
                   .name = proto.name()};
    for (AttributeProto& given : *proto.mutable_attribute())
      node.attributes[given.name()] = attribute(given, node);
    return node;
  }

  Attribute attribute(AttributeProto& proto, const Operation& node) {
    switch (proto.type()) {
      case AttributeProto::INT: return proto.i();
      case AttributeProto::FLOAT: return proto.f();
      case AttributeProto::STRING: return proto.s();
      case AttributeProto::INTS: return Ints(proto.ints().begin(), proto.ints().end());
      case AttributeProto::FLOATS: return std::vector<float>(proto.floats().begin(), proto.floats().end());
      case AttributeProto::TENSOR: return take(*proto.mutable_t(), node.label());
      default: return {};
    }
  }

  fs::path folder_;
  Model model_;
};

}  // namespace

std::string Operation::label() const {
  if (name.empty() && !outputs.empty()) return fmt::format("the node that gives {:?}", outputs.front());
  return fmt::format("node {:?}", name);
}

Model read_model(const std::string& path) {
  return in_context(path, [&] {
    // Parsing from the file, not from a copy of it, saves one pass over the weights.
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) fail("cannot read it: {}", std::strerror(errno));
    google::protobuf::io::FileInputStream stream(descriptor, kReadBlock);
    stream.SetCloseOnDelete(true);
    ::onnx::ModelProto proto;
    const bool parsed = proto.ParseFromZeroCopyStream(&stream);
    if (stream.GetErrno() != 0) fail("cannot read it: {}", std::strerror(stream.GetErrno()));
    if (!parsed) fail("it is not an ONNX model, or it is truncated");
    return Reader(fs::path(path).parent_path()).read(proto);
  });
}

Array decode_tensor(std::string_view bytes) {
  TensorProto tensor;
  if (!tensor.ParseFromString(bytes) || !tensor.has_data_type()) {
    fail("it is not an ONNX TensorProto, or it is truncated");
  }
  const std::optional<DType> dtype = dtype_of(tensor.data_type());
  if (!dtype) fail("its element type {} is not supported", data_type_name(tensor.data_type()));
  if (tensor.data_location() == TensorProto::EXTERNAL) fail("its values are stored in another file");
  return embedded_values(tensor, *dtype);
}

std::optional<DType> dtype_of(int64_t data_type) {
  switch (data_type) {
    case TensorProto::BOOL: return DType::Bool;
    case TensorProto::INT8: return DType::I8;
    case TensorProto::INT16: return DType::I16;
    case TensorProto::INT32: return DType::I32;
    case TensorProto::INT64: return DType::I64;
    case TensorProto::UINT8: return DType::U8;
    case TensorProto::UINT16: return DType::U16;
    case TensorProto::UINT32: return DType::U32;
    case TensorProto::UINT64: return DType::U64;
    case TensorProto::FLOAT16: return DType::F16;
    case TensorProto::BFLOAT16: return DType::BF16;
    case TensorProto::FLOAT: return DType::F32;
    case TensorProto::DOUBLE: return DType::F64;
    default: return std::nullopt;
  }
}

std::string data_type_name(int64_t data_type) {
  const bool known = std::in_range<int>(data_type) && TensorProto::DataType_IsValid(data_type);
  if (!known) return fmt::format("number {}", data_type);
  return TensorProto::DataType_Name(static_cast<TensorProto::DataType>(data_type));
}

}  // namespace tenet::onnx
