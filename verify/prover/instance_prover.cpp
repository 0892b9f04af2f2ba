#include "verify/prover/instance_prover.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "verify/prover/abstraction.h"
#include "verify/prover/export.h"
#include "verify/prover/linearity.h"
#include "verify/prover/narrow.h"
#include "verify/prover/tangent.h"
#include "verify/prover/terms.h"
#include "verify/replay/replay.h"
#include "verify/replay/sampler.h"
#include "verify/replay/shrink.h"

namespace tenet {
namespace {

using smt::Encoding;
using smt::Question;
using smt::Status;

constexpr int kFirstSamples = 400;
constexpr int kRefills = 8;
constexpr int kSmallerDraws = 100;
/// The solver is asked for examples within each of these limits in turn.
constexpr std::array<int64_t, 4> kExampleLimits = {2, 4, 64, int64_t{1} << 31};

/// The share of the time that is kept for trying an undecided rule at narrower types.
constexpr double kNarrowShare = 0.1;

/// `(x op y) op z => x op (y op z)` and `x op y => y op x`.
std::array<RuleInstance, 2> regrouping_laws(Op op, DType type) {
  const std::vector<Variable> variables = {
      {"x", Variable::Kind::Any, type}, {"y", Variable::Kind::Any, type}, {"z", Variable::Kind::Any, type}};
  const auto variable = [&](int position) {
    return Term{.kind = Term::Kind::Variable, .dtype = type, .variable = position};
  };
  const auto join = [&](Term a, Term b) { return applied_term(op, type, {std::move(a), std::move(b)}); };
  const Term x = variable(0);
  const Term y = variable(1);
  const Term z = variable(2);
  return {RuleInstance{.variables = variables, .pattern = join(join(x, y), z), .result = join(x, join(y, z))},
          RuleInstance{.variables = variables, .pattern = join(x, y), .result = join(y, x)}};
}

size_t size_of(const Assignment& assignment) {
  size_t count = 0;
  for (const Assigned& assigned : assignment.variables)
    count += std::max(assigned.values.size(), assigned.shape.size());
  return count;
}

void note_once(std::vector<std::string>& list, const std::string& entry) {
  if (std::ranges::count(list, entry) == 0) list.push_back(entry);
}

/// Tests the rule, then tries to prove it, then looks harder for a counterexample.
class InstanceProver {
 public:
  InstanceProver(const RuleInstance& instance, Licences licences, const ProverOptions& options,
                 smt::RuleSolver& solver)
      : instance_(instance),
        options_(options),
        solver_(solver),
        readings_(readings_of(instance, licences)),
        sampler_(instance, readings_[0].over_reals) {}

  Judgement judge() {
    sample(kFirstSamples);
    if (finding_ != ReplayOutcome::Refutes && !applies_somewhere_ && never_applies()) {
      return {.verdict = Verdict::Vacuous, .reason = why_vacuous()};
    }
    const bool proved = finding_ != ReplayOutcome::Refutes && prove();
    if (proved && finding_ != ReplayOutcome::Refutes) return accepted();
    if (finding_ <= ReplayOutcome::Holds) {
      return unknown(solver_.is_out_of_time()
                         ? fmt::format("undecided after {} s", options_.timeout)
                         : "found neither a proof nor a counterexample that the evaluator confirms");
    }
    // Shrinking keeps the sizes, which must fit together, so smaller ones are drawn.
    for (int left = has_whole_ops(instance_) && options_.explains ? kSmallerDraws : 0; left > 0; --left)
      consider(sampler_.next());
    const Assignment smallest = shrink(example_, [&](const Assignment& simpler) {
      return options_.explains && replay(instance_, readings_, simpler) >= finding_;
    });
    return {.verdict = Verdict::Refuted, .counterexample = explain(instance_, smallest)};
  }

