#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>

#include "api/library/backends.h"
#include "api/library/toolkit/campaign.h"
#include "front/onnx/export.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/conformance.h"
#include "fuzz/outside/command.h"
#include "fuzz/triage/reproducer.h"
#include "fuzz/triage/triage.h"
#include "ir/eval/evaluator.h"
#include "support/process.h"
#include "support/shared_object.h"
#include "support/stopwatch.h"
#include "support/text_file.h"

namespace tenet {
/// examples/*.tenet
std::span<const EmbeddedFile> example_programs();
}  // namespace tenet

namespace tenet::api {
namespace {

namespace fuzzer = tenet::fuzz;

/// It points into the rules of `options`.
fuzzer::Subject subject_of(const FuzzOptions& options) {
  check_campaign(options);
  if (options.devices < 1 || options.devices > kMaxDevices)
    refuse("a campaign takes from 1 to {} devices", kMaxDevices);
  if (options.subject.cluster) refuse("a campaign runs in one process, so it takes no Cluster");
  if (options.gradients && options.devices > 1)
    refuse("a campaign is on gradients or on devices, and not on both");
  fuzzer::Subject subject{.compile = inner(options.subject),
                          .compiler = compiler_for(options.subject),
                          .command = options.command,
                          .timeout = options.timeout,
                          .devices = options.devices,
                          .gradients = options.gradients,
                          .takes_models = options.takes_models(),
                          .needs_control_flow = options.programs == Programs::Control,
                          .filter = {options.operators, options.skipped_operators},
                          .optimizes = options.optimizes,
                          .tolerance = options.tolerance};
  for (const std::string& name : options.types) {
    const auto type = dtype_named(name);
    if (!type) refuse("there is no type {:?}", name);
    subject.filter.types.push_back(*type);
  }
  if (subject.takes_models && (options.gradients || options.devices > 1))
    refuse("a campaign on gradients or on devices takes primitives, and not models");
  if (subject.needs_control_flow && (options.gradients || options.devices > 1 || subject.is_outside()))
    refuse("a campaign on control flow takes one of Tenet's back ends, and no gradients or devices");
  if (!subject.takes_models && (options.optimizes || !subject.filter.is_empty()))
    refuse("an optimiser, and a choice of operators or types, need --programs models");
  if (options.command.empty() && (options.optimizes || options.tolerance))
    refuse("an optimiser and a tolerance need a command");
  if (!(options.tolerance.value_or(0) >= 0 && options.tolerance.value_or(0) < 1))
    refuse("--tolerance needs a share from 0 up to 1");
  subject.compile.cancellation = {};  // a Watch is not for a forked worker
  return subject;
}

/// Whether a worker that is not a fork can be told all of them (fuzz/campaign/worker.cpp).
bool can_be_sent(const Options& options) {
  return options.arch.empty() && !options.rules && options.disabled_rules.empty() &&
         options.disabled_fusions.empty() && !options.actions && options.beam == 0;
}

/// The host may have started the GPU's driver, which none of its forks could then use.
void keep_workers_apart(fuzzer::Campaign& campaign) {
  campaign.worker_program = find_program(own_library("../bin/tenet")).value_or("");
  try {
    campaign.subject.target();
  } catch (const tenet::MissingError&) {
    target_of(campaign.subject.compile);  // this asks the driver here, and the answer is kept
  }
}

Failure reported(const fuzzer::Failure& found) {
  std::map<std::string, std::string> files;
  for (const auto& [name, bytes] : found.bug_report) files.emplace(name, bytes);
  return {found.number, found.message, found.reproducer, static_cast<FailureKind>(found.kind),
          found.ops,    found.blame,   found.group,      found.command,
          files};
}

FuzzReport reported(const fuzzer::CampaignReport& found) {
  FuzzReport report{
      found.cases,           found.declined,          found.seconds,         {},
      found.unjudged,        found.unjudged_elements, found.judged_elements, found.with_reductions,
      found.was_interrupted, found.op_counts,         found.coverage,        found.known};
  for (const fuzzer::Failure& failure : found.failures) report.failures.push_back(reported(failure));
  return report;
}

/// Reads a reproducer, and puts the settings that it records in `options`.
fuzzer::Case read_case(Graph& graph, SourceFile file, FuzzOptions& options) {
  Options& subject = options.subject;
  fuzzer::Subject recorded = subject_of(options);
  CompileOptions& compile = recorded.compile;
  compile.backend = subject.backend;
  compile.disabled_rules.clear();
  fuzzer::Case sample = fuzzer::read_reproducer(graph, std::move(file), recorded);
  std::tie(subject.backend, subject.cpu, subject.threads, subject.gpu, subject.simulate, subject.arch) =
      std::tie(compile.backend, compile.cpu, compile.threads, compile.gpu.device, compile.gpu.simulate,
               compile.gpu.arch);
  subject.math = static_cast<Math>(compile.math);
  for (const Rule* rule : compile.disabled_rules) subject.disabled_rules.push_back(rule->name());
  options.gradients = recorded.gradients;
  return sample;
}

CheckResult result_of(std::string_view name, const std::optional<fuzzer::Fault>& fault) {
  return {std::string(name), fault ? std::optional(fault->message) : std::nullopt};
}

}  // namespace

std::string to_string(FailureKind kind) {
  return std::string(format_as(static_cast<fuzzer::FaultKind>(kind)));
}

bool FuzzReport::has_judged_nothing() const { return cases > 0 && declined + unjudged + known == cases; }

int64_t FuzzReport::median_ops() const {
  int64_t total = 0;
  for (const auto& [ops, count] : op_counts) total += count;
  int64_t seen = 0;
  for (const auto& [ops, count] : op_counts) {
    seen += count;
    if (2 * seen >= total) return ops;
  }
  return 0;
}

double FuzzReport::share_with_reductions() const {
  return cases == 0 ? 0 : static_cast<double>(with_reductions) / static_cast<double>(cases);
}

std::vector<std::vector<size_t>> FuzzReport::groups() const {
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

void FuzzReport::merge(const FuzzReport& other) {
  cases += other.cases;
  seconds += other.seconds;
  with_reductions += other.with_reductions;
  declined += other.declined;
  known += other.known;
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

std::vector<std::string> read_known_failures(const std::string& path) {
  std::vector<std::string> groups;
  const std::string text = read_program_file(path).text;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    const std::string_view group = absl::StripAsciiWhitespace(line);
    if (!group.empty() && !group.starts_with('#')) groups.emplace_back(group);
  }
  return groups;
}

FuzzReport fuzz(const FuzzOptions& options) {
  check_shard(options.shard);
  return for_caller([&] {
    fuzzer::Campaign campaign{.seed = options.seed,
                              .first_case = options.only_case.value_or(0),
                              .cases = options.only_case ? 1 : options.cases,
                              .shard = {options.shard.index, options.shard.count},
                              .seconds = options.seconds.value_or(HUGE_VAL),
                              .most_failures = options.most_failures,
                              .jobs = options.jobs,
                              .shrinks = options.shrinks,
                              .known_failures = options.known_failures,
                              .subject = subject_of(options)};
    if (Graph graph; campaign.subject.takes_models)
      campaign.subject.case_at(graph, options.seed, 0);  // a filter that leaves nothing is bad input
    campaign.on_failure = [&](const fuzzer::Failure& failure, const fuzzer::CampaignReport& so_far) {
      tell(options.on_failure, reported(failure), reported(so_far));
    };
    campaign.on_progress = [&](const fuzzer::CampaignReport& so_far) {
      return !options.stop.stop_requested() &&
             (!options.on_progress || options.on_progress(reported(so_far)));
    };
    if (uses_gpu(campaign.subject.compile) && !options.forks && can_be_sent(options.subject))
      keep_workers_apart(campaign);
    const fuzzer::CampaignReport found = run_apart(campaign);
    throw_if_stopped(options.stop);
    return reported(found);
  });
}

FuzzReport replay(const std::string& path, FuzzOptions options,
                  const std::function<void(FuzzOptions&)>& adjust) {
  return for_caller([&] {
    Graph graph;
    fuzzer::Case sample = read_case(graph, read_program_file(path), options);
    if (adjust) in_host([&] { adjust(options); });
    const fuzzer::Subject subject = subject_of(options);
    sample.math = subject.compile.math;
    // What is wrong with the file must not pass for a fault of the compiler.
    evaluate(sample.sink, sample.inputs);
    if (subject.optimizes && !sample.model) fail("{}: it holds no ONNX model for an optimiser", path);
    if (subject.is_outside()) {
      if (!sample.model) onnx::export_model(sample.sink);
      fuzzer::check_names_fit_files(sample.sink, sample.inputs);
    }
    const fuzzer::Trials trials(subject);
    fuzzer::CampaignReport found{.cases = 1};
    fuzzer::ElementCounts counts;
    if (const std::optional<fuzzer::Fault> fault = trials.run_safely(sample, subject.timeout, &counts))
      found.failures.push_back(
          fuzzer::examined({.command = "tenet fuzz --replay " + path}, sample, *fault, trials, false));
    found.count_elements(counts);
    return reported(found);
  });
}

std::vector<CheckResult> check_conformance(const Options& options) {
  return for_caller([&] {
    const fuzzer::Subject subject = subject_of({options});
    std::vector<CheckResult> results;
    for (const std::string& name : fuzzer::conformance_checks())
      results.push_back(result_of(name, fuzzer::check_conformance(name, subject)));
    return results;
  });
}

std::vector<CheckResult> check_examples(const Options& options) {
  return for_caller([&] {
    fuzzer::Subject subject = subject_of({options});
    std::vector<CheckResult> results;
    for (const auto& [path, text] : example_programs()) {
      Graph graph;
      const fuzzer::Case sample =
          fuzzer::read_reproducer(graph, {std::string(path), std::string(text)}, subject);
      results.push_back(result_of(path, fuzzer::Trials(subject).run_safely(sample, subject.timeout)));
    }
    return results;
  });
}

FuzzReport fuzz_onnx(const Backend& backend, const FuzzOptions& options) {
  const LibraryCall call;
  check_campaign(options);
  // Once it is to stop, each trial of a shrink is declined at once.
  const auto compiler = [&](UOp sink, const CompileOptions& /*options*/) {
    if (options.stop.stop_requested()) throw fuzzer::Declined("stopped");
    return load_outside(sink, backend);
  };
  const fuzzer::Subject subject{.compiler = compiler, .is_foreign = true};
  const fuzzer::Trials trials(subject);
  fuzzer::CampaignReport report;
  Stopwatch watch;
  const auto try_case = [&](int64_t number) {
    Graph graph;
    const fuzzer::Case sample = subject.case_at(graph, options.seed, number);
    try {
      fuzzer::ElementCounts counts;
      const std::optional<fuzzer::Fault> fault = trials.run(sample, nullptr, &counts);
      if (!fault) return report.count_elements(counts);
      report.failures.push_back(fuzzer::examined({.number = number}, sample, *fault, trials, true));
    } catch (const fuzzer::Declined&) {
      ++report.declined;
    }
  };
  do {
    for_caller([&] { try_case(report.cases++); });
    throw_if_stopped(options.stop);
    report.seconds += watch.lap();
  } while (report.cases < options.cases && report.failures.size() < options.most_failures &&
           report.seconds < options.seconds.value_or(HUGE_VAL));
  return reported(report);
}

}  // namespace tenet::api
