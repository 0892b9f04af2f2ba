#include "fuzz/rules/rule_report.h"

#include <algorithm>

namespace tenet::fuzz {

void RuleReport::merge(const RuleReport& other) {
  cases += other.cases;
  seconds += other.seconds;
  for (size_t verdict = 0; verdict < verdicts.size(); ++verdict) verdicts[verdict] += other.verdicts[verdict];
  fired += other.fired;
  judged += other.judged;
  firings += other.firings;
  unjudged_firings += other.unjudged_firings;
  for (const RuleFailure& failure : other.failures)
    failures.insert(std::ranges::upper_bound(failures, failure.number, {}, &RuleFailure::number), failure);
}

}  // namespace tenet::fuzz
