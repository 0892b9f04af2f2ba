#include "api/cli/reports/fuzz.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "api/cli/model.h"
#include "api/cli/reports/junit.h"

namespace tenet::cli {
namespace {

/// In the order of FuzzReport::coverage.
constexpr std::array kGoalFields = {"ops", "actions", "rules"};
constexpr std::array kGoalWords = {"ops at their types", "loop actions", "rules"};
constexpr std::array kIdentityFields = {"backend", "math", "seed", "shard", "exec"};

/// A field that an earlier release did not write is empty.
template <class T = Json>
T get(const Json& fields, const char* name) {
  try {
    const Json field = fields.is_null() ? Json() : fields.value(name, Json());
    return field.is_null() ? T() : field.get<T>();
  } catch (const Json::type_error&) {
    fail("a field has the wrong type");
  }
}

/// Null unless every campaign has the same.
Json common_field(const FuzzResult& result, const char* name) {
  const Json first = get(result.campaigns.at(0), name);
  const auto agrees = [&](const Json& campaign) { return get(campaign, name) == first; };
  return std::ranges::all_of(result.campaigns, agrees) ? first : Json();
}

bool any_is_simulated(const FuzzResult& result) {
  return std::ranges::any_of(result.campaigns,
                             [](const Json& campaign) { return get<bool>(campaign, "simulated"); });
}

std::string title_of(const FuzzResult& result) {
  const std::string_view mark = any_is_simulated(result) ? " (simulated)" : "";
  if (result.campaigns.size() > 1) return fmt::format("{} campaigns{}", result.campaigns.size(), mark);
  const Json& only = result.campaigns.at(0);
  const auto command = get<std::string>(only, "exec");
  const auto shard = get<std::string>(only, "shard");
  return fmt::format("{}, seed {}{}",
                     command.empty() ? fmt::format("{}{}, {} math", get<std::string>(only, "backend"), mark,
                                                   get<std::string>(only, "math"))
                                     : command,
                     get<uint64_t>(only, "seed"), shard.empty() || shard == "1/1" ? "" : ", shard " + shard);
}

Json failure_entry(const Failure& failure) {
  return {
      {"case", failure.number},          {"message", failure.message}, {"reproducer", failure.reproducer},
      {"kind", to_string(failure.kind)}, {"ops", failure.ops},         {"blame", unless_empty(failure.blame)},
      {"group", failure.group},          {"command", failure.command}};
}

Failure failure_from(const Json& fields) {
  Failure failure{.number = get<int64_t>(fields, "case"),
                  .message = get<std::string>(fields, "message"),
                  .reproducer = get<std::string>(fields, "reproducer"),
                  .ops = get<int64_t>(fields, "ops"),
                  .blame = get<std::string>(fields, "blame"),
                  .group = get<std::string>(fields, "group"),
                  .command = get<std::string>(fields, "command")};
  using enum FailureKind;
  for (const FailureKind kind : {Error, Crash, Hang}) {
    if (to_string(kind) == get<std::string>(fields, "kind")) failure.kind = kind;
  }
  if (failure.group.empty()) failure.group = failure.message;
  return failure;
}

FuzzResult result_from(const Json& fields) {
  if (get(fields, "failures").is_null() || get(fields, "cases").is_null())
    fail("it is not a report of `tenet fuzz`");
  if (get<int64_t>(fields, "format") > kReportFormat) fail("its format is that of a later release");
  FuzzResult result{.campaigns = get<Json::array_t>(fields, "campaigns")};
  if (!std::ranges::all_of(result.campaigns, &Json::is_object)) fail("a field has the wrong type");
  if (result.campaigns.empty()) {
    Json& only = result.campaigns.emplace_back();
    for (const char* name : kIdentityFields) only[name] = get(fields, name);
  }
  using Counts = std::map<std::string, int64_t>;
  FuzzReport& report = result.report;
  report.cases = get<int64_t>(fields, "cases");
  report.seconds = get<double>(fields, "seconds");
  report.with_reductions =
      std::llround(get<double>(fields, "share_with_reductions") * static_cast<double>(report.cases));
  report.declined = get<int64_t>(fields, "unsupported");
  report.known = get<int64_t>(fields, "known");
  report.unjudged = get<int64_t>(fields, "unjudged");
  report.judged_elements = get<int64_t>(fields, "judged_elements");
  report.unjudged_elements = get<int64_t>(fields, "unjudged_elements");
  report.was_interrupted = get<bool>(fields, "interrupted");
  for (const auto& [digits, count] : get<Counts>(fields, "op_counts")) {
    int64_t ops = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), ops).ec != std::errc())
      fail("{:?} is not a number of ops", digits);
    report.op_counts[ops] = count;
  }
  if (report.op_counts.empty()) report.op_counts[get<int64_t>(fields, "median_ops")] = report.cases;
  for (size_t kind = 0; kind < kGoalFields.size(); ++kind)
    report.coverage[kind] = get<Counts>(get(fields, "coverage"), kGoalFields[kind]);
  for (const Json& failure : get<Json::array_t>(fields, "failures"))
    report.failures.push_back(failure_from(failure));
  return result;
}

}  // namespace

