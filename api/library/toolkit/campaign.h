#pragma once

// What the campaigns on back ends and on rules share.

#include <future>

#include "api/library/access.h"

namespace tenet::api {

inline void check_campaign(const FuzzOptions& options) {
  if (!(options.timeout > 0)) refuse("--timeout needs a positive number of seconds");
  if (options.seconds && !(*options.seconds >= 0)) refuse("--seconds needs a time of 0 or more");
  if (options.cases < 1 || options.most_failures < 1)
    refuse("a campaign needs at least one case, and one failure to stop at");
  if (options.jobs < 0 || options.only_case.value_or(0) < 0) refuse("jobs and cases count from 0");
}

/// Runs it on a thread of its own, from which the workers are forked.
auto run_apart(const auto& campaign) {
  const ForkAllowed fork_allowed;
  // A forked child reuses the stacks of other threads, so the campaign is copied to the heap.
  return std::async(std::launch::async, [campaign] { return run_campaign(campaign); }).get();
}

}  // namespace tenet::api
