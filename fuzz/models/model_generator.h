#pragma once

#include "fuzz/generate/generator.h"
#include "fuzz/models/filter.h"

namespace tenet::fuzz {

/// Those that generated models may hold, in order of their names. Throws InputError if a glob of the filter
/// matches none, or none is left.
Names generated_operators(const ModelFilter& filter);

/// A model of whole ONNX operators. The cases take each operator in turn, and build around it. A case depends
/// on nothing but these arguments. Throws InputError if the filter leaves no model to make.
Case generate_model_case(Graph& graph, uint64_t seed, int64_t number, const ModelFilter& filter,
                         bool keeps_axes_open);

}  // namespace tenet::fuzz