  bool prove_at(const Case& whole, size_t round_count = kRounds, size_t first_round = 0) {
    const size_t end = std::min(round_count, options_.rounds);
    for (size_t round = first_round; round < end; ++round) {
      const unsigned limit = rounds()[round];
      // Only a proof over the reals can overturn FarApart, and one is too unlikely to be worth a long search.
      if (finding_ == ReplayOutcome::Refutes || (finding_ == ReplayOutcome::FarApart && round > 0)) break;
      for (const Reading& reading : readings_) {
        if (finding_ == ReplayOutcome::FarApart && !reading.over_reals) continue;
        // Such a rule seldom holds bit for bit, and Z3 can overrun its limit in looking for the reason.
        if (readings_[0].over_reals && !reading.over_reals && reduces_tensors(instance_) && round + 1 < end)
          continue;
        if (!is_meaningful(reading, limit)) continue;
        const Reading* general =
            whole.lists.empty() ? derived(reading, with_shared_tensors_abstracted) : nullptr;
        if ((general == nullptr || !prove_under(*general, whole, limit)) &&
            !prove_under(reading, whole, limit))
          continue;
        over_reals_ |= reading.over_reals || reading.rescales;
        return true;
      }
      if (is_at_any_rank(whole)) {
        // Otherwise the search is left to the proofs at each rank.
        if (round == 0 && has_whole_ops(instance_)) {
          search_for_failures(ranks_near(3), limit);
          sample(options_.further_samples);
        }
        if (round == 1 && round_count == kRounds) search_for_failures(ranks_near(3), limit);
        continue;
      }
      if (round == 0 && !has_whole_ops(instance_)) sample(options_.further_samples);
      if (round == 1 || (round == 0 && has_solutions_)) search_for_failures(whole.ranks, limit);
    }
    return false;
  }

  /// The queries of the proof or, failing that, the whole claim.
  std::vector<Obligation> obligations(Verdict verdict) const {
    std::vector<Obligation> found = laws_;
    const auto add = [&](const Question& question, const char* status) {
      const std::string part = describe(question.part, instance_);
      const Obligation obligation = {
          fmt::format("{}{}{}",
                      question.kind == Question::Kind::CanFail ? "a counterexample" : "a use of the rule",
                      part.empty() ? "" : ", in this case: ", part),
          status, smt::script(question, options_.timeout)};
      if (!obligation.script.empty()) found.push_back(obligation);
    };
    const auto add_whole = [&](const Ints& ranks, const char* status) {
      const Encoding exact = smt::encodings_for(readings_[0], {.limit = 0}).back();
      add({Question::Kind::CanFail, readings_[0], {.ranks = ranks}, exact}, status);
    };
    if (verdict == Verdict::Refuted) {
      add_whole(example_.ranks, readings_[0].over_reals ? "unknown" : "sat");
    } else if (verdict == Verdict::Unknown) {
      for (const Ints& ranks : rank_choices(instance_)) add_whole(ranks, "unknown");
    } else {
      for (const Question& question : proof_) add(question, "unsat");
    }
    return found;
  }

 private:
  static constexpr size_t kRounds = 3;

  /// Each round gives every query more resources.
  std::array<unsigned, kRounds> rounds() const {
    const unsigned most = std::max(options_.resource_limit, 64U);
    return {most / 64, most / 8, most};
  }

  ReplayOutcome consider(const Assignment& assignment) {
    const ReplayOutcome finding = replay(instance_, readings_, assignment);
    applies_somewhere_ |=
        finding != ReplayOutcome::Inapplicable &&
        (std::ranges::count(assignment.ranks, 0) == 0 || ranks_of_uses(instance_).first == 0);
    if (finding > finding_ ||
        (finding == finding_ && has_whole_ops(instance_) && size_of(assignment) < size_of(example_))) {
      finding_ = finding;
      example_ = assignment;
    }
    return finding;
  }

  /// The solver knows too little of a reduction for its elements to refute the rule, but its sizes may suit.
  void consider_solution(const Assignment& solution) {
    consider(solution);
    for (int draws = 0; has_whole_ops(instance_) && draws < kRefills && finding_ != ReplayOutcome::Refutes;
         ++draws)
      consider(sampler_.with_new_elements(solution));
  }

  Ints ranks_near(int64_t rank) const {
    Ints ranks(instance_.rank_classes, rank);
    set_spatial_ranks(instance_, ranks);
    return ranks;
  }

