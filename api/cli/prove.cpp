#include "api/cli/prove.h"

#include <algorithm>
#include <map>
#include <set>

#include "api/cli/progress.h"
#include "api/cli/shard.h"
#include "api/cli/warnings.h"
#include "rules/directed.h"
#include "rules/shipped.h"
#include "verify/validation.h"

namespace tenet::cli {
namespace {

ProofSummary summary_of(std::span<const Judgement> judgements, bool strict) {
  ProofSummary summary = {Status::Ok,
                          fmt::format("{} rule{}", judgements.size(), judgements.size() == 1 ? "" : "s")};
  std::map<Verdict, int> counts;
  for (const Judgement& judgement : judgements) ++counts[judgement.verdict];
  for (const auto& [verdict, count] : counts) {
    summary.text += fmt::format("{} {} {}", verdict == counts.begin()->first ? ":" : ",", count, verdict);
    summary.status = worst(summary.status, status_of(verdict, strict));
  }
  return summary;
}

/// Deals the rules out in turn, so that a table's hard ones are spread over the shards.
std::vector<Rule> shard_of(std::vector<Rule> rules, std::string_view shard) {
  const auto [own, count] = parse_shard(shard);
  std::vector<Rule> chosen;
  for (size_t rule = 0; rule < rules.size(); ++rule) {
    if (rule % count == own) chosen.push_back(std::move(rules[rule]));
  }
  return chosen;
}

/// Throws InputError if one rule's scripts would replace another's.
void check_nothing_is_lost(const ProveOptions& options, std::span<const Rule> rules) {
  std::set<std::string_view> names;
  for (const Rule& rule : rules) {
    if (options.smt_lib.empty() || names.insert(rule.name()).second) continue;
    fail_at(rule.where(), "another file has a rule `{}`, and --smt-lib names its scripts by rule",
            rule.name());
  }
}

void write_reports(const ProveOptions& options, std::span<const ProofResult> results) {
  write_report(options.report, json_report(results));
  if (!options.junit.empty()) write_file(options.junit, junit_report(results));
  if (!options.sarif.empty()) write_json(options.sarif, sarif_report(results));
  if (!options.markdown.empty()) write_file(options.markdown, markdown_report(results));
}

}  // namespace

Status status_of(Verdict verdict, bool strict) {
  if (verdict >= Verdict::Vacuous) return Status::Wrong;
  return verdict == Verdict::Unknown || (strict && verdict == Verdict::Bounded) ? Status::Undecided
                                                                                : Status::Ok;
}

Status prove(const ProveOptions& options) {
  ProverOptions limits = options.prover.options();
  limits.export_directory = options.smt_lib;
  const std::vector<Rule> own = read_rules(options.files);
  const std::vector<Rule> rules =
      shard_of(options.prover.select(options.files.empty() ? every_shipped_rule() : own), options.shard);

  check_nothing_is_lost(options, rules);

  std::vector<ProofResult> results;
  std::vector<Judgement> judgements;
  {
    Progress progress(rules.size());
    judgements = prove_rules(rules, limits, [&](const Rule& rule, const Judgement& judgement) {
      progress.finish_one(describe(rule, judgement));
      results.push_back({&rule, judgement, status_of(judgement.verdict, options.strict)});
    });
  }
  if (!options.no_lint) add_warnings(own, results);
  print_warnings(results);
  const ProofSummary summary = summary_of(judgements, options.strict);
  fmt::print("{}\n", summary.text);
  write_reports(options, results);
  return summary.status;
}

std::vector<Rule> load_proved_rules(std::span<const std::string> files) {
  std::vector<Rule> rules = read_rules(files);
  check_none_is_directed(rules);
  std::string failures;
  const auto note_failure = [&](const Rule& rule, const Judgement& judgement) {
    if (judgement.verdict > Verdict::Bounded) failures += describe(rule, judgement);
  };
  const std::vector<Judgement> judgements = prove_rules(rules, ProverFlags().options(), note_failure);
  const ProofSummary summary = summary_of(judgements, false);
  if (summary.status != Status::Ok) {
    throw Refusal(summary.status, fmt::format("only proved rules can be used\n{}{}", failures, summary.text));
  }
  for (size_t i = 0; i < rules.size(); ++i) rules[i] = fit_for_use(rules[i], judgements[i]);
  return rules;
}

ProofSummary prove_shipped_rules(bool no_cache) {
  const auto print_failure = [](const Rule& rule, const Judgement& judgement) {
    if (judgement.verdict > Verdict::Bounded) fmt::print("{}", describe(rule, judgement));
    std::fflush(stdout);
  };
  return summary_of(
      prove_rules(every_shipped_rule(), ProverFlags{.no_cache = no_cache}.options(), print_failure), false);
}

}  // namespace tenet::cli
