#pragma once

// Many random cases, in worker processes.

#include <limits>

#include "fuzz/campaign/report.h"
#include "fuzz/campaign/subject.h"

namespace tenet::fuzz {

/// One of `count` parts, from 0.
struct Shard {
  int64_t index = 0;
  int64_t count = 1;
};

struct Campaign {
  uint64_t seed = 0;
  int64_t first_case = 0;
  int64_t cases = 1000;  ///< in all the shards together
  Shard shard;
  /// No case but the first is started after this long.
  double seconds = std::numeric_limits<double>::infinity();
  /// No case is started once this many have failed.
  size_t most_failures = 100;
  int jobs = 0;  ///< how many cases run at once; 0 is one for each core
  bool shrinks = true;
  Names known_failures;  ///< globs of groups
  Subject subject;
  /// The path of a `tenet` command that runs the workers, in place of copies of this process. The subject
  /// must then be a built-in back end, with no options beyond those of the library.
  std::string worker_program;

  /// Told of each failure once it has been examined, with the report that now holds it.
  std::function<void(const Failure&, const CampaignReport&)> on_failure;
  /// Told of the report so far, a few times a second. If it gives false the campaign ends at once.
  std::function<bool(const CampaignReport&)> on_progress;
};

/// The command line that runs one case of the campaign again.
std::string command_for(const Campaign& campaign, int64_t number);

/// Which cases run depends on the seed, the shard and what they reach, and not on `jobs` or on timing. Throws
/// MissingError if the subject cannot run. It forks, so no other thread may be at work.
CampaignReport run_campaign(const Campaign& campaign);

}  // namespace tenet::fuzz
