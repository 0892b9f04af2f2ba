#include "verify/instance_prover.h"

#include <algorithm>
#include <array>
#include <set>

#include "verify/replay/replay.h"
#include "verify/replay/sampler.h"
#include "verify/replay/shrink.h"
#include "verify/smt/solver.h"
#include "verify/terms.h"

namespace tenet {
namespace {

using smt::Answer;
using smt::Encoding;
using smt::Question;

constexpr int kFirstSamples = 400;
constexpr int kFurtherSamples = 20'000;
/// The solver is asked for examples within each of these limits in turn.
constexpr std::array<int64_t, 4> kExampleLimits = {2, 4, 64, int64_t{1} << 31};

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

/// Tests the rule, then tries to prove it, then looks harder for a counterexample.
class InstanceProver {
 public:
  InstanceProver(const RuleInstance& instance, Licences licences, const ProverOptions& options,
                 smt::Solver& solver)
      : instance_(instance),
        options_(options),
        solver_(solver),
        readings_(readings_of(instance, licences)),
        sampler_(instance, readings_[0].over_reals) {}

  Judgement judge() {
    sample(kFirstSamples);
    if (finding_ != Finding::Refutes && !applies_somewhere_ && never_applies()) {
      return {.verdict = Verdict::Vacuous, .reason = why_vacuous()};
    }
    const bool proved = finding_ != Finding::Refutes && prove();
    if (proved && finding_ != Finding::Refutes) return accepted();
    if (finding_ <= Finding::Holds) return unknown();
    const Assignment smallest = shrink(example_, [&](const Assignment& simpler) {
      return replay(instance_, readings_, simpler) >= finding_;
    });
    return {.verdict = Verdict::Refuted, .counterexample = explain(instance_, smallest)};
  }

 private:
  /// Each round gives every query more resources. The first only asks the cache.
  std::array<unsigned, 4> rounds() const {
    const unsigned most = options_.resource_limit;
    return {0, most / 64, most / 8, most};
  }

  void consider(const Assignment& assignment) {
    const Finding finding = replay(instance_, readings_, assignment);
    // At rank 0 every guard about axes holds, so that shows nothing.
    applies_somewhere_ |= finding != Finding::Inapplicable && std::ranges::count(assignment.ranks, 0) == 0;
    if (finding <= finding_) return;
    finding_ = finding;
    example_ = assignment;
  }

  void sample(int count) {
    count = sampler_.affordable(count);
    for (; count > 0 && finding_ != Finding::Refutes && !solver_.is_out_of_time(); --count)
      consider(sampler_.next());
  }

  /// Puts the question in each encoding until one settles it. Every solution is replayed.
  Answer::Kind ask(Question::Kind kind, const Reading& reading, const Case& part, unsigned limit) {
    for (const Encoding encoding : smt::encodings_for(reading, part.limit.has_value())) {
      const Answer answer = solver_.ask({kind, reading, part, encoding}, limit);
      if (answer.kind == Answer::Kind::No) return answer.kind;
      if (answer.kind == Answer::Kind::Undecided) {
        if (!answer.reason.empty()) obstacle_ = answer.reason;
      } else if (!encoding.opaque_floats) {
        has_solutions_ |= kind == Question::Kind::CanFail;
        if (answer.solution && (part.limit || part.ranks.empty())) consider(*answer.solution);
        return answer.kind;
      }
    }
    return Answer::Kind::Undecided;
  }

  /// Asks for small solutions, until `found`.
  void search(Question::Kind kind, const Reading& reading, const Ints& ranks, unsigned limit,
              const auto& found) {
    for (const int64_t magnitude : kExampleLimits) {
      if (found() ||
          ask(kind, reading, {.ranks = ranks, .limit = magnitude}, limit) == Answer::Kind::Undecided)
        return;
    }
  }

  /// Whether it is proved that the rule makes no claim. If not, this looks for values on which it does.
  bool never_applies() {
    const Reading& reading = readings_.back();
    const std::vector<Ints> choices = rank_choices(instance_, 1);
    for (const unsigned limit : rounds()) {
      bool never = !choices.empty();
      for (const Ints& ranks : choices) {
        if (ask(Question::Kind::CanApply, reading, {.ranks = ranks}, limit) == Answer::Kind::No) continue;
        never = false;
        search(Question::Kind::CanApply, reading, ranks, limit, [&] { return applies_somewhere_; });
        if (applies_somewhere_) return false;
      }
      if (never) return true;
    }
    sample(kFurtherSamples);
    return false;
  }

  std::string why_vacuous() const {
    std::string reason = readings_[0].no_nans ? "no values satisfy the guard and keep NaN out of the pattern"
                                              : "no values satisfy the guard";
    if (instance_.rank_classes == 0) return reason;
    return reason + fmt::format(" at any rank from 1 to {}", rank_bound(instance_));
  }

