#pragma once

// The input from which a model's unseeded random operators draw their values.

#include <string_view>

#include "ir/core/array.h"

namespace tenet {

/// The name of a `u64[]` input. Whoever runs a program that has it gives each run a new value, unless the
/// user has given one in order to repeat a run.
inline constexpr std::string_view kRandomKey = "tenet.random_key";

/// A `u64[]` from the operating system's entropy.
Array new_random_key();

}  // namespace tenet