  void sample(int count) {
    count = sampler_.affordable(count);
    for (; count > 0 && finding_ != ReplayOutcome::Refutes && !solver_.is_out_of_time(); --count) {
      ++samples_;
      applicable_samples_ += consider(sampler_.next()) == ReplayOutcome::Inapplicable ? 0 : 1;
    }
  }

  /// Puts the question in each encoding until one settles it. Every solution is replayed. If the answer is
  /// Unsat, the question that got it is added to `proof`.
  Status ask(Question::Kind kind, const Reading& reading, const Case& part, unsigned limit,
             std::vector<Question>* proof = nullptr) {
    Status status = Status::Unknown;
    for (const Encoding encoding : smt::encodings_for(reading, part)) {
      if (solver_.is_out_of_time()) break;
      const Question question = {kind, reading, part, encoding};
      const smt::RuleAnswer answer = solver_.ask(question, limit);
      note_once(encodings_, describe(encoding, reading));
      if (answer.is_unsat()) {
        if (proof != nullptr) proof->push_back(question);
        return answer.status;
      }
      if (answer.is_unknown()) {
        if (!answer.reason.empty() && !is_at_any_rank(part) && !is_derived(reading))
          obstacle_ = answer.reason;
        continue;
      }
      if (encoding.has_spurious_solutions() || is_derived(reading)) continue;
      if (answer.model && (part.limit || part.ranks.empty())) consider_solution(*answer.model);
      // Where named ops, reductions or positions are unknown functions, a more exact encoding may follow.
      const bool is_rough = (encoding.opaque_elements || encoding.units) &&
                            (instance_.is_directed ? !reduces_tensors(instance_) : has_whole_ops(instance_));
      has_solutions_ |= kind == Question::Kind::CanFail;
      if (!is_rough) return answer.status;
      status = answer.status;
    }
    return status;
  }

  /// Asks for small solutions, until `found`. Gives the greatest limit within which there is none.
  std::optional<int64_t> search(Question::Kind kind, const Reading& reading, Case part, unsigned limit,
                                const auto& found) {
    std::optional<int64_t> clear;
    for (const int64_t magnitude : kExampleLimits) {
      if (found()) break;
      part.limit = magnitude;
      const Status answer = ask(kind, reading, part, limit);
      if (answer == Status::Unknown) break;
      if (answer == Status::Unsat) clear = magnitude;
    }
    return clear;
  }

  void search_for_failures(const Ints& ranks, unsigned limit) {
    for (const Reading& reading : readings_) {
      const auto found = [&] { return finding_ > ReplayOutcome::Holds; };
      if (reduces_tensors(instance_) && instance_.pattern.kind != Term::Kind::Vjp) {
        for (const Aspect aspect : {Aspect::Definedness, Aspect::Values})
          search(Question::Kind::CanFail, reading, {.ranks = ranks, .aspect = aspect}, limit, found);
      }
      const std::optional<int64_t> clear =
          search(Question::Kind::CanFail, reading, {.ranks = ranks}, limit, found);
      if (ranks.empty() && !reading.over_reals) clear_within_ = std::max(clear_within_, clear);
    }
  }

  /// Whether it is proved that the rule makes no claim. If not, this looks for values on which it does.
  bool never_applies() {
    const Reading& reading = readings_.back();
    const std::vector<Ints> choices = rank_choices_for_uses(instance_);
    for (size_t round = 0; round < std::min(kRounds, options_.rounds); ++round) {
      const unsigned limit = rounds()[round];
      bool never = !choices.empty();
      std::vector<Question> proof;
      for (const Ints& ranks : choices) {
        if (ask(Question::Kind::CanApply, reading, {.ranks = ranks}, limit, &proof) == Status::Unsat)
          continue;
        never = false;
        search(Question::Kind::CanApply, reading, {.ranks = ranks}, limit,
               [&] { return applies_somewhere_; });
        if (applies_somewhere_) return false;
      }
      if (!never) continue;
      if (may_need_many_axes(instance_) && !stays_within(ranks_of_uses(instance_).second, limit, proof))
        continue;
      proof_ = std::move(proof);
      return true;
    }
    sample(options_.further_samples);
    return false;
  }

