#pragma once

#include <optional>
#include <string_view>

#include "fuzz/campaign.h"

namespace tenet::cli {

/// Reads I/N, where I counts from 1. Throws InputError.
fuzz::Shard parse_shard(std::string_view text);

/// This process's part, if MPI or Slurm has started it as one of several.
std::optional<fuzz::Shard> shard_from_launcher();

}  // namespace tenet::cli
