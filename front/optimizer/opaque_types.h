#pragma once

// Types for the results of nodes that are not imported, so that the nodes after them can be.

#include <onnx/defs/schema.h>

#include "front/optimizer/importer.h"
#include "front/optimizer/network.h"

namespace tenet::optimizer {

/// What the user has promised of the named dimensions of a model's inputs. Any other may have any size.
using PromisedSizes = std::map<std::string, Size, std::less<>>;

/// Gives each such value a Param of its own. A size that is not known for certain is a new, unbounded one.
///
/// Exporters give one name to unrelated axes, and leave stale sizes in `value_info`. So each open axis of an
/// input has a size of its own, whatever its name, and no declared size of a result is used.
class OpaqueTypes {
 public:
  OpaqueTypes(const ::onnx::ModelProto& model, const PromisedSizes& promised, NodeImporter& importer);

  void type_input(Value& value, const ::onnx::TypeProto& declared);
  /// For an initializer of a type that Tenet lacks.
  void type_initializer(Value& value, const ::onnx::TensorProto& stored);
  /// `imported` has the node's results, if Tenet can build them. Only their sizes are used.
  void type_results(const Step& step, std::span<const UOp> imported = {});

  /// The first operand of a product, with the rank and the channels that the weights demand of it, as a new
  /// Param. Null if that says nothing new.
  UOp demanded_operand(const Step& step);

 private:
  Size fresh_size() { return unbounded_size(fmt::format("s{}", size_count_++)); }
  UOp fresh_param(DType dtype, const Sizes& sizes);
  std::optional<Sizes> sizes_of_type(const ::onnx::TypeProto& type);
  void assign(Value& value, const ::onnx::TypeProto& type, const std::optional<Sizes>& sizes);

  std::vector<::onnx::TypeProto> inferred_types(const Step& step);
  std::optional<Sizes> own_sizes(const Step& step);
  std::optional<Sizes> reshaped_sizes(const Step& step);
  std::optional<Sizes> sliced_sizes(const Step& step);
  std::optional<Sizes> resized_sizes(const Step& step);
  Size broadcast_together(std::set<Size> sizes);
  Sizes broadcast_together(std::span<const Sizes> operands);

  const ::onnx::ModelProto& model_;
  const PromisedSizes& promised_;
  NodeImporter& importer_;
  std::unordered_map<std::string, int> opsets_;                         ///< by domain
  std::unordered_map<std::string, const ::onnx::TypeProto*> declared_;  ///< by the value's name
  std::unordered_map<const Value*, ::onnx::TypeProto> foreign_;         ///< of values that have no `tensor`
  std::unordered_map<std::string, Size> by_text_;  ///< as ONNX's inference is told of them
  /// What each set of sizes gives when they are broadcast together.
  std::map<std::set<Size>, Size> broadcasts_;
  std::map<Size, std::set<Size>> broadcast_from_;  ///< the other way round
  /// By the size of a slice from 0: where it ends, unless its axis does first.
  std::map<Size, Size> slice_ends_;
  int64_t size_count_ = 0;
  int64_t param_count_ = 0;
};

/// Null if the onnx library does not know the node's operator.
const ::onnx::OpSchema* schema_of(const ::onnx::NodeProto& node, const ::onnx::ModelProto& model);

/// Whether the node is valid in this opset, for operands of these types.
bool is_valid_node(::onnx::NodeProto node, std::span<const UOp> inputs, int64_t opset);

}  // namespace tenet::optimizer
