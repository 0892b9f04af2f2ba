#pragma once

// Between the onnx library's messages and Tenet's values. The readers throw InputError.

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <functional>

#include "front/onnx/model.h"

namespace tenet::onnx {

/// The values of a tensor, from the message or from a file that lies beside or below the file `model`. With
/// `mapped`, a large such file is added to those and not read.
Array values_of(const ::onnx::TensorProto& tensor, DType dtype, const std::filesystem::path& model,
                MappedFiles* mapped = nullptr);

/// The values of a tensor whose bytes are this part of the file. They are mapped, if they can be.
Array values_of(const ::onnx::TensorProto& tensor, DType dtype, const FileBytes& file,
                std::string_view bytes);

/// Whether mapping the file saves enough memory that a loaded model may depend on it.
bool is_worth_mapping(const std::filesystem::path& path);

/// A sparse tensor with its zeros written out.
Array values_of(const ::onnx::SparseTensorProto& tensor, DType dtype, const std::filesystem::path& model);

/// Where a tensor's data lies, if that is in a file beside or below the file `model`.
struct ExternalData {
  std::filesystem::path path;
  uint64_t offset = 0;
  uint64_t length = 0;  ///< up to the file's end, if the tensor does not say
};
ExternalData external_data_of(const ::onnx::TensorProto& tensor, const std::filesystem::path& model);

/// Calls `visit` on each tensor in the message, at any depth.
void for_each_tensor(google::protobuf::Message& message,
                     const std::function<void(::onnx::TensorProto&)>& visit);

::onnx::TensorProto tensor_message(const std::string& name, const Array& values);
::onnx::NodeProto node_message(const Operation& node);

::onnx::TensorProto::DataType data_type_of(DType dtype);

/// A symbolic size is given by its text. A null tensor gives an empty message.
::onnx::TypeProto type_message(UOp tensor);

::onnx::ModelProto parse_model_file(const std::string& path);
::onnx::ModelProto parse_model(std::string_view bytes);

bool is_default_domain(std::string_view domain);
int64_t default_opset(const ::onnx::ModelProto& proto);

/// These take the tensors out of the message. `path` is the model's file, or empty if it has none.
Model read_model(::onnx::ModelProto& proto, const std::filesystem::path& path);
/// Gives nothing if the node holds a tensor of a type that Tenet lacks.
std::optional<Operation> read_operation(::onnx::NodeProto& proto, const std::filesystem::path& path);

/// A function that has no external data. Its tensors are taken out of the message.
Function read_function(::onnx::FunctionProto& proto);

}  // namespace tenet::onnx
