#include "verify/infer/infer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>
#include <ranges>

#include "rules/language/term_checker.h"
#include "verify/infer/learner.h"
#include "verify/infer/rule_text.h"
#include "verify/prover/instance_prover.h"
#include "verify/prover/jobs.h"
#include "verify/prover/terms.h"
#include "verify/smt/deadline.h"

namespace tenet {
namespace infer {
namespace {

constexpr int kMostCandidates = 200;
constexpr int kMostUndecided = 3;
constexpr size_t kFailuresPerCandidate = 64;
constexpr unsigned kTrialsPerProof = 8;

enum class Effort : uint8_t { Trial, Full };

/// The sets of licences worth trying on the rule, mildest first.
std::vector<std::vector<Licence>> licences_for(const Rule& rule) {
  using enum Licence;
  bool has_floats = false;
  bool divides = false;
  for (const RuleInstance& instance : rule.instances()) {
    has_floats |= contains(instance.pattern, [](const Term& term) { return is_float(term.dtype); });
    divides |= any_term(instance, [](const Term& term) { return applies(term, Op::Div); });
  }
  if (!has_floats) return {};
  std::vector<std::vector<Licence>> sets = {{NoSignedZeros}, {NoNans},  {NoNans, NoSignedZeros},
                                            {Contract},      {Reorder}, {Reorder, Contract}};
  if (divides) sets.insert(sets.end(), {{Reciprocal}, {Reciprocal, NoNans}});
  sets.insert(sets.end(), {{Reassoc}, {Reassoc, NoNans}});
  for (std::vector<Licence>& set : sets)
    std::erase_if(set, [&](Licence licence) { return rule.needs().has(licence); });
  std::erase(sets, std::vector<Licence>());
  return sets;
}

/// Null for a rule that the search can work on.
const char* kind_without_guards(const Rule& rule) {
  const auto is_too_wide = [](const RuleInstance& instance) {
    return std::ranges::any_of(instance.as_written().variables,
                               [](const Variable& one) { return bit_width(one.dtype) > 64; });
  };
  if (rule.translation() != nullptr) return "an imported rule";
  if (rule.instances()[0].is_directed) return "a directed rule";
  return std::ranges::any_of(rule.instances(), is_too_wide) ? "a variable of more than 64 bits" : nullptr;
}

/// Learns a guard from examples, tests it, has it proved, and learns from whatever refutes it.
class Inquiry {
 public:
  Inquiry(const Rule& rule, const ProverOptions& options) : rule_(rule), options_(options) {}

  Inference run() {
    result_.judgement = prove(rule_, Effort::Full);
    if (result_.judgement.verdict != Verdict::Refuted) return result_;
    if (const char* kind = kind_without_guards(rule_)) {
      result_.reason = fmt::format("none is inferred for {}", kind);
      return result_;
    }

    Explorer explorer(rule_);
    const Evidence evidence = explorer.survey(explorer.examples_in(result_.judgement));
    result_.examples = evidence.holding.size();
    find_licences(evidence.failing);
    if (evidence.holding.empty()) {
      result_.reason = "it is false on every example that was tried";
      return result_;
    }
    Learner learner(rule_, conditions_for(rule_, explorer.boundaries(evidence.failing)), evidence);
    find_guard(learner);
    if (result_.guard.empty()) result_.reason = why_no_guard();
    return result_;
  }

 private:
  /// A trial is one of several, so it gets only a part of the resources and of the time.
  Judgement prove(const Rule& rule, Effort effort) const {
    ProverOptions options = options_;
    if (effort == Effort::Trial) options.resource_limit /= kTrialsPerProof;
    // The prover's limit is for each type, so a rule that is hard at several would overrun.
    const bool has_many_types = rule.instances().size() > options.threads;
    options.timeout = std::max(deadline_.seconds_left(), 0.0) / (effort == Effort::Trial ? 3 : 1) /
                      (has_many_types ? 2 : 1);
    return prove_rules({&rule, 1}, options)[0];
  }

  void find_licences(const Examples& failing) {
    for (const std::vector<Licence>& licences : licences_for(rule_)) {
      std::vector<std::string> names;
      names.reserve(licences.size());
      for (const Licence licence : licences) names.emplace_back(name_of(licence));
      const std::optional<Rule> licensed =
          with_ending(rule_, fmt::format("needs {}", fmt::join(names, ", ")));
      if (!licensed || deadline_.has_passed()) continue;
      const Explorer explorer(*licensed);
      if (std::ranges::any_of(failing, [&](const Example& example) { return explorer.fails_on(example); }))
        continue;
      if (prove(*licensed, Effort::Trial).verdict > Verdict::Bounded) continue;
      result_.licences = names;
      return;
    }
  }

  std::optional<Rule> guarded_by(const std::vector<std::string>& clauses) const {
    return with_ending(rule_, fmt::format("if {}", fmt::join(clauses, ", ")));
  }

