#include "fuzz/campaign/campaign.h"

#include <gmock/gmock.h>

#include "backends/driver/backend.h"
#include "fuzz/campaign/coverage.h"
#include "fuzz/campaign/plan.h"
#include "ir/analysis/spec.h"
#include "ir/eval/evaluator.h"
#include "ir/program/tensor_program.h"
#include "passes/opt/optimize.h"
#include "passes/schedule/schedule.h"
#include "tests/fuzz/campaigns.h"
#include "tests/support/effort.h"

namespace tenet::fuzz {
namespace {

using testing::effort;
using testing::expect_no_failure;

Subject subject_on(const char* backend, MathMode math) { return {{.backend = backend, .math = math}}; }

TEST(Campaign, LlvmGivesTheEvaluatorsBits) {
  const CampaignReport report = expect_no_failure({.seed = 1, .cases = effort(200, 3000)});
  int64_t small = 0;
  for (const auto& [ops, count] : report.op_counts) small += ops < 10 ? count : 0;
  EXPECT_LT(2 * small, report.cases);
  EXPECT_GT(3 * report.with_reductions, report.cases);
}

TEST(Campaign, LlvmKeepsThePromiseOfDefaultMath) {
  expect_no_failure({.seed = 2, .cases = effort(60, 1500), .subject = subject_on("llvm", MathMode::Default)});
}

TEST(Campaign, LlvmKeepsThePromiseOfFastMath) {
  expect_no_failure({.seed = 3, .cases = effort(60, 1500), .subject = subject_on("llvm", MathMode::Fast)});
}

// Small programs then overflow the cache, and get the fusions, panels and prefetches of large ones.
TEST(Campaign, LlvmGivesTheEvaluatorsBitsWithATinyCache) {
  const Target target{.cores = 2, .vector_bytes = 32, .l2_bytes = 2048, .prefetches = true};
  expect_no_failure(
      {.seed = 5, .cases = effort(60, 1000), .subject = {{.math = MathMode::Exact, .target = target}}});
}

TEST(Campaign, CGivesTheEvaluatorsBits) {
  expect_no_failure({.seed = 4, .cases = effort(40, 400), .subject = subject_on("c", MathMode::Exact)});
}

TEST(SlowCampaign, EveryShippedRuleFiresOnACaseThatIsAimedAtIt) {
  const Subject subject{{.math = MathMode::Fast, .target = Target()}};
  for (size_t goal = 0; goal < shipped_rules().size(); ++goal) {
    GoalRecorder recorder;
    for (int attempt = 0; attempt < 30 && !recorder.reached().contains(goal); ++attempt) {
      Graph graph;
      const Case sample = subject.case_at(graph, 0, aimed_case(goal, attempt));
      CompileOptions options = subject.options_for(sample);
      options.observers = {&recorder};
      emit(sample.sink, "source", options);
    }
    EXPECT_TRUE(recorder.reached().contains(goal)) << all_goals()[goal].name;
  }
}

/// The numbers of a campaign's cases, if each reaches all of these goals.
std::vector<int64_t> planned(const Campaign& campaign, const std::vector<uint32_t>& reached) {
  constexpr std::array<size_t, 3> kGoals = {0, 1, 2};
  Plan plan(campaign, kGoals);
  std::vector<int64_t> numbers;
  while (const std::optional<Plan::Entry> entry = plan.next()) {
    numbers.push_back(entry->number);
    plan.finish(entry->slot, reached);
  }
  return numbers;
}

TEST(Plan, ShardsShareTheCasesOutAndNoneRunsTwice) {
  std::set<int64_t> all;
  for (int64_t index = 0; index < 3; ++index) {
    const std::vector<int64_t> own = planned({.cases = 1000, .shard = {index, 3}}, {});
    EXPECT_NEAR(own.size(), 333, 1);
    all.insert(own.begin(), own.end());
  }
  EXPECT_EQ(all.size(), 1000);
}

TEST(Plan, AimsAtWhatHasNotBeenReached) {
  const std::vector<int64_t> numbers = planned({.cases = 2000}, {0, 2});
  const auto aims_at = [&](size_t goal) {
    int64_t attempts = 0;
    while (std::ranges::count(numbers, aimed_case(goal, attempts)) != 0) ++attempts;
    return attempts;
  };
  EXPECT_GT(aims_at(1), 4 * (aims_at(0) + aims_at(2)));
}

TEST(Campaign, ReachesTheSameWhateverTheNumberOfJobs) {
  const auto report_with = [](int jobs) {
    return run_campaign({.cases = 24, .jobs = jobs, .subject = subject_on("eval", MathMode::Exact)});
  };
  const CampaignReport alone = report_with(1);
  const CampaignReport shared = report_with(3);
  EXPECT_EQ(alone.coverage, shared.coverage);
  EXPECT_EQ(alone.op_counts, shared.op_counts);
}

// These are the kernels that a search may choose.
TEST(Campaign, TheHeuristicsOtherOptionsKeepEveryValue) {
  for (int number = 0; number < effort(60, 1000); ++number) {
    Graph graph;
    const MathMode math = number % 2 == 0 ? MathMode::Exact : MathMode::Default;
    const Case sample = generate_case(graph, 6, number, math);
    if (is_scheduled(sample.sink)) continue;
    const ActionChooser choose = [&](KernelEditor& editor, const std::vector<bool>& constant) {
      Picks picks(8);
      for (size_t i = 0; i < picks.size(); ++i) picks[i] = hash_combine(number, i) % 4;
      Decisions decisions(picks);
      apply_decisions(editor, constant, decisions);
    };
    const Compiler compiler = [&](UOp sink, const CompileOptions& options) {
      PassContext context({.target = target_of(options), .licences = granted_by(math), .check_stages = true});
      return compile(optimize_kernels(get_kernel_graph(sink, context), choose, context).kernel_graph,
                     options);
    };
    const std::optional<Fault> fault =
        find_fault(sample.sink, sample.inputs, {.math = math, .actions = ""}, compiler);
    EXPECT_FALSE(fault) << number << ": " << fault->message;
  }
}

TEST(Campaign, ScheduledProgramsPrintParseAndKeepTheirValues) {
  for (int number = 0; number < effort(30, 1000); ++number) {
    Graph graph;
    const Case sample = generate_case(graph, 3, number);
    const CompileOptions options{.math = MathMode::Exact, .random_actions = sample.random_actions};
    const auto reparsed = [&](const std::string& text) {
      const UOp root = parse_tensor_program(graph, {"dump", text}).sink;
      EXPECT_EQ(print_program(root), text);
      return root;
    };
    for (const char* stage : {"kernel-graph", "optimized"}) {
      const std::string text = emit(sample.sink, stage, options);
      if (text.find("...") != std::string::npos) continue;  // a long constant was elided
      EXPECT_TRUE(evaluate(reparsed(text), sample.inputs) == evaluate(sample.sink, sample.inputs)) << text;
    }
    const std::string linears = emit(sample.sink, "linear", options) + "\n#";
    for (size_t start = 0; (start = linears.find("tenet 1", start)) != std::string::npos; ++start) {
      check_stage(reparsed(linears.substr(start, linears.find("\n#", start) - start)), Stage::Linear);
    }
  }
}

}  // namespace
}  // namespace tenet::fuzz
