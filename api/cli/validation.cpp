#include "api/cli/validation.h"

#include <algorithm>

#include "backends/backend.h"
#include "backends/stopwatch.h"

namespace tenet::cli {
namespace {

constexpr size_t kMostFindingsShown = 20;

Json::Object counts_of(const Tally& tally) {
  return {{"proved", tally.proved}, {"unknown", tally.unknown}, {"refuted", tally.refuted}};
}

Json::List entries_of(std::span<const Finding> findings) {
  Json::List entries;
  for (const Finding& finding : findings) {
    entries.emplace_back(Json::Object{{"kind", format_as(finding.check)},
                                      {"verdict", name_of(finding.verdict)},
                                      {"subject", finding.subject},
                                      {"detail", finding.detail}});
  }
  return entries;
}

void print_outcome(std::FILE* out, const Ledger& ledger, double seconds) {
  std::vector<Finding> findings = ledger.findings();
  std::ranges::stable_sort(findings, std::greater(), &Finding::verdict);
  for (const Finding& finding : std::span(findings).first(std::min(findings.size(), kMostFindingsShown)))
    fmt::print(out, "{}: {} of {}\n  {}\n", finding.verdict, finding.check, finding.subject, finding.detail);
  if (findings.size() > kMostFindingsShown)
    fmt::print(out, "and {} more, which --json lists\n", findings.size() - kMostFindingsShown);

  const auto row = [&](const auto& name, const auto& proved, const auto& unknown, const auto& refuted) {
    fmt::print(out, "{:<12}{:>8}{:>9}{:>9}\n", name, proved, unknown, refuted);
  };
  row("obligation", "proved", "unknown", "refuted");
  for (size_t kind = 0; kind < kCheckCount; ++kind) {
    const Tally& tally = ledger.tally(static_cast<Check>(kind));
    row(format_as(static_cast<Check>(kind)), tally.proved, tally.unknown, tally.refuted);
  }
  const Tally total = ledger.total();
  fmt::print(out, "validation: {} proved, {} unknown, {} refuted, in {:.1f} s\n", total.proved, total.unknown,
             total.refuted, seconds);
}

Json::Object report_of(const Ledger& ledger, double seconds) {
  Json::Object kinds;
  for (size_t kind = 0; kind < kCheckCount; ++kind) {
    const auto check = static_cast<Check>(kind);
    kinds.emplace_back(format_as(check), counts_of(ledger.tally(check)));
  }
  Json::Object fields = counts_of(ledger.total());
  fields.emplace_back("seconds", seconds);
  fields.emplace_back("kinds", std::move(kinds));
  fields.emplace_back("findings", entries_of(ledger.findings()));
  return fields;
}

}  // namespace

ValidatedCompilation::ValidatedCompilation(const CompileOptions& options, bool validates)
    : options_(options) {
  if (!validates) return;
  if (options.backend == kEvaluator)
    fail("--validate checks a compilation, and the back end `eval` runs a program as written");
  options_.check_stages = true;
  std::ranges::copy(validation_.emplace(granted_by(options.math)).observers(),
                    std::back_inserter(options_.observers));
}

const Ledger& ValidatedCompilation::settled() {
  Stopwatch watch;
  const Ledger& ledger = validation_->settle();
  seconds_ += watch.lap();
  return ledger;
}

Json ValidatedCompilation::settle_part() {
  if (!validation_) return {};
  const Ledger& ledger = settled();
  Json::Object kinds;
  for (size_t kind = 0; kind < kCheckCount; ++kind) {
    const auto check = static_cast<Check>(kind);
    const Tally& now = ledger.tally(check);
    const Tally then = std::exchange(earlier_tallies_[kind], now);
    const Tally added{now.proved - then.proved, now.unknown - then.unknown, now.refuted - then.refuted};
    if (added.proved + added.unknown + added.refuted > 0)
      kinds.emplace_back(format_as(check), counts_of(added));
  }
  std::vector<Finding> findings;
  std::ranges::set_difference(ledger.findings(), earlier_findings_, std::back_inserter(findings));
  earlier_findings_ = ledger.findings();
  return Json::Object{{"kinds", std::move(kinds)}, {"findings", entries_of(findings)}};
}

Status ValidatedCompilation::finish(std::FILE* out, Json::Object& report) {
  if (!validation_) return Status::Ok;
  const Ledger& ledger = settled();
  print_outcome(out, ledger, seconds_);
  report.emplace_back("validation", report_of(ledger, seconds_));
  const Tally total = ledger.total();
  return total.refuted > 0 ? Status::Wrong : total.unknown > 0 ? Status::Undecided : Status::Ok;
}

}  // namespace tenet::cli
