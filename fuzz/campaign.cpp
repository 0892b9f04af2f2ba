#include "fuzz/campaign.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>

#include "fuzz/generator.h"
#include "ir/text.h"
#include "ir/traverse.h"

namespace tenet::fuzz {
namespace {

class Runner {
 public:
  explicit Runner(const Campaign& campaign) : campaign_(campaign) {}

  CampaignReport run() {
    const int64_t jobs = campaign_.jobs > 0 ? campaign_.jobs : std::thread::hardware_concurrency();
    {
      std::vector<std::jthread> others;
      for (int64_t job = 1; job < std::min(jobs, campaign_.cases); ++job)
        others.emplace_back([this] { work(); });
      work();
    }
    if (error_) std::rethrow_exception(error_);

    report_.seconds = elapsed();
    std::ranges::sort(report_.failures, {}, &Failure::number);
    std::ranges::sort(op_counts_);
    if (report_.cases > 0) {
      report_.median_ops = op_counts_[(op_counts_.size() - 1) / 2];
      report_.share_with_reductions = static_cast<double>(with_reductions_) / report_.cases;
    }
    return std::move(report_);
  }

 private:
  double elapsed() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  void work() {
    try {
      while (const std::optional<int64_t> number = claim_case()) run_case(*number);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      error_ = std::current_exception();
    }
  }

  std::optional<int64_t> claim_case() {
    const std::scoped_lock lock(mutex_);
    const bool spent =
        report_.cases >= campaign_.cases || (report_.cases > 0 && elapsed() >= campaign_.seconds);
    if (spent || error_ || report_.failures.size() >= campaign_.most_failures) return std::nullopt;
    return campaign_.first_case + report_.cases++;
  }

  void run_case(int64_t number) {
    Graph graph;
    const Case sample = generate_case(graph, campaign_.seed, number, campaign_.compile.math);
    CompileOptions options = campaign_.compile;
    options.check_stages = true;
    options.random_actions = sample.random_actions;
    const std::optional<std::string> fault =
        find_fault(sample.sink, sample.inputs, options, campaign_.compiler);

    const std::scoped_lock lock(mutex_);
    op_counts_.push_back(op_count(sample.sink));
    with_reductions_ += find_all(sample.sink, Op::Reduce).empty() ? 0 : 1;
    if (!fault) return;
    report_.failures.push_back({number, *fault, reproducer(sample, number)});
    if (campaign_.on_failure) campaign_.on_failure(report_.failures.back());
  }

  std::string reproducer(const Case& sample, int64_t number) const {
    return fmt::format("# {}\n{}{}", command_for(campaign_, number),
                       sample.random_actions ? "# That command also draws the loop actions at random.\n" : "",
                       print_program(sample.sink, {.defaults = &sample.inputs}));
  }

  const Campaign& campaign_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;  ///< guards everything below
  CampaignReport report_;
  std::vector<int64_t> op_counts_;
  int64_t with_reductions_ = 0;
  std::exception_ptr error_;
};

}  // namespace

std::string command_for(const Campaign& campaign, int64_t number) {
  const CompileOptions& options = campaign.compile;
  std::string flags = options.threads == 0 ? "" : fmt::format(" --threads {}", options.threads);
  for (const Rule* rule : options.disabled_rules) flags += " --disable " + rule->name();
  return fmt::format("tenet fuzz --backend {} --math {}{} --seed {} --case {}", options.backend,
                     name_of(options.math), flags, campaign.seed, number);
}

CampaignReport run_campaign(const Campaign& campaign) { return Runner(campaign).run(); }

}  // namespace tenet::fuzz
