#pragma once

#include <optional>
#include <string_view>

#include "api/cli/status.h"

namespace tenet::cli {

/// Reads I/N, where I counts from 1. Throws InputError.
Shard parse_shard(std::string_view text);

/// This process's part, if MPI or Slurm has started it as one of several.
std::optional<Shard> shard_from_launcher();

}  // namespace tenet::cli
