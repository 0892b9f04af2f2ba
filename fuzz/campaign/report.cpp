#include "fuzz/campaign/report.h"

#include <algorithm>

namespace tenet::fuzz {

void CampaignReport::count_elements(const ElementCounts& counts) {
  unjudged += counts.unjudged_results > 0 ? 1 : 0;
  judged_elements += counts.judged;
  unjudged_elements += counts.unjudged;
}

int64_t CampaignReport::median_ops() const {
  int64_t total = 0;
  for (const auto& [ops, count] : op_counts) total += count;
  int64_t seen = 0;
  for (const auto& [ops, count] : op_counts) {
    seen += count;
    if (2 * seen >= total) return ops;
  }
  return 0;
}

double CampaignReport::share_with_reductions() const {
  return cases == 0 ? 0 : static_cast<double>(with_reductions) / static_cast<double>(cases);
}

std::vector<std::vector<size_t>> CampaignReport::groups() const {
  std::vector<std::vector<size_t>> all;
  std::map<std::string_view, size_t> positions;
  for (size_t i = 0; i < failures.size(); ++i) {
    const size_t position = positions.try_emplace(failures[i].group, all.size()).first->second;
    all.resize(std::max(all.size(), position + 1));
    all[position].push_back(i);
  }
  for (std::vector<size_t>& group : all)
    std::ranges::stable_sort(group, {}, [&](size_t i) { return failures[i].ops; });
  return all;
}

void CampaignReport::merge(const CampaignReport& other) {
  cases += other.cases;
  seconds += other.seconds;
  with_reductions += other.with_reductions;
  declined += other.declined;
  unjudged += other.unjudged;
  judged_elements += other.judged_elements;
  unjudged_elements += other.unjudged_elements;
  was_interrupted |= other.was_interrupted;
  for (const auto& [ops, count] : other.op_counts) op_counts[ops] += count;
  for (size_t kind = 0; kind < coverage.size(); ++kind) {
    for (const auto& [name, count] : other.coverage[kind]) coverage[kind][name] += count;
  }
  failures.insert(failures.end(), other.failures.begin(), other.failures.end());
  std::ranges::stable_sort(failures, {}, &Failure::number);
}

}  // namespace tenet::fuzz
