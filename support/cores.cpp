#include "support/cores.h"

#include <omp.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <fstream>
#include <sstream>

namespace tenet {
namespace {

bool lists_cpu_controller(const std::string& list) {
  return ("," + list + ",").find(",cpu,") != std::string::npos;
}

/// Each line of /proc/self/cgroup is NUMBER:CONTROLLERS:PATH, and the one for v2 names no controller.
std::optional<std::string> own_cgroup(const std::string& root, bool is_v2) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string number, controllers, path;
       std::getline(file, number, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    if (is_v2 ? controllers.empty() : lists_cpu_controller(controllers)) return path;
  }
  return std::nullopt;
}

/// INT_MAX if there is none, for which v2 says "max" and v1 says -1.
int quota_of_cgroup(const std::string& folder, bool is_v2) {
  int64_t quota = 0;
  int64_t period = 0;
  if (is_v2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return INT_MAX;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, INT_MAX));
}

}  // namespace

std::optional<int> cgroup_quota(const std::string& root) {
  int least = INT_MAX;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string skipped;
    std::string top;  // the group that is mounted, which in a container is not the root
    std::string mount_point;
    std::string type;
    std::string options;
    fields >> skipped >> skipped >> skipped >> top >> mount_point;
    while (fields >> skipped && skipped != "-") {
    }
    fields >> type >> skipped >> options;
    const bool is_v2 = type == "cgroup2";
    if (!is_v2 && (type != "cgroup" || !lists_cpu_controller(options))) continue;
    const std::optional<std::string> group = own_cgroup(root, is_v2);
    if (top == "/") top.clear();
    if (!group || !(*group + "/").starts_with(top + "/")) continue;
    const std::string mounted = root + mount_point;
    for (std::string path = group->substr(top.size());; path.resize(path.rfind('/'))) {
      least = std::min(least, quota_of_cgroup(mounted + path, is_v2));
      if (path.empty()) break;
    }
  }
  return least == INT_MAX ? std::nullopt : std::optional(least);
}

int usable_cores() {
  static const int kQuota = cgroup_quota().value_or(INT_MAX);
  return std::min({omp_get_num_procs(), omp_get_max_threads(), omp_get_thread_limit(), kQuota});
}

}  // namespace tenet
