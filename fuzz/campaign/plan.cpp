#include "fuzz/campaign/plan.h"

#include <algorithm>
#include <ranges>

namespace tenet::fuzz {
namespace {

constexpr int64_t kRoundLength = 256;
constexpr int64_t kSlotsPerAim = 8;
/// In choosing the next goal, reaching one counts against it as much as this many attempts at it.
constexpr int64_t kAttemptsPerHit = 8;

}  // namespace

Plan::Plan(const Campaign& campaign, std::span<const size_t> goals)
    : campaign_(campaign),
      slots_(campaign.cases / campaign.shard.count +
             (campaign.shard.index < campaign.cases % campaign.shard.count ? 1 : 0)) {
  const uint64_t salt = hash_combine(campaign.seed + 1, campaign.shard.index);
  for (const size_t goal : goals)
    scores_.emplace(goal, Score{goal, hash_combine(hash_combine(salt, goal), 0)});
}

std::optional<Plan::Entry> Plan::next() {
  if (slot_ >= slots_) return std::nullopt;
  const int64_t round = slot_ / kRoundLength;
  for (; first_round_ + 1 < round; ++first_round_, rounds_.pop_front()) {
    if (rounds_.front().running > 0) return std::nullopt;
    for (const uint32_t goal : rounds_.front().reached) {
      if (const auto found = scores_.find(goal); found != scores_.end()) ++found->second.hits;
    }
  }
  rounds_.resize(round - first_round_ + 1);
  ++rounds_.back().running;
  const bool aims = !scores_.empty() && slot_ % kSlotsPerAim == kSlotsPerAim - 1;
  const auto& [index, count] = campaign_.shard;
  const int64_t number = aims ? next_aimed() : campaign_.first_case + counted_++ * count + index;
  return Entry{slot_++, number};
}

int64_t Plan::next_aimed() {
  auto scores = std::views::values(scores_);
  Score& least = *std::ranges::min_element(scores, {}, [](const Score& score) {
    return std::pair(score.attempts + kAttemptsPerHit * score.hits, score.tie_breaker);
  });
  return aimed_case(least.goal, least.attempts++ * campaign_.shard.count + campaign_.shard.index);
}

void Plan::finish(int64_t slot, std::span<const uint32_t> reached) {
  Round& round = rounds_.at(slot / kRoundLength - first_round_);
  --round.running;
  round.reached.insert(round.reached.end(), reached.begin(), reached.end());
}

}  // namespace tenet::fuzz
