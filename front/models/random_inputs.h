#pragma once

// Inputs for trying a model without data.

#include <functional>

#include "front/models/signature.h"
#include "ir/text/text.h"

namespace tenet {

/// Floats are uniform from -1 to 1. Integers and bools are 0 or 1, which serve as indices and as masks.
/// An input's values depend only on the seed and on its own name and type.
struct RandomInputs {
  uint64_t seed = 0;
  /// Told of each size that nothing gives, as in "batch", and of the value that is taken for it.
  std::function<void(const std::string& size, int64_t value)> on_assumed;
};

/// These add each input that `bindings` lacks and that has no default. An open size is taken from `bindings`,
/// or else is 1, or as near to 1 as its bounds allow. They throw InputError if a shape cannot be found.
void add_random_inputs(std::span<const InputSpec> specs, const RandomInputs& random, Bindings& bindings);
void add_random_inputs(std::span<const DeclaredInput> declared, const RandomInputs& random,
                       Bindings& bindings);

}  // namespace tenet
