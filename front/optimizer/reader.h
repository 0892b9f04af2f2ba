#pragma once

#include "front/optimizer/opaque_types.h"

namespace tenet::optimizer {

/// A model's file, parsed once.
struct ModelFile {
  ::onnx::ModelProto proto;
  std::filesystem::path path;                       ///< empty if it came as bytes
  std::set<std::filesystem::path> data_files = {};  ///< those in which it keeps tensors
};

/// Fills an empty Network, which then points into `file`. Throws InputError if a name is given twice or
/// never.
void read_network(const ModelFile& file, const PromisedSizes& promised, NodeImporter& importer,
                  Network& network);

/// The names that the node's subgraphs read from outside it.
std::set<std::string> names_captured(const ::onnx::NodeProto& node);

/// Calls `visit` on each of the node's subgraphs.
void for_each_subgraph(const ::onnx::NodeProto& node,
                       const std::function<void(const ::onnx::GraphProto&)>& visit);

/// Before IR version 4 every weight had to be listed as an input, and so none counts as one.
inline bool lists_weights_as_inputs(const ::onnx::ModelProto& model) {
  return model.has_ir_version() && model.ir_version() < 4;
}

}  // namespace tenet::optimizer
