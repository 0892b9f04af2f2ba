#pragma once

// Between the onnx library's messages and Tenet's values. The readers throw InputError.

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "front/onnx/model.h"

namespace tenet::onnx {

/// The values of a tensor, from the message or from a file that lies beside or below the file `model`.
Array values_of(const ::onnx::TensorProto& tensor, DType dtype, const std::filesystem::path& model);

/// A sparse tensor with its zeros written out.
Array values_of(const ::onnx::SparseTensorProto& tensor, DType dtype, const std::filesystem::path& model);

::onnx::TensorProto::DataType data_type_of(DType dtype);

/// A symbolic size is given by its text. A null tensor gives an empty message.
::onnx::TypeProto type_message(UOp tensor);

/// A function that has no external data. Its tensors are taken out of the message.
Function read_function(::onnx::FunctionProto& proto);

}  // namespace tenet::onnx
