// The values and types of ONNX tensors.

#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>

#include "front/formats/foreign_files.h"
#include "front/formats/npy.h"
#include "front/onnx/proto.h"
#include "front/onnx/stored_weights.h"
#include "support/error_context.h"
#include "support/limits.h"

namespace tenet::onnx {
namespace {

namespace fs = std::filesystem;
using ::onnx::TensorProto;

constexpr std::pair<TensorProto::DataType, DType> kTypes[] = {
    {TensorProto::BOOL, DType::Bool},     {TensorProto::INT8, DType::I8},
    {TensorProto::INT16, DType::I16},     {TensorProto::INT32, DType::I32},
    {TensorProto::INT64, DType::I64},     {TensorProto::UINT8, DType::U8},
    {TensorProto::UINT16, DType::U16},    {TensorProto::UINT32, DType::U32},
    {TensorProto::UINT64, DType::U64},    {TensorProto::FLOAT16, DType::F16},
    {TensorProto::BFLOAT16, DType::BF16}, {TensorProto::FLOAT, DType::F32},
    {TensorProto::DOUBLE, DType::F64}};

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

bool lies_under(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// Links are followed. A download cache may link a model and its data into one other folder, so that counts.
bool lies_beside(const fs::path& file, const fs::path& model) {
  const fs::path real = fs::canonical(file);
  return lies_under(real, fs::canonical(fs::absolute(model).parent_path())) ||
         lies_under(real, fs::canonical(model).parent_path());
}

Array external_values(const TensorProto& tensor, DType dtype, const fs::path& model, MappedFiles* mapped) {
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  const uint64_t needed = element_count(shape) * byte_size(dtype);
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "length" && byte_count_in(entry.value()) != needed)
      fail("{} takes {} bytes, and it has {}", TensorType{dtype, shape}, needed, entry.value());
  }
  const auto [path, offset, length] = external_data_of(tensor, model);
  if (needed > length) fail("its data runs past the end of {}", path.string());
  if (mapped != nullptr && needed >= kLeastMappedBytes && is_worth_mapping(path)) {
    std::shared_ptr<const FileBytes>& file = (*mapped)[path];
    if (!file) file = std::make_shared<FileBytes>(path, UINT64_MAX);
    return values_of(tensor, dtype, *file, file->view().substr(offset, needed));
  }

  Array array(dtype, shape);
  char* bytes = reinterpret_cast<char*>(array.data());
  if (!std::ifstream(path, std::ios::binary).seekg(offset).read(bytes, needed)) {
    fail("cannot read its data from {}", path.string());
  }
  return dtype == DType::Bool ? array_from_bytes(dtype, shape, {bytes, needed}) : array;
}

}  // namespace

ExternalData external_data_of(const TensorProto& tensor, const fs::path& model) {
  if (model.empty()) fail("its data is in another file, so the model must be read from its own");
  fs::path location;
  uint64_t offset = 0;
  std::optional<uint64_t> length;
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = fs::path(entry.value()).lexically_normal();
    if (entry.key() == "offset") offset = byte_count_in(entry.value());
    if (entry.key() == "length") length = byte_count_in(entry.value());
  }
  if (location.empty() || location.is_absolute() || *location.begin() == "..") {
    fail("its data must lie under the model's folder, not at {:?}", location.string());
  }
  const fs::path path = model.parent_path() / location;
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  if (error) fail("cannot read its data from {}: {}", path.string(), error.message());
  if (!lies_beside(path, model)) fail("{:?} is a link that leaves the model's folder", location.string());
  if (offset == 0 || size < kLongestLfsPointer) in_context(path.string(), [&] { refuse_foreign_file(path); });
  if (offset > size || length > size - offset) fail("its data runs past the end of {}", path.string());
  return {path, offset, length.value_or(size - offset)};
}

/// The recursion is no deeper than protobuf's own limit on nesting.
void for_each_tensor(google::protobuf::Message& message, const std::function<void(TensorProto&)>& visit) {
  if (auto* tensor = google::protobuf::DynamicCastMessage<TensorProto>(&message)) return visit(*tensor);
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const google::protobuf::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) for_each_tensor(*reflection.MutableMessage(&message, field), visit);
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i)
      for_each_tensor(*reflection.MutableRepeatedMessage(&message, field, i), visit);
  }
}

