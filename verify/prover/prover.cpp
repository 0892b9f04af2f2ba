#include "verify/prover/prover.h"

#include <algorithm>
#include <mutex>

#include "verify/prover/cache.h"
#include "verify/prover/instance_prover.h"
#include "verify/prover/jobs.h"

namespace tenet {
namespace {

/// Keeps the first of the worst, so the result does not depend on which thread finished first.
Judgement worst_of(std::span<const std::optional<Judgement>> instances) {
  Judgement worst;
  bool over_reals = false;
  for (const std::optional<Judgement>& instance : instances) {
    if (instance->verdict > worst.verdict) worst = *instance;
    over_reals |= instance->over_reals;
  }
  worst.over_reals = over_reals && worst.verdict <= Verdict::Bounded;
  return worst;
}

/// Hands out the instances of the rules to any number of threads, and gathers the judgements in order.
class Batch {
 public:
  Batch(std::span<const Rule> rules, const ProverOptions& options, const JudgementListener& listener)
      : rules_(rules), options_(options), listener_(listener), cache_(options.cache_directory) {
    for (size_t rule = 0; rule < rules.size(); ++rule) {
      const std::optional<Judgement> known = is_exporting() ? std::nullopt : cache_.find(rules[rule]);
      const size_t count = rules[rule].instances().size();
      judged_.emplace_back(count, known);
      for (size_t instance = 0; !known && instance < count; ++instance) jobs_.push_back({rule, instance});
    }
  }

  std::vector<Judgement> run() {
    run_jobs(jobs_.size(), options_.threads, [&](size_t job) { work(jobs_[job]); });
    publish_finished_rules();
    if (!jobs_.empty()) cache_.trim();
    return std::move(results_);
  }

 private:
  struct Job {
    size_t rule;
    size_t instance;
  };

  void work(Job job) {
    const auto [rule, instance] = job;
    Judgement judgement =
        is_already_refuted(job) ? Judgement() : judge(rules_[rule], rules_[rule].instances()[instance]);
    const std::lock_guard lock(mutex_);
    judged_[rule][instance] = std::move(judgement);
    if (is_judged(rule)) cache_.insert(rules_[rule], worst_of(judged_[rule]));
    publish_finished_rules();
  }

  bool is_exporting() const { return !options_.export_directory.empty(); }

  Judgement judge(const Rule& rule, const RuleInstance& instance) {
    std::vector<Obligation> obligations;
    Judgement judgement =
        prove_instance(instance, rule.needs(), options_, proved_, is_exporting() ? &obligations : nullptr);
    export_obligations(options_.export_directory, rule, instance, obligations);
    return judgement;
  }

  bool is_judged(size_t rule) const {
    return std::ranges::all_of(judged_[rule], &std::optional<Judgement>::has_value);
  }

  /// At an earlier type, so that the first at which the rule fails is always judged.
  bool is_already_refuted(Job job) {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(std::span(judged_[job.rule]).first(job.instance),
                               [](const auto& done) { return done && done->verdict == Verdict::Refuted; });
  }

  void publish_finished_rules() {
    for (size_t rule = results_.size(); rule < rules_.size(); ++rule) {
      if (!is_judged(rule)) return;
      results_.push_back(worst_of(judged_[rule]));
      if (listener_) listener_(rules_[rule], results_.back());
    }
  }

  std::span<const Rule> rules_;
  const ProverOptions& options_;
  const JudgementListener& listener_;
  ProofCache cache_;
  smt::ProvedQueries proved_;
  std::vector<Job> jobs_;

  std::mutex mutex_;  ///< guards the members below
  std::vector<std::vector<std::optional<Judgement>>> judged_;
  std::vector<Judgement> results_;
};

}  // namespace

std::vector<Judgement> prove_rules(std::span<const Rule> rules, const ProverOptions& options,
                                   const JudgementListener& listener) {
  return Batch(rules, options, listener).run();
}

}  // namespace tenet
