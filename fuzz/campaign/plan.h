#pragma once

// The order of a campaign's cases. Most count up, and every eighth is aimed at the goal that has been reached
// least. Cases run in rounds, and the choice of goal counts only the rounds before the previous one. So it
// seldom waits for a slow case, and does not depend on timing.

#include <deque>

#include "fuzz/campaign/campaign.h"

namespace tenet::fuzz {

class Plan {
 public:
  /// `goals` are those to aim at.
  Plan(const Campaign& campaign, std::span<const size_t> goals);

  struct Entry {
    int64_t slot;  ///< how many came before it
    int64_t number;
  };

  /// Nothing once every case has been given, or until earlier cases have finished.
  std::optional<Entry> next();
  void finish(int64_t slot, std::span<const uint32_t> reached);

 private:
  struct Round {
    int64_t running = 0;
    std::vector<uint32_t> reached;
  };
  struct Score {
    size_t goal;
    uint64_t tie_breaker;
    int64_t hits = 0;
    int64_t attempts = 0;
  };

  int64_t next_aimed();

  const Campaign& campaign_;
  int64_t slots_;
  int64_t slot_ = 0;
  int64_t counted_ = 0;
  int64_t first_round_ = 0;   ///< that `rounds_` holds
  std::deque<Round> rounds_;  ///< those that the scores do not yet take in
  std::map<size_t, Score> scores_;
};

}  // namespace tenet::fuzz
