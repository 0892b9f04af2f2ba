#include "front/onnx/stored_weights.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/unknown_field_set.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>

#include <functional>

namespace tenet::onnx {
namespace {

using Wire = google::protobuf::internal::WireFormatLite;
/// Gives the new contents of a field, or nothing to drop it.
using FieldEdit = std::function<std::optional<std::string>(std::string_view contents)>;

/// The message with an edit made to each field of bytes that has this number. Clears `is_valid` on an error.
std::string edited(std::string_view message, int number, bool& is_valid, const FieldEdit& edit) {
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(message.data()),
                                            static_cast<int>(message.size()));
  std::string result;
  for (size_t start = 0; is_valid && start < message.size(); start = in.CurrentPosition()) {
    const uint32_t tag = in.ReadTag();
    if (tag != Wire::MakeTag(number, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      is_valid = Wire::SkipField(&in, tag);
      result += message.substr(start, in.CurrentPosition() - start);
      continue;
    }
    int length = 0;
    if (!in.ReadVarintSizeAsInt(&length) || !in.Skip(length)) {
      is_valid = false;
    } else if (const auto contents = edit(message.substr(in.CurrentPosition() - length, length))) {
      google::protobuf::UnknownFieldSet field;
      field.AddLengthDelimited(number, *contents);
      std::string bytes;
      is_valid &= field.SerializeToString(&bytes);
      result += bytes;
    }
  }
  return result;
}

}  // namespace

std::optional<SplitModel> split_off_weights(std::string_view model) {
  SplitModel split;
  bool is_valid = model.size() <= INT32_MAX;
  int position = -1;
  // If the field is repeated, the last counts.
  const auto raw_data = [&](std::string_view bytes) -> std::optional<std::string> {
    split.weights.erase(position);
    if (bytes.size() < kLeastMappedBytes) return std::string(bytes);
    split.weights.emplace(position, bytes);
    return std::nullopt;
  };
  const auto initializer = [&](std::string_view tensor) {
    ++position;
    return edited(tensor, ::onnx::TensorProto::kRawDataFieldNumber, is_valid, raw_data);
  };
  split.rest = edited(model, ::onnx::ModelProto::kGraphFieldNumber, is_valid, [&](std::string_view graph) {
    return edited(graph, ::onnx::GraphProto::kInitializerFieldNumber, is_valid, initializer);
  });
  return is_valid ? std::optional(std::move(split)) : std::nullopt;
}

}  // namespace tenet::onnx
