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

const Json& field_of(const Json::Object& fields, std::string_view name) {
  static const Json kNull;
  const auto found = std::ranges::find(fields, name, &Json::Object::value_type::first);
  return found == fields.end() ? kNull : found->second;
}

/// A field that an earlier release did not write is empty.
template <class T>
T value_of(const Json& json) {
  return std::visit(
      [](const auto& value) -> T {
        using Held = std::decay_t<decltype(value)>;
        if constexpr (std::is_same_v<Held, T> || (std::is_arithmetic_v<Held> && std::is_arithmetic_v<T>)) {
          return static_cast<T>(value);
        } else if constexpr (std::is_null_pointer_v<Held>) {
          return T();
        } else {
          fail("a field has the wrong type");
        }
      },
      json.value);
}

template <class T>
T get(const Json::Object& fields, std::string_view name) {
  return value_of<T>(field_of(fields, name));
}

/// Null unless every campaign has the same.
Json common_field(const FuzzResult& result, std::string_view name) {
  const Json& first = field_of(result.campaigns.at(0), name);
  const auto agrees = [&](const Json::Object& campaign) { return field_of(campaign, name) == first; };
  return std::ranges::all_of(result.campaigns, agrees) ? first : Json();
}

bool any_is_simulated(const FuzzResult& result) {
  return std::ranges::any_of(result.campaigns,
                             [](const Json::Object& campaign) { return get<bool>(campaign, "simulated"); });
}

std::string title_of(const FuzzResult& result) {
  const std::string_view mark = any_is_simulated(result) ? " (simulated)" : "";
  if (result.campaigns.size() > 1) return fmt::format("{} campaigns{}", result.campaigns.size(), mark);
  const Json::Object& only = result.campaigns.at(0);
  const auto command = get<std::string>(only, "exec");
  const auto shard = get<std::string>(only, "shard");
  return fmt::format("{}, seed {}{}",
                     command.empty() ? fmt::format("{}{}, {} math", get<std::string>(only, "backend"), mark,
                                                   get<std::string>(only, "math"))
                                     : command,
                     get<uint64_t>(only, "seed"), shard.empty() || shard == "1/1" ? "" : ", shard " + shard);
}

Json json_of(const Failure& failure) {
  return Json::Object{
      {"case", failure.number},          {"message", failure.message}, {"reproducer", failure.reproducer},
      {"kind", to_string(failure.kind)}, {"ops", failure.ops},         {"blame", unless_empty(failure.blame)},
      {"group", failure.group},          {"command", failure.command}};
}

Failure failure_from(const Json::Object& fields) {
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

FuzzResult result_from(const Json::Object& fields) {
  if (field_of(fields, "failures") == Json() || field_of(fields, "cases") == Json())
    fail("it is not a report of `tenet fuzz`");
  if (get<int64_t>(fields, "format") > kReportFormat) fail("its format is that of a later release");
  FuzzResult result;
  for (const Json& campaign : get<Json::List>(fields, "campaigns"))
    result.campaigns.push_back(value_of<Json::Object>(campaign));
  if (result.campaigns.empty()) {
    Json::Object& only = result.campaigns.emplace_back();
    for (const char* name : kIdentityFields) only.emplace_back(name, field_of(fields, name));
  }
  FuzzReport& report = result.report;
  report.cases = get<int64_t>(fields, "cases");
  report.seconds = get<double>(fields, "seconds");
  report.with_reductions =
      std::llround(get<double>(fields, "share_with_reductions") * static_cast<double>(report.cases));
  report.declined = get<int64_t>(fields, "unsupported");
  report.unjudged = get<int64_t>(fields, "unjudged");
  report.judged_elements = get<int64_t>(fields, "judged_elements");
  report.unjudged_elements = get<int64_t>(fields, "unjudged_elements");
  report.was_interrupted = get<bool>(fields, "interrupted");
  for (const auto& [digits, count] : get<Json::Object>(fields, "op_counts")) {
    int64_t ops = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), ops).ec != std::errc())
      fail("{:?} is not a number of ops", digits);
    report.op_counts[ops] = value_of<int64_t>(count);
  }
  if (report.op_counts.empty()) report.op_counts[get<int64_t>(fields, "median_ops")] = report.cases;
  for (size_t kind = 0; kind < kGoalFields.size(); ++kind) {
    for (const auto& [name, count] :
         get<Json::Object>(get<Json::Object>(fields, "coverage"), kGoalFields[kind]))
      report.coverage[kind][name] = value_of<int64_t>(count);
  }
  for (const Json& failure : get<Json::List>(fields, "failures"))
    report.failures.push_back(failure_from(value_of<Json::Object>(failure)));
  return result;
}

}  // namespace

