#include "api/library/toolkit/validator.h"

#include <algorithm>

#include "api/library/toolkit/rules.h"
#include "backends/driver/backend.h"
#include "support/stopwatch.h"

namespace tenet::api {
namespace {

Validation validation_of(std::span<const Finding> findings, const auto& tally_of) {
  Validation validation;
  for (size_t kind = 0; kind < kCheckCount; ++kind) {
    const auto check = static_cast<Check>(kind);
    const auto [proved, unknown, refuted] = tally_of(check);
    validation.kinds.emplace_back(format_as(check), Validation::Tally{proved, unknown, refuted});
    validation.total.proved += proved;
    validation.total.unknown += unknown;
    validation.total.refuted += refuted;
  }
  for (const auto& [check, verdict, subject, detail] : findings)
    validation.findings.push_back({std::string(format_as(check)), outer(verdict), subject, detail});
  return validation;
}

}  // namespace

Validator::Validator(const CompileOptions& options, bool validates) : options_(options) {
  if (!validates) return;
  if (options.backend == kEvaluator)
    fail("--validate checks a compilation, and the back end `eval` runs a program as written");
  options_.check_stages = true;
  options_.observers.push_back(&validator_.emplace(ledger_, granted_by(options.math)));
}

const Ledger& Validator::settled() {
  const SolverInUse in_use;
  Stopwatch watch;
  ledger_.settle();
  seconds_ += watch.lap();
  return ledger_;
}

std::optional<Validation> Validator::settle() {
  if (!validator_) return std::nullopt;
  const Ledger& ledger = settled();
  Validation whole = validation_of(ledger.findings(), [&](Check check) { return ledger.tally(check); });
  whole.seconds = seconds_;
  return whole;
}

std::optional<Validation> Validator::settle_part() {
  if (!validator_) return std::nullopt;
  const Ledger& ledger = settled();
  std::vector<Finding> findings;
  std::ranges::set_difference(ledger.findings(), earlier_findings_, std::back_inserter(findings));
  earlier_findings_ = ledger.findings();
  Validation part = validation_of(findings, [&](Check check) {
    const Tally& now = ledger.tally(check);
    const Tally then = std::exchange(earlier_tallies_[static_cast<size_t>(check)], now);
    return Tally{now.proved - then.proved, now.unknown - then.unknown, now.refuted - then.refuted};
  });
  std::erase_if(part.kinds, [](const auto& kind) {
    return kind.second.proved + kind.second.unknown + kind.second.refuted == 0;
  });
  return part;
}

}  // namespace tenet::api