  std::string why_vacuous() const {
    std::string reason = readings_[0].no_nans ? "no values satisfy the guard and keep NaN out of the pattern"
                                              : "no values satisfy the guard";
    if (instance_.rank_classes == 0) return reason;
    const auto [least, greatest] = ranks_of_uses(instance_);
    return reason + fmt::format(" at any rank from {} {}", least,
                                may_need_many_axes(instance_) ? "on" : fmt::format("to {}", greatest));
  }

  /// A pattern such as `x / 0.0` never has a real value, so the reals would prove anything of it.
  bool is_meaningful(const Reading& reading, unsigned limit) {
    if (!reading.over_reals) return true;
    return std::ranges::any_of(rank_choices_for_uses(instance_), [&](const Ints& ranks) {
      return ask(Question::Kind::CanApply, reading, {.ranks = ranks}, std::max(limit, rounds()[1])) ==
             Status::Sat;
    });
  }

  using Generaliser = std::optional<Reading> (*)(const Reading&);

  /// A rule that implies the reading's, and may be easier. Null if there is none.
  const Reading* derived(const Reading& reading, Generaliser generalise) {
    const auto [entry, is_new] = derived_.try_emplace({&reading, generalise == with_repeats_apart});
    std::optional<Reading>& general = entry->second;
    if (is_new && has_whole_ops(instance_)) general = generalise(reading);
    return general ? &*general : nullptr;
  }

  bool is_derived(const Reading& reading) const {
    return std::ranges::none_of(readings_, [&](const Reading& own) { return &own == &reading; });
  }

  bool prove_under(const Reading& reading, const Case& whole, unsigned limit) {
    const std::vector<Plan> plans = plans_for(is_derived(reading) ? reading.instance : instance_, whole);
    // Over the reals, the two aspects prove all that the whole claim would, and sooner.
    const bool has_aspects = plans.back()[0].aspect != Aspect::Whole && reading.over_reals &&
                             !instance_.is_directed && !names_non_finite(instance_);
    for (const Plan& plan : std::span(plans).last(has_aspects ? 1 : plans.size())) {
      const auto name = [&](int variable) { return instance_.variables[variable].name; };
      for (const Induction& one : plan[0].inductions) note_once(plans_, "induction on " + name(one.variable));
      if (plan[0].split) note_once(plans_, "cases of " + name(plan[0].split->variable));
      std::vector<Question> proof;
      const auto holds = [&](const Case& part) {
        // The guard most often leaves no other values, and that shows without the sides.
        if (part.split && part.split->excluded && is_plain_scalar(instance_) &&
            ask(Question::Kind::CanApply, reading, part, limit, &proof) == Status::Unsat)
          return true;
        const auto holds_under = [&](const Reading& one) {
          return finding_ != ReplayOutcome::Refutes &&
                 ask(Question::Kind::CanFail, one, part, limit, &proof) == Status::Unsat;
        };
        const Reading* general = part.aspect == Aspect::Values && part.lists.empty()
                                     ? derived(reading, with_repeats_apart)
                                     : nullptr;
        return (general != nullptr && holds_under(*general)) || holds_under(reading);
      };
      if (!std::ranges::all_of(plan, holds)) continue;
      std::ranges::copy(proof, std::back_inserter(proof_));
      return true;
    }
    return false;
  }

  /// Whether it is proved that the rule applies at no rank above this.
  bool stays_within(int rank, unsigned limit, std::vector<Question>& proof) {
    const Case beyond = {.ranks = Ints(instance_.rank_classes, kAnyRank), .above = rank};
    return ask(Question::Kind::CanApply, readings_.back(), beyond, limit, &proof) == Status::Unsat;
  }

  /// A rule about the sixth axis holds at the lower ranks only because it never applies there.
  void search_above_the_bound() {
    for (int rank = rank_bound(instance_) + 1;
         rank <= ranks_of_uses(instance_).second && finding_ == ReplayOutcome::Holds; ++rank)
      search_for_failures(ranks_near(rank), rounds()[0]);
  }

