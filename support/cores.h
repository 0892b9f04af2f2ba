#pragma once

// How many threads or jobs to use when the user names no number.

#include <optional>
#include <string>

namespace tenet {

/// The cores that this process may run on, lowered to OMP_NUM_THREADS and to the quota of its control group.
int usable_cores();

/// The least CPU quota of this process's control groups (v1 or v2) and their ancestors, rounded up to whole
/// cores. Every path that it reads, from /proc on, is taken to lie under `root`.
std::optional<int> cgroup_quota(const std::string& root = "");

}  // namespace tenet