  /// A guard such as `x + 1.0 == x` can hold, but not over the reals, where it would prove anything.
  bool is_meaningful(const Reading& reading, unsigned limit) {
    if (!reading.over_reals) return true;
    return std::ranges::any_of(rank_choices(instance_, 1), [&](const Ints& ranks) {
      return ask(Question::Kind::CanApply, reading, {.ranks = ranks}, std::max(limit, rounds()[1])) ==
             Answer::Kind::Maybe;
    });
  }

  bool prove_under(const Reading& reading, const Ints& ranks, unsigned limit) {
    return std::ranges::any_of(plans_for(instance_, ranks), [&](const Plan& plan) {
      return std::ranges::all_of(plan, [&](const Case& part) {
        return finding_ != Finding::Refutes &&
               ask(Question::Kind::CanFail, reading, part, limit) == Answer::Kind::No;
      });
    });
  }

  bool prove_at(const Ints& ranks) {
    const auto [cached, quick, middling, thorough] = rounds();
    for (const unsigned limit : rounds()) {
      // Only a proof over the reals can overturn FarApart, and one is too unlikely to be worth a long search.
      if (finding_ == Finding::Refutes || (finding_ == Finding::FarApart && limit > quick)) break;
      for (const Reading& reading : readings_) {
        if (finding_ == Finding::FarApart && !reading.over_reals) continue;
        if (!prove_under(reading, ranks, limit) || !is_meaningful(reading, limit)) continue;
        over_reals_ |= reading.over_reals;
        return true;
      }
      if (limit == quick) sample(kFurtherSamples);
      if (limit != middling && !(limit == quick && has_solutions_)) continue;
      for (const Reading& reading : readings_) {
        search(Question::Kind::CanFail, reading, ranks, limit, [&] { return finding_ > Finding::Holds; });
      }
    }
    return false;
  }

  bool prove() {
    return std::ranges::all_of(rank_choices(instance_, 0),
                               [&](const Ints& ranks) { return prove_at(ranks); });
  }

  /// The verdict of a rule whose two sides are proved equal.
  Judgement accepted() {
    if (!applies_somewhere_) {
      return {.verdict = Verdict::Unknown,
              .reason = "the sides agree, but no values were found that satisfy the guard"};
    }
    std::set<std::pair<Op, DType>> regrouped;
    for_each_term(instance_.pattern, [&](const Term& term) {
      if (term.operands.empty() || term.operands.back().kind != Term::Kind::Rest) return;
      regrouped.emplace(term.op, term.dtype);
    });
    for (const auto& [op, type] : regrouped) {
      const bool needs_reals = !is_associative(op, type);
      over_reals_ |= needs_reals;
      const Licences granted =
          needs_reals && readings_[0].over_reals ? Licences{Licence::Reassoc} : Licences{};
      for (const RuleInstance& law : regrouping_laws(op, type)) {
        if (InstanceProver(law, granted, options_, solver_).prove()) continue;
        return {.verdict = Verdict::Unknown,
                .reason =
                    fmt::format("`..` regroups `{}`, which was not proved associative and commutative", op)};
      }
    }
    if (instance_.rank_classes == 0) return {.over_reals = over_reals_};
    return {.verdict = Verdict::Bounded, .max_rank = rank_bound(instance_), .over_reals = over_reals_};
  }

  Judgement unknown() const {
    if (solver_.is_out_of_time()) {
      return {.verdict = Verdict::Unknown, .reason = fmt::format("undecided after {} s", options_.timeout)};
    }
    return {.verdict = Verdict::Unknown,
            .reason = fmt::format("found neither a proof nor a counterexample that the evaluator confirms{}",
                                  obstacle_.empty() ? "" : fmt::format(" ({})", obstacle_))};
  }

  const RuleInstance& instance_;
  const ProverOptions& options_;
  smt::Solver& solver_;
  std::vector<Reading> readings_;
  Sampler sampler_;

  Finding finding_ = Finding::Holds;  ///< the worst so far
  Assignment example_;                ///< of `finding_`
  bool applies_somewhere_ = false;
  bool has_solutions_ = false;  ///< whether the solver has said that the rule may fail
  bool over_reals_ = false;
  std::string obstacle_;  ///< why a query was last left undecided
};

}  // namespace

Judgement prove_instance(const RuleInstance& instance, Licences licences, const ProverOptions& options,
                         ProofCache& cache) {
  smt::Solver solver(cache, options.timeout);
  Judgement judgement = InstanceProver(instance, licences, options, solver).judge();
  if (judgement.verdict > Verdict::Bounded) judgement.types = instance.types;
  return judgement;
}

}  // namespace tenet