  bool prove() {
    const bool has_low_ranks = !instance_.is_directed && mentions_rank(instance_) &&
                               stays_within(rank_bound(instance_), rounds()[0], proof_);
    const Case every_rank = {.ranks = Ints(instance_.rank_classes, kAnyRank)};
    const bool needs_every_rank = instance_.rank_classes > 0 && !has_low_ranks;
    // Only the lemmas about reductions and scatters need the last round. Other rules would waste it.
    if (needs_every_rank && prove_at(every_rank, instance_.is_directed ? kRounds : kRounds - 1)) return true;
    is_bounded_ = needs_every_rank;
    const auto holds_at = [&](const Ints& ranks) { return prove_at({.ranks = ranks}); };
    // With its axes written out, a convolution can be harder than at any rank.
    if (!std::ranges::all_of(rank_choices(instance_), holds_at))
      return has_low_ranks && has_whole_ops(instance_) && prove_at(every_rank, kRounds - 1);
    if (is_bounded_ && may_need_many_axes(instance_)) search_above_the_bound();
    // It may take all the time that is left, so it comes once the rule is known to be bounded at least.
    if (is_bounded_ && has_whole_ops(instance_) && reduces_tensors(instance_)) {
      std::vector<Question> bounded = std::exchange(proof_, {});
      is_bounded_ = !prove_at(every_rank, kRounds, kRounds - 1);
      if (is_bounded_) proof_ = std::move(bounded);
    }
    return true;
  }

  /// The verdict of a rule whose two sides are proved equal.
  Judgement accepted() {
    if (!applies_somewhere_)
      return unknown("the sides agree, but no values were found that satisfy the guard");
    std::set<std::pair<Op, DType>> regrouped;
    for_each_term(instance_.pattern, [&](const Term& term) {
      if (has_rest(term)) regrouped.emplace(term.op, term.dtype);
    });
    for (const auto& [op, type] : regrouped) {
      const bool needs_reals = !is_associative(op, type);
      over_reals_ |= needs_reals;
      const Licences granted =
          needs_reals && readings_[0].over_reals ? Licences{Licence::Reassoc} : Licences{};
      for (const RuleInstance& law : regrouping_laws(op, type)) {
        InstanceProver prover(law, granted, options_, solver_);
        if (!prover.prove()) {
          return unknown(
              fmt::format("`..` regroups `{}`, which was not proved associative and commutative", op));
        }
        if (options_.export_directory.empty() && options_.second_solver.empty()) continue;
        for (Obligation& obligation : prover.obligations(Verdict::Proved)) {
          obligation.subject += fmt::format(" to {} == {}, which `..` relies on",
                                            print_term(law.pattern, law), print_term(law.result, law));
          laws_.push_back(std::move(obligation));
        }
      }
    }
    if (!is_bounded_) return {.over_reals = over_reals_};
    return {.verdict = Verdict::Bounded, .max_rank = rank_bound(instance_), .over_reals = over_reals_};
  }

  /// The reason gains a line for each kind of thing that was tried.
  Judgement unknown(std::string reason) const {
    reason +=
        fmt::format("\ntested: {} samples, of which {} satisfied the guard", samples_, applicable_samples_);
    if (!encodings_.empty()) reason += fmt::format("\ntried: {}", fmt::join(encodings_, "; "));
    if (!plans_.empty()) reason += fmt::format("\nalso by: {}", fmt::join(plans_, "; "));
    if (instance_.effects && has_solutions_)
      reason +=
          "\nit may turn on what a function leaves `unmodelled`, or on what a `freeze` of the pattern picks";
    if (!obstacle_.empty()) reason += fmt::format("\nobstacle: {}", obstacle_);
    if (clear_within_ && std::ranges::count(instance_.variables, DType::Index, &Variable::dtype) != 0)
      reason +=
          fmt::format("\nsmaller: true where every index and extent is between -{0} and {0}", *clear_within_);
    return {.verdict = Verdict::Unknown, .reason = std::move(reason)};
  }

  const RuleInstance& instance_;
  const ProverOptions& options_;
  smt::RuleSolver& solver_;
  std::vector<Reading> readings_;
  std::map<std::pair<const Reading*, bool>, std::optional<Reading>> derived_;
  Sampler sampler_;