Json::Object identity_of(const FuzzOptions& campaign) {
  constexpr std::array kMathNames = {"exact", "default", "fast"};
  const Options& subject = campaign.subject;
  const bool is_outside = !campaign.command.empty();
  Json::Object identity{{"backend", is_outside ? "exec" : subject.backend},
                        {"math", is_outside ? Json() : Json(kMathNames[static_cast<size_t>(subject.math)])},
                        {"seed", campaign.seed},
                        {"shard", fmt::format("{}/{}", campaign.shard.index + 1, campaign.shard.count)},
                        {"exec", unless_empty(campaign.command)}};
  if (subject.cpu != Options().cpu) identity.emplace_back("cpu", subject.cpu);
  if (campaign.gradients) identity.emplace_back("gradients", true);
  if (campaign.devices > 1) identity.emplace_back("devices", static_cast<uint64_t>(campaign.devices));
  if (!uses_gpu(subject)) return identity;
  identity.insert(identity.end(), {{"simulated", subject.simulate},
                                   {"device", static_cast<uint64_t>(subject.gpu)},
                                   {"arch", unless_empty(subject.arch)}});
  return identity;
}

Json::Object json_of(const FuzzResult& result) {
  const FuzzReport& report = result.report;
  Json::List failures;
  for (const Failure& failure : report.failures) failures.push_back(json_of(failure));
  Json::List groups;
  for (const std::vector<size_t>& group : report.groups()) {
    Json::List numbers;
    for (const size_t position : group) numbers.emplace_back(report.failures[position].number);
    groups.emplace_back(
        Json::Object{{"group", report.failures[group[0]].group}, {"cases", std::move(numbers)}});
  }
  Json::Object coverage;
  for (size_t kind = 0; kind < kGoalFields.size(); ++kind)
    coverage.emplace_back(kGoalFields[kind],
                          Json::Object(report.coverage[kind].begin(), report.coverage[kind].end()));
  Json::Object op_counts;
  for (const auto& [ops, count] : report.op_counts) op_counts.emplace_back(fmt::to_string(ops), count);
  return {{"backend", common_field(result, "backend")},
          {"math", common_field(result, "math")},
          {"seed", common_field(result, "seed")},
          {"simulated", any_is_simulated(result)},
          {"campaigns", Json::List(result.campaigns.begin(), result.campaigns.end())},
          {"cases", report.cases},
          {"seconds", report.seconds},
          {"interrupted", report.was_interrupted},
          {"unsupported", report.declined},
          {"unjudged", report.unjudged},
          {"judged_elements", report.judged_elements},
          {"unjudged_elements", report.unjudged_elements},
          {"median_ops", report.median_ops()},
          {"share_with_reductions", report.share_with_reductions()},
          {"failures", std::move(failures)},
          {"groups", std::move(groups)},
          {"coverage", std::move(coverage)},
          {"op_counts", std::move(op_counts)}};
}

FuzzResult read_fuzz_report(const std::string& path) {
  const Json document = read_json(path);
  try {
    return result_from(value_of<Json::Object>(document));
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
      "{}: {} of {} programs failed, in {:.1f} s (median {} ops, {:.0f}% with reductions){}{}{}\n",
      title_of(result), report.failures.size(), report.cases, report.seconds, report.median_ops(),
      100 * report.share_with_reductions(),
      report.declined > 0 ? fmt::format("; {} were unsupported", report.declined) : "",
      report.unjudged > 0 ? fmt::format("; {} were unjudged", report.unjudged) : "",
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
    std::vector<std::string_view> missed;
    for (const auto& [name, count] : hits) {
      if (count == 0) missed.push_back(name);
    }
    if (!hits.empty())
      shares.push_back(
          fmt::format("{} of {} {}", hits.size() - missed.size(), hits.size(), kGoalWords[kind]));
    if (lists_goals && !missed.empty())
      lists += fmt::format("  {} not reached: {}\n", kGoalWords[kind], fmt::join(missed, ", "));
  }
  return shares.empty() ? text : fmt::format("{}  reached {}\n{}", text, fmt::join(shares, ", "), lists);
}

}  // namespace tenet::cli
