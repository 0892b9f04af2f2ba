#include "api/cli/prove.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "api/cli/report.h"

namespace tenet::cli {
namespace {

/// Follows the XDG convention, which ignores relative paths.
std::string proof_cache_directory() {
  for (const auto& [variable, below] : {std::pair("XDG_CACHE_HOME", ""), std::pair("HOME", "/.cache")}) {
    const char* base = std::getenv(variable);
    if (base != nullptr && *base == '/') return fmt::format("{}{}/tenet/proofs", base, below);
  }
  return "";
}

ProverOptions prover_options(bool no_cache) {
  return {.cache_directory = no_cache ? "" : proof_cache_directory()};
}

/// Reports the errors of every file together.
std::vector<Rule> read_rules(std::span<const std::string> files) {
  std::vector<Rule> rules;
  std::vector<std::string> errors;
  for (const std::string& file : files) {
    try {
      std::vector<Rule> parsed = parse_rules({file, read_file(file)});
      if (parsed.empty()) fail("{}: it holds no rules", file);
      std::ranges::move(parsed, std::back_inserter(rules));
    } catch (const InputError& error) {
      errors.emplace_back(error.what());
    }
  }
  if (!errors.empty()) fail("{}", fmt::join(errors, "\n"));
  return rules;
}

Status status_of(Verdict verdict, bool strict) {
  if (verdict >= Verdict::Vacuous) return Status::Wrong;
  return verdict == Verdict::Unknown || (strict && verdict == Verdict::Bounded) ? Status::Undecided
                                                                                : Status::Ok;
}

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

void print_judgement(const Rule& rule, const Judgement& judgement) {
  fmt::print("{}", describe(rule, judgement));
  std::fflush(stdout);
}

Json to_json(const Counterexample& example) {
  Json::Object values;
  for (const Counterexample::Entry& entry : example.values)
    values.emplace_back(entry.expression, entry.value);
  return Json::Object{
      {"values", values}, {"source", example.source.back().value}, {"result", example.result.back().value}};
}

Json to_json(const Rule& rule, const Judgement& judgement) {
  const auto unless_empty = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return Json::Object{
      {"name", rule.name()},
      {"file", rule.where().file->name},
      {"line", rule.where().line()},
      {"verdict", name_of(judgement.verdict)},
      {"types", unless_empty(judgement.types)},
      {"max_rank", judgement.max_rank ? Json(*judgement.max_rank) : Json()},
      {"over_reals", judgement.over_reals},
      {"reason", unless_empty(judgement.reason)},
      {"counterexample", judgement.counterexample ? to_json(*judgement.counterexample) : Json()}};
}

}  // namespace

Status prove(const ProveOptions& options) {
  if (!(options.timeout > 0)) fail("--timeout must be a positive number of seconds");
  const std::vector<Rule> own = read_rules(options.files);
  const std::span<const Rule> rules = options.files.empty() ? shipped_rules() : own;
  ProverOptions limits = prover_options(options.no_cache);
  limits.timeout = options.timeout;
  const std::vector<Judgement> judgements = prove_rules(rules, limits, print_judgement);

  const ProofSummary summary = summary_of(judgements, options.strict);
  fmt::print("{}\n", summary.text);
  Json::List entries;
  for (size_t i = 0; i < rules.size(); ++i) entries.push_back(to_json(rules[i], judgements[i]));
  write_report(options.report, {{"rules", std::move(entries)}});
  return summary.status;
}

std::vector<Rule> load_proved_rules(std::span<const std::string> files) {
  std::vector<Rule> rules = read_rules(files);
  std::string failures;
  const auto note_failure = [&](const Rule& rule, const Judgement& judgement) {
    if (judgement.verdict > Verdict::Bounded) failures += describe(rule, judgement);
  };
  const ProofSummary summary = summary_of(prove_rules(rules, prover_options(false), note_failure), false);
  if (summary.status == Status::Ok) return rules;
  throw Refusal(summary.status, fmt::format("only proved rules can be used\n{}{}", failures, summary.text));
}

ProofSummary prove_shipped_rules(bool no_cache) {
  const auto print_failure = [](const Rule& rule, const Judgement& judgement) {
    if (judgement.verdict > Verdict::Bounded) print_judgement(rule, judgement);
  };
  return summary_of(prove_rules(shipped_rules(), prover_options(no_cache), print_failure), false);
}

}  // namespace tenet::cli