  ReplayOutcome finding_ = ReplayOutcome::Holds;  ///< the worst so far
  Assignment example_;                            ///< of `finding_`
  bool applies_somewhere_ = false;
  bool has_solutions_ = false;  ///< whether the solver has said that the rule may fail
  bool over_reals_ = false;
  bool is_bounded_ = false;
  std::vector<Question> proof_;   ///< the questions whose answer, Unsat, gave the verdict
  std::vector<Obligation> laws_;  ///< of the ops that `..` regroups, if they are to be exported

  // What has been tried, for the reason of an Unknown verdict.
  int samples_ = 0;
  int applicable_samples_ = 0;  ///< those that satisfied the guard
  std::vector<std::string> encodings_;
  std::vector<std::string> plans_;  ///< the ways in which the claim was divided
  std::string obstacle_;            ///< why a query could not be put, if one could not
  /// No counterexample has all of its sizes and `index` values within this magnitude.
  std::optional<int64_t> clear_within_;
};

/// What becomes of the rule at narrower types, as lines for a reason.
std::string narrower_verdicts(const RuleInstance& instance, Licences licences, ProverOptions options,
                              smt::ProvedQueries& proved) {
  options.resource_limit /= 8;
  smt::RuleSolver solver(proved, options.timeout * kNarrowShare, options.stop);
  std::string text;
  std::string last_types;
  for (const int width : {8, 16}) {
    const std::optional<RuleInstance> narrow = narrowed(instance, width);
    if (!narrow || narrow->types == std::exchange(last_types, narrow->types)) continue;
    const Verdict verdict = InstanceProver(*narrow, licences, options, solver).judge().verdict;
    text += fmt::format("\nnarrower: {} with {}", verdict, narrow->types);
    if (verdict == Verdict::Unknown) break;
  }
  return text;
}

}  // namespace

Judgement prove_instance(const Rule& rule, const RuleInstance& written, const ProverOptions& options,
                         smt::ProvedQueries& proved, SecondSolver& second_solver) {
  if (options.stop.stop_requested()) return {.verdict = Verdict::Unknown, .reason = "it was stopped"};
  RuleInstance instance = written;
  try {
    if (written.pattern.kind == Term::Kind::Vjp) instance = with_tangent(written);
  } catch (const InputError& error) {
    return {.verdict = Verdict::Unknown, .types = written.types, .reason = error.what()};
  }
  smt::RuleSolver solver(
      proved, options.timeout * (narrowed(instance, 8) || narrowed(instance, 16) ? 1 - kNarrowShare : 1),
      options.stop, options.most_queries);
  InstanceProver prover(instance, rule.needs(), options, solver);
  Judgement judgement = prover.judge();
  const bool is_rechecked = !options.second_solver.empty() && judgement.verdict != Verdict::Refuted &&
                            judgement.verdict != Verdict::Unknown;
  if (is_rechecked || !options.export_directory.empty()) {
    const std::vector<Obligation> obligations = prover.obligations(judgement.verdict);
    if (!options.export_directory.empty())
      export_obligations(options.export_directory, rule, written, obligations);
    if (is_rechecked) second_solver.review(obligations, judgement);
  }
  if (judgement.verdict > Verdict::Bounded) judgement.types = instance.types;
  if (judgement.verdict == Verdict::Unknown && options.explains && !is_rechecked)
    judgement.reason += narrower_verdicts(instance, rule.needs(), options, proved);
  return judgement;
}

Rule fit_for_use(const Rule& rule, const Judgement& judgement, const ProverOptions& options) {
  if (judgement.verdict == Verdict::Proved) return rule;
  if (!judgement.max_rank)
    fail<InternalError>("`{}` is {}, so it cannot be used", rule.name(), judgement.verdict);
  return rule.validated_by([options, needs = rule.needs(), bound = *judgement.max_rank](
                               const RuleInstance& instance, const TensorUse& use) {
    if (std::ranges::max(use.ranks) <= bound) return true;
    smt::ProvedQueries proved;
    smt::RuleSolver solver(proved, options.timeout);
    return InstanceProver(instance, needs, options, solver)
        .prove_at({.ranks = use.ranks, .lists = use.lists});
  });
}

}  // namespace tenet
