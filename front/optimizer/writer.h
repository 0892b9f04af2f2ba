#pragma once

#include "front/optimizer/reader.h"

namespace tenet::optimizer {

/// Makes the model's main graph what the Network is, after which that must not be used. Whatever was not
/// changed keeps its name, its metadata and its place.
void write_network(const Network& network, NodeImporter& importer, ::onnx::ModelProto& model);

/// Replaces `path` by the model, or leaves all as it was. If the model's weights were in other files, or are
/// too large for one, they go to `path` + ".data". Throws InputError, also if it would overwrite what it
/// reads.
void save_model(ModelFile file, const std::filesystem::path& path);

}  // namespace tenet::optimizer
