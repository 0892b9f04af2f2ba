#pragma once

// Runs a model and its optimised form on the same random inputs. It shares nothing with the search, so it
// also covers what no proof does: the types of nodes that are not imported, the folding, and the writing.

#include "front/onnx/proto.h"
#include "front/optimizer/optimize.h"

namespace tenet::optimizer {

/// Both are as a file at `path` would be read. The outputs must have the same bits, unless `may_round`. A
/// node that Tenet cannot run is cut out of both: its operands are compared, and its results are made up.
Trial try_both(::onnx::ModelProto original, ::onnx::ModelProto optimized, const std::filesystem::path& path,
               const SizeValues& sizes, bool may_round);

}  // namespace tenet::optimizer
