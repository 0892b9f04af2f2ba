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

}  // namespace

std::vector<Judgement> prove_rules(std::span<const Rule> rules, const ProverOptions& options,
                                   const JudgementListener& listener) {
  const ProofCache cache(options.cache_directory);
  std::mutex mutex;                                           // guards the two below
  std::vector<std::vector<std::optional<Judgement>>> judged;  // by rule and instance
  std::vector<Judgement> results;

  std::vector<std::pair<size_t, size_t>> jobs;  // a rule and one of its instances
  for (size_t rule = 0; rule < rules.size(); ++rule) {
    const std::optional<Judgement> known =
        options.export_directory.empty() ? cache.find(rules[rule]) : std::nullopt;
    const size_t count = rules[rule].instances().size();
    judged.emplace_back(count, known);
    for (size_t instance = 0; !known && instance < count; ++instance) jobs.emplace_back(rule, instance);
  }

  const auto is_judged = [&](size_t rule) {
    return std::ranges::all_of(judged[rule], &std::optional<Judgement>::has_value);
  };
  const auto publish_finished_rules = [&] {
    for (size_t rule = results.size(); rule < rules.size() && is_judged(rule); ++rule) {
      results.push_back(worst_of(judged[rule]));
      if (listener) listener(rules[rule], results.back());
    }
  };
  smt::ProvedQueries proved;
  run_jobs(jobs.size(), options.threads, [&](size_t job) {
    const auto [rule, instance] = jobs[job];
    std::unique_lock lock(mutex);
    // Only earlier types count, so that the first at which the rule fails is always judged.
    const bool is_refuted =
        std::ranges::any_of(std::span(judged[rule]).first(instance),
                            [](const auto& done) { return done && done->verdict == Verdict::Refuted; });
    lock.unlock();
    Judgement judgement =
        is_refuted ? Judgement()
                   : prove_instance(rules[rule], rules[rule].instances()[instance], options, proved);
    lock.lock();
    judged[rule][instance] = std::move(judgement);
    if (is_judged(rule)) cache.insert(rules[rule], worst_of(judged[rule]));
    publish_finished_rules();
  });
  publish_finished_rules();
  if (!jobs.empty()) cache.trim();
  return results;
}

}  // namespace tenet
