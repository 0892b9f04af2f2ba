#include "verify/smt/rule_solver.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <unordered_set>

#include "verify/prover/terms.h"
#include "verify/smt/algebra/elimination.h"
#include "verify/smt/claim/claim.h"

namespace tenet::smt {
namespace {

/// Interrupts a context at a deadline. A check has a time limit of its own, but the simplifier has none.
class Alarm {
 public:
  Alarm(z3::context& context, double seconds)
      : thread_([&context, seconds](const std::stop_token& stop) {
          constexpr double kLongest = 1e7;
          std::mutex mutex;
          std::unique_lock lock(mutex);
          const std::chrono::duration<double> wait(std::min(seconds, kLongest));
          std::condition_variable_any().wait_for(lock, stop, wait, [] { return false; });
          if (!stop.stop_requested()) context.interrupt();
        }) {}

 private:
  std::jthread thread_;
};

z3::expr translated(const z3::expr& term, z3::context& into) {
  return checked(into, Z3_translate(term.ctx(), term, into));
}

z3::expr formula_of(Claim& claim, Question::Kind kind) {
  return kind == Question::Kind::CanFail ? claim.failure() : claim.application();
}

}  // namespace

/// Z3 keeps one copy of each term in a context, so copying a formula there tells whether it has been seen.
/// Printing it for that would take as long as solving it.
class ProvedQueries::Archive {
 public:
  /// The same for formulas that are written the same, and for no others.
  unsigned number_of(const z3::expr& formula) {
    const std::lock_guard lock(mutex_);
    if (!context_) context_.emplace();
    const z3::expr copy = translated(formula, *context_);
    return formulas_.try_emplace(copy.id(), copy).first->first;
  }

  bool is_proved(unsigned number) {
    const std::lock_guard lock(mutex_);
    return proved_.contains(number);
  }

  void set_proved(unsigned number) {
    const std::lock_guard lock(mutex_);
    proved_.insert(number);
  }

 private:
  std::mutex mutex_;
  std::optional<z3::context> context_;
  std::unordered_map<unsigned, z3::expr> formulas_;  ///< kept, so that no other gets the same number
  std::unordered_set<unsigned> proved_;
};

ProvedQueries::ProvedQueries() : archive_(std::make_unique<Archive>()) {}
ProvedQueries::~ProvedQueries() = default;

struct RuleSolver::State {
  ProvedQueries::Archive& archive;
  Deadline deadline;
  std::stop_token stop;
  int64_t queries_left;
  /// Made by the first question, since samples refute most false rules before any is asked.
  std::optional<z3::context> context;
  std::optional<Alarm> alarm;
  /// What the solver has already said of each query that it did not prove, and at what limit. The key is
  /// its number, and whether it was put by algebra.
  std::map<std::pair<unsigned, bool>, std::pair<unsigned, RuleAnswer>> failures;

  /// Uses a new context, so that the answer depends on the query alone and not on those before it.
  ModelAnswer check(const z3::expr& formula, Tactic tactic, unsigned limit) const {
    z3::context own;
    Solver solver(own, tactic, limit);
    solver.set_timeout(deadline.seconds_left());
    const z3::expr copy = translated(formula, own);
    const std::stop_callback interrupter(stop, [&] { own.interrupt(); });
    ModelAnswer answer = solver.check(copy);
    if (!answer.is_sat()) return {answer.status};
    return {Status::Sat, z3::model(*answer.model, formula.ctx(), z3::model::translate())};
  }

  ModelAnswer check_by_algebra(const Query& query, const z3::expr& formula, Tactic tactic,
                               unsigned limit) const {
    z3::context own;
    const Alarm own_alarm(own, deadline.seconds_left());
    std::vector<Division> divisions;
    for (const auto& [a, b, q, r, definition] : query.divisions()) {
      divisions.push_back({translated(a, own), translated(b, own), translated(q, own), translated(r, own),
                           translated(definition, own)});
    }
    const Checker check_case = [&](const z3::expr& part, unsigned share) {
      return check(part, tactic, share);
    };
    const Elimination found =
        eliminate_divisions(translated(formula, own), divisions, limit, check_case, deadline);
    if (!found.is_sat()) return {found.status};
    // That these values fail does not show that all do.
    const ModelAnswer confirmed = check(formula && translated(*found.model, formula.ctx()), tactic, limit);
    return confirmed.is_sat() ? confirmed : ModelAnswer();
  }
};

RuleSolver::RuleSolver(ProvedQueries& proved, double seconds, std::stop_token stop, int64_t most_queries)
    : state_(new State{*proved.archive_, Deadline(seconds, stop), std::move(stop), most_queries}) {}
RuleSolver::~RuleSolver() = default;

bool RuleSolver::is_out_of_time() const { return state_->queries_left <= 0 || state_->deadline.has_passed(); }

RuleAnswer RuleSolver::ask(const Question& question, unsigned resource_limit) {
  if (is_out_of_time()) return {};
  --state_->queries_left;
  try {
    if (!state_->context) state_->alarm.emplace(state_->context.emplace(), state_->deadline.seconds_left());
    Claim claim(*state_->context, question.reading, question.part, question.encoding, state_->deadline);
    const z3::expr formula = formula_of(claim, question.kind);
    if (formula.simplify().is_false()) return {Status::Unsat};
    const bool by_algebra = question.encoding.division == Encoding::Division::Eliminated;
    const std::pair key(state_->archive.number_of(formula), by_algebra);
    if (state_->archive.is_proved(key.first)) return {Status::Unsat};
    if (const auto failure = state_->failures.find(key); failure != state_->failures.end()) {
      const auto& [limit, answer] = failure->second;
      if (answer.is_sat() || limit >= resource_limit) return answer;
    }

    const bool rounds_floats = !question.reading.over_reals && !question.encoding.opaque_elements &&
                               !question.encoding.opaque_floats && has_floats(question.reading.instance);
    const bool has_many_quantifiers =
        is_at_any_rank(question.part) && has_whole_ops(question.reading.instance);
    const Tactic tactic = rounds_floats          ? Tactic::Floats
                          : has_many_quantifiers ? Tactic::EveryAxis
                                                 : Tactic::General;
    const ModelAnswer found = by_algebra
                                  ? state_->check_by_algebra(claim.query(), formula, tactic, resource_limit)
                                  : state_->check(formula, tactic, resource_limit);
    RuleAnswer answer{found.status, found.model ? claim.read(*found.model) : std::nullopt};
    if (answer.is_unsat()) {
      state_->archive.set_proved(key.first);
    } else {
      state_->failures[key] = {resource_limit, answer};
    }
    return answer;
  } catch (const Unsupported& error) {
    return {.reason = error.what()};
  } catch (const z3::exception& error) {
    if (is_out_of_time()) return {};
    return {.reason = fmt::format("the solver failed: {}", error.msg())};
  }
}

std::string script(const Question& question, double seconds) {
  try {
    z3::context context;
    Claim claim(context, question.reading, question.part, question.encoding, Deadline(seconds));
    return claim.query().script(formula_of(claim, question.kind));
  } catch (const Unsupported&) {
    return "";
  }
}

std::string version() { return Z3_get_full_version(); }

}  // namespace tenet::smt