TensorProto tensor_message(const std::string& name, const Array& values) {
  TensorProto tensor;
  tensor.set_name(name);
  tensor.set_data_type(data_type_of(values.dtype()));
  for (const int64_t size : values.shape()) tensor.add_dims(size);
  tensor.set_raw_data(std::string(bytes_of(values)));
  return tensor;
}

Array values_of(const TensorProto& tensor, DType dtype, const fs::path& model, MappedFiles* mapped) {
  const bool is_external = tensor.data_location() == TensorProto::EXTERNAL;
  return is_external ? external_values(tensor, dtype, model, mapped) : embedded_values(tensor, dtype);
}

Array values_of(const TensorProto& tensor, DType dtype, const FileBytes& file, std::string_view bytes) {
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  std::shared_ptr<std::byte> shared = file.share(bytes);
  // A bool may be any byte, and needs reading.
  if (!shared || dtype == DType::Bool ||
      std::cmp_not_equal(element_count(shape) * byte_size(dtype), bytes.size()))
    return array_from_bytes(dtype, shape, bytes);
  return Array::mapped(dtype, shape, std::move(shared));
}

bool is_worth_mapping(const fs::path& path) {
  constexpr uint64_t kLeastBytes = uint64_t{32} << 20;
  std::error_code error;
  return fs::file_size(path, error) >= kLeastBytes && !error;
}

Array values_of(const ::onnx::SparseTensorProto& tensor, DType dtype, const fs::path& model) {
  const Array values = values_of(tensor.values(), dtype, model);
  Array dense(dtype, Shape(tensor.dims().begin(), tensor.dims().end()));
  if (values.size() == 0) return dense;
  const std::optional<DType> index_type = dtype_of(tensor.indices().data_type());
  if (!index_type || !is_signed(*index_type)) fail("the indices of a sparse tensor must be signed integers");
  const Array indices = values_of(tensor.indices(), *index_type, model);
  // Each value has a coordinate on every axis, or else one position in row-major order.
  const Shape limits = indices.shape().size() == 1 ? Shape{dense.size()} : dense.shape();
  if (dense.size() == 0 || indices.size() != values.size() * std::ssize(limits))
    fail("the indices {} cannot place {} in {}", type_of(indices), type_of(values), type_of(dense));
  for (int64_t i = 0, next = 0; i < values.size(); ++i) {
    int64_t position = 0;
    for (const int64_t limit : limits) {
      const auto index = static_cast<int64_t>(indices.at(next++).as_int());
      if (index < 0 || index >= limit) fail("the index {} lies outside {}", index, type_of(dense));
      position = position * limit + index;
    }
    dense.set(position, values.at(i));
  }
  return dense;
}

Array decode_tensor(std::string_view bytes) {
  TensorProto tensor;
  if (!tensor.ParseFromString(bytes) || !tensor.has_data_type()) {
    fail("it is not an ONNX TensorProto, or it is truncated");
  }
  const std::optional<DType> dtype = dtype_of(tensor.data_type());
  if (!dtype) fail("its element type {} is not supported", data_type_name(tensor.data_type()));
  if (tensor.data_location() == TensorProto::EXTERNAL) fail("its values are stored in another file");
  Array array = embedded_values(tensor, *dtype);
  check_rank(array.shape().size());
  return array;
}

std::optional<DType> dtype_of(int64_t data_type) {
  for (const auto& [number, dtype] : kTypes) {
    if (number == data_type) return dtype;
  }
  return std::nullopt;
}

TensorProto::DataType data_type_of(DType dtype) {
  for (const auto& [number, known] : kTypes) {
    if (known == dtype) return number;
  }
  fail<InternalError>("ONNX has no type {}", dtype);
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

int64_t data_type_number(DType dtype) { return data_type_of(dtype); }

std::string data_type_name(int64_t data_type) {
  const bool known = std::in_range<int>(data_type) && TensorProto::DataType_IsValid(data_type);
  if (!known) return fmt::format("number {}", data_type);
  return TensorProto::DataType_Name(static_cast<TensorProto::DataType>(data_type));
}

}  // namespace tenet::onnx