  /// Judges a candidate, and teaches the learner not to propose it again unless it is true.
  Verdict attempt(const Guard& candidate, Learner& learner) const {
    const std::optional<Rule> guarded = guarded_by(learner.clauses_of(candidate));
    Verdict verdict = Verdict::Refuted;
    Examples failures;
    if (guarded) {
      Explorer explorer(*guarded);
      failures = explorer.failures_near(learner.admitted_by(candidate), kFailuresPerCandidate);
      if (failures.empty()) {
        const Judgement judgement = prove(*guarded, Effort::Trial);
        verdict = judgement.verdict;
        failures = explorer.failures_near(explorer.examples_in(judgement), kFailuresPerCandidate);
      }
    }
    if (!failures.empty()) {
      learner.learn_failures(failures);
    } else if (verdict > Verdict::Bounded) {
      learner.avoid(candidate.back());
    }
    return verdict;
  }

  void find_guard(Learner& learner) {
    Guard proved;
    Guard undecided;  // the first, which admits the most
    int undecided_count = 0;
    for (int turn = 0; turn < kMostCandidates && undecided_count < kMostUndecided && !deadline_.has_passed();
         ++turn) {
      const std::optional<Guard> candidate = learner.widened(proved);
      if (!candidate) break;
      const Verdict verdict = attempt(*candidate, learner);
      if (verdict <= Verdict::Bounded) proved = *candidate;
      if (verdict != Verdict::Unknown) continue;
      if (undecided_count++ == 0) undecided = *candidate;
      if (!proved.empty()) break;
    }
    if (learner.admitted_by(undecided).size() > learner.admitted_by(proved).size()) {
      const std::vector<std::string> clauses = learner.clauses_of(undecided);
      // An alternative that is hard to prove would make the rule slow to prove for ever after.
      const Verdict verdict =
          undecided.size() > 1 ? Verdict::Unknown : prove(guarded_by(clauses).value(), Effort::Full).verdict;
      if (verdict <= Verdict::Bounded) proved = undecided;
      if (verdict == Verdict::Unknown) result_.unproved = clauses;
    }
    if (proved.empty()) return;
    result_.added = learner.clauses_of(proved);
    add_own_clauses();
    result_.guard.insert(result_.guard.end(), result_.added.begin(), result_.added.end());
    result_.admitted = learner.admitted_by(proved).size();
  }

  /// Leaves out each that the new clauses imply, as `c <= 0` does `c <= 1`.
  void add_own_clauses() {
    const std::string added = fmt::format(" if {}", fmt::join(result_.added, ", "));
    const std::vector<ClauseSyntax> own = syntax_of(rule_).guard;
    for (const ClauseSyntax& clause : own) {
      std::string text = rule_.text();
      for (const ClauseSyntax& other : own | std::views::reverse) {
        if (is_about_widths(other.condition)) continue;
        text.replace(other.offset, other.text.size(),
                     &other == &clause ? fmt::format("not ({})", other.text) : "true");
      }
      if (is_about_widths(clause.condition) || !never_applies(with_text(rule_, text + added)))
        result_.guard.push_back(clause.text);
    }
  }

  bool never_applies(const std::optional<Rule>& rule) const {
    if (!rule || rule->instances()[0].rank_classes > 0) return false;
    const ProverOptions options = {
        .timeout = 1, .stop = options_.stop, .further_samples = 0, .rounds = 1, .explains = false};
    smt::ProvedQueries proved;
    SecondSolver none(options);
    return std::ranges::all_of(rule->instances(), [&](const RuleInstance& instance) {
      return prove_instance(*rule, instance, options, proved, none).verdict == Verdict::Vacuous;
    });
  }

  std::string why_no_guard() const {
    if (deadline_.has_passed()) return fmt::format("none was proved in {} s", options_.timeout);
    if (!result_.unproved.empty()) return "the prover could not decide the guards that passed the tests";
    return "none was found that does more than pin a variable to one value or restate the rule";
  }

  const Rule& rule_;
  const ProverOptions& options_;
  Deadline deadline_{options_.timeout, options_.stop};
  Inference result_;
};

}  // namespace
}  // namespace infer

void infer_guards(std::span<const Rule> rules, const ProverOptions& options,
                  const InferenceListener& listener) {
  const size_t cores = thread_count(options.threads);
  const size_t workers = std::clamp<size_t>(rules.size(), 1, cores);
  ProverOptions for_one_rule = options;
  for_one_rule.threads = static_cast<unsigned>(cores / workers);

  std::mutex mutex;  // guards the two below
  std::vector<std::optional<Inference>> finished(rules.size());
  size_t published = 0;
  run_jobs(rules.size(), options.threads, [&](size_t rule) {
    Inference inference = infer::Inquiry(rules[rule], for_one_rule).run();
    const std::lock_guard lock(mutex);
    finished[rule] = std::move(inference);
    for (; published < rules.size() && finished[published]; ++published)
      listener(rules[published], *finished[published]);
  });
}

}  // namespace tenet
