#pragma once

#include "fuzz/generate/random.h"
#include "ir/core/node.h"

namespace tenet::fuzz {

/// A Stage::Tensor program with the same values, in which some tensors, and always one, are annotated. It
/// uses from 2 to `most_devices` devices.
UOp with_random_shards(UOp sink, Random& random, int most_devices);

}  // namespace tenet::fuzz
