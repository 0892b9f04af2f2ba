#include "verify/prover/prover.h"

#include <algorithm>
#include <mutex>

#include "verify/prover/cache.h"
#include "verify/prover/instance_prover.h"
#include "verify/prover/jobs.h"

namespace tenet {
namespace {

/// Keeps the first of the worst, so the result does not depend on which thread finished first.
Judgement worst_of(const Rule& rule, std::span<const std::optional<Judgement>> instances) {
  if (instances.empty())
    return {.verdict = Verdict::Unknown, .reason = "it cannot be read: " + rule.translation()->obstacle};
  const auto is_vacuous = [](const std::optional<Judgement>& one) {
    return one->verdict == Verdict::Vacuous;
  };
  // An importer follows each way through a rule's helpers, and some of those can never be taken.
  const bool skips_vacuous = rule.translation() != nullptr && !std::ranges::all_of(instances, is_vacuous);
  Judgement worst;
  bool over_reals = false;
  SecondOpinion second_opinion;
  for (const std::optional<Judgement>& instance : instances) {
    const bool is_first_dispute = instance->second_opinion.disputed > 0 && second_opinion.disputed == 0;
    if ((instance->verdict > worst.verdict || (is_first_dispute && instance->verdict == worst.verdict)) &&
        !(skips_vacuous && is_vacuous(instance)))
      worst = *instance;
    over_reals |= instance->over_reals;
    second_opinion += instance->second_opinion;
  }
  worst.second_opinion = second_opinion;
  worst.over_reals = over_reals && worst.verdict <= Verdict::Bounded;
  return worst;
}

void remember(const Rule& rule, std::span<const std::optional<Judgement>> instances,
              const ProofCache& cache) {
  const Judgement worst = worst_of(rule, instances);
  if (rule.translation() == nullptr || worst.verdict == Verdict::Proved) return cache.insert(rule, worst);
  size_t settled = 0;
  for (size_t position = 0; position < instances.size(); ++position) {
    const Verdict verdict = instances[position]->verdict;
    if (verdict == Verdict::Unknown || verdict == Verdict::Refuted) break;
    if (verdict == Verdict::Proved) settled = position + 1;
  }
  cache.insert_progress(rule, settled);
}

}  // namespace

std::vector<Judgement> prove_rules(std::span<const Rule> rules, const ProverOptions& options,
                                   const JudgementListener& listener) {
  const ProofCache cache(options.cache_directory);
  std::mutex mutex;                                           // guards the two below
  std::vector<std::vector<std::optional<Judgement>>> judged;  // by rule and instance
  std::vector<Judgement> results;

  std::vector<std::pair<size_t, size_t>> jobs;  // a rule and one of its instances
  const bool reads_cache = options.export_directory.empty() && options.second_solver.empty();
  for (size_t rule = 0; rule < rules.size(); ++rule) {
    const std::optional<Judgement> known = reads_cache ? cache.find(rules[rule]) : std::nullopt;
    const size_t count = rules[rule].instances().size();
    judged.emplace_back(count, known);
    if (known) continue;
    const size_t first =
        reads_cache && rules[rule].translation() != nullptr ? cache.find_progress(rules[rule]) : 0;
    std::fill_n(judged.back().begin(), first, Judgement());
    for (size_t instance = first; instance < count; ++instance) jobs.emplace_back(rule, instance);
  }

  const auto is_judged = [&](size_t rule) {
    return std::ranges::all_of(judged[rule], &std::optional<Judgement>::has_value);
  };
  const auto publish_finished_rules = [&] {
    for (size_t rule = results.size(); rule < rules.size() && is_judged(rule); ++rule) {
      results.push_back(worst_of(rules[rule], judged[rule]));
      if (listener) listener(rules[rule], results.back());
    }
  };
  smt::ProvedQueries proved;
  SecondSolver second_solver(options);
  ProverOptions briefly = options;
  briefly.rounds = 1;
  run_jobs(jobs.size(), options.threads, [&](size_t job) {
    const auto [rule, instance] = jobs[job];
    std::unique_lock lock(mutex);
    // Only earlier types count, so that the first at which the rule fails is always judged.
    Verdict so_far = Verdict::Proved;
    for (const std::optional<Judgement>& done : std::span(judged[rule]).first(instance)) {
      if (done && done->verdict != Verdict::Vacuous) so_far = std::max(so_far, done->verdict);
    }
    lock.unlock();
    // An imported rule may have hundreds of cases. Once one is unknown, the rest can only refute it.
    const bool is_lost = so_far == Verdict::Unknown && rules[rule].translation() != nullptr;
    Judgement judgement = so_far == Verdict::Refuted
                              ? Judgement()
                              : prove_instance(rules[rule], rules[rule].instances()[instance],
                                               is_lost ? briefly : options, proved, second_solver);
    lock.lock();
    judged[rule][instance] = std::move(judgement);
    if (is_judged(rule)) remember(rules[rule], judged[rule], cache);
    publish_finished_rules();
  });
  publish_finished_rules();
  if (!jobs.empty()) cache.trim();
  return results;
}

}  // namespace tenet