Json identity_of(const FuzzOptions& campaign) {
  const Options& subject = campaign.subject;
  const bool is_outside = !campaign.command.empty();
  Json identity = {{"backend", is_outside ? "exec" : subject.backend},
                   {"math", is_outside ? Json() : Json(kMathNames[static_cast<size_t>(subject.math)])},
                   {"seed", campaign.seed},
                   {"shard", fmt::format("{}/{}", campaign.shard.index + 1, campaign.shard.count)},
                   {"exec", unless_empty(campaign.command)}};
  if (subject.cpu != Options().cpu) identity["cpu"] = subject.cpu;
  if (campaign.takes_models()) identity["programs"] = "models";
  if (campaign.programs == Programs::Control) identity["programs"] = "control";
  if (campaign.optimizes) identity["optimizer"] = true;
  if (!campaign.operators.empty()) identity["operators"] = campaign.operators;
  if (!campaign.skipped_operators.empty()) identity["skipped_operators"] = campaign.skipped_operators;
  if (!campaign.types.empty()) identity["types"] = campaign.types;
  if (campaign.gradients) identity["gradients"] = true;
  if (campaign.devices > 1) identity["devices"] = campaign.devices;
  if (uses_gpu(subject))
    identity.update(
        {{"simulated", subject.simulate}, {"device", subject.gpu}, {"arch", unless_empty(subject.arch)}});
  return identity;
}

Json json_of(const FuzzResult& result) {
  const FuzzReport& report = result.report;
  Json::array_t groups;
  for (const std::vector<size_t>& group : report.groups()) {
    Json::array_t numbers;
    for (const size_t position : group) numbers.emplace_back(report.failures[position].number);
    groups.push_back({{"group", report.failures[group[0]].group}, {"cases", numbers}});
  }
  Json coverage;
  for (size_t kind = 0; kind < kGoalFields.size(); ++kind)
    coverage[kGoalFields[kind]] = report.coverage[kind];
  Json op_counts = Json::object();
  for (const auto& [ops, count] : report.op_counts) op_counts[fmt::to_string(ops)] = count;
  return {{"backend", common_field(result, "backend")},
          {"math", common_field(result, "math")},
          {"seed", common_field(result, "seed")},
          {"simulated", any_is_simulated(result)},
          {"campaigns", result.campaigns},
          {"cases", report.cases},
          {"seconds", report.seconds},
          {"interrupted", report.was_interrupted},
          {"unsupported", report.declined},
          {"known", report.known},
          {"unjudged", report.unjudged},
          {"judged_elements", report.judged_elements},
          {"unjudged_elements", report.unjudged_elements},
          {"median_ops", report.median_ops()},
          {"share_with_reductions", report.share_with_reductions()},
          {"failures", list_of(report.failures, failure_entry)},
          {"groups", groups},
          {"coverage", coverage},
          {"op_counts", op_counts}};
}

FuzzResult read_fuzz_report(const std::string& path) {
  const Json document = read_json(path);
  try {
    return result_from(document);
  } catch (const tenet::InputError& error) {
    fail("{}: {}", path, error.what());
  }
}

std::string junit_of(const FuzzResult& result) {
  const FuzzReport& report = result.report;
  TestCase campaign{.name = "campaign", .output = summary_of(result, false)};
  if (report.was_interrupted || report.has_judged_nothing()) {
    campaign.outcome = TestCase::Outcome::Error;
    campaign.message = report.was_interrupted ? "it was interrupted" : "no program was judged";
  }
  TestSuite suite{title_of(result), {campaign}};
  for (const std::vector<size_t>& group : report.groups()) {
    const Failure& failure = report.failures[group[0]];
    suite.cases.push_back({failure.group,
                           {},
                           TestCase::Outcome::Failure,
                           to_string(failure.kind),
                           failure.message,
                           failure.reproducer.empty() ? failure.command : failure.reproducer});
  }
  return junit_xml("tenet fuzz", {suite}, report.seconds);
}

std::string summary_of(const FuzzResult& result, bool lists_goals) {
  const FuzzReport& report = result.report;
  std::string text = fmt::format(
      "{}: {} of {} programs failed, in {:.1f} s (median {} ops, {:.0f}% with reductions){}{}{}{}\n",
      title_of(result), report.failures.size(), report.cases, report.seconds, report.median_ops(),
      100 * report.share_with_reductions(),
      report.declined > 0 ? fmt::format("; {} were unsupported", report.declined) : "",
      report.unjudged > 0 ? fmt::format("; {} were unjudged", report.unjudged) : "",
      report.known > 0 ? fmt::format("; {} failed in known ways", report.known) : "",
      report.was_interrupted ? "; it was interrupted" : "");
  if (report.unjudged_elements > 0) {
    text += fmt::format("  {} of {} elements could not be judged\n", report.unjudged_elements,
                        report.judged_elements + report.unjudged_elements);
  }
  for (const std::vector<size_t>& group : report.groups()) {
    const Failure& smallest = report.failures[group[0]];
    text += fmt::format("  {:>3} x {} (case {}, {} op{})\n", group.size(), smallest.group, smallest.number,
                        smallest.ops, smallest.ops == 1 ? "" : "s");
  }
  std::vector<std::string> shares;
  std::string lists;
  for (size_t kind = 0; kind < kGoalWords.size(); ++kind) {
    const auto& hits = report.coverage[kind];
    const char* words =
        kind == 0 && common_field(result, "programs") == "models" ? "operators" : kGoalWords[kind];
    std::vector<std::string_view> missed;
    for (const auto& [name, count] : hits) {
      if (count == 0) missed.push_back(name);
    }
    if (!hits.empty())
      shares.push_back(fmt::format("{} of {} {}", hits.size() - missed.size(), hits.size(), words));
    if (lists_goals && !missed.empty())
      lists += fmt::format("  {} not reached: {}\n", words, fmt::join(missed, ", "));
  }
  return shares.empty() ? text : fmt::format("{}  reached {}\n{}", text, fmt::join(shares, ", "), lists);
}

}  // namespace tenet::cli
