#pragma once

// A model or a program that is called within `grad` or `compile` becomes part of that function.

#include "api/library/tensors/lazy.h"

namespace tenet::api {

/// Whether a transform that is under way needs to know what is done to any of these.
bool any_traced(const NamedTensors& tensors);

/// The results of a Stage::Tensor program, as lazy tensors that keep its checks and the promise of `options`.
/// Each Param takes the argument of its name, which must have its type; but a missing random key is drawn
/// anew, within `compile` for each call.
NamedTensors inlined(UOp sink, std::span<const DataCheck> checks, const NamedTensors& arguments,
                     const Options& options);

}  // namespace tenet::api
