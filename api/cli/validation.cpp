#include "api/cli/validation.h"

#include <algorithm>
#include <chrono>

namespace tenet::cli {
namespace {

constexpr size_t kMostFindingsShown = 20;

Json::Object counts_of(const Tally& tally) {
  return {{"proved", tally.proved}, {"unknown", tally.unknown}, {"refuted", tally.refuted}};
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
  Json::List findings;
  for (const Finding& finding : ledger.findings()) {
    findings.emplace_back(Json::Object{{"kind", format_as(finding.check)},
                                       {"verdict", name_of(finding.verdict)},
                                       {"subject", finding.subject},
                                       {"detail", finding.detail}});
  }
  Json::Object fields = counts_of(ledger.total());
  fields.emplace_back("seconds", seconds);
  fields.emplace_back("kinds", std::move(kinds));
  fields.emplace_back("findings", std::move(findings));
  return fields;
}

}  // namespace

ValidatedCompilation::ValidatedCompilation(const CompileOptions& options, bool validates)
    : options_(options) {
  if (!validates) return;
  if (options.backend == "eval")
    fail("--validate checks a compilation, and the back end `eval` runs a program as written");
  options_.check_stages = true;
  std::ranges::copy(validation_.emplace(granted_by(options.math)).observers(),
                    std::back_inserter(options_.observers));
}

Status ValidatedCompilation::finish(std::FILE* out, Json::Object& report) {
  if (!validation_) return Status::Ok;
  const auto start = std::chrono::steady_clock::now();
  const Ledger& ledger = validation_->settle();
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  print_outcome(out, ledger, seconds);
  report.emplace_back("validation", report_of(ledger, seconds));
  const Tally total = ledger.total();
  return total.refuted > 0 ? Status::Wrong : total.unknown > 0 ? Status::Undecided : Status::Ok;
}

}  // namespace tenet::cli
