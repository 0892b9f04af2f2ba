#include "verify/smt/solver.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <thread>
#include <unordered_map>

#include "verify/smt/algebra/elimination.h"
#include "verify/smt/claim.h"
#include "verify/smt/tactic.h"
#include "verify/terms.h"

namespace tenet::smt {
namespace {

using Clock = std::chrono::steady_clock;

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

std::string script_of(const Claim& claim, const z3::expr& formula) {
  return fmt::format("{}(assert {})\n(check-sat)\n", claim.declarations(), formula.to_string());
}

}  // namespace

bool ProvedQueries::contains(const std::string& query) {
  const std::lock_guard lock(mutex_);
  return queries_.contains(query);
}

void ProvedQueries::insert(const std::string& query) {
  const std::lock_guard lock(mutex_);
  queries_.insert(query);
}

struct Solver::State {
  ProvedQueries& proved;
  Clock::time_point start;
  double seconds;
  std::stop_token stop;
  int64_t queries_left;
  /// Made by the first question, since samples refute most false rules before any is asked.
  std::optional<z3::context> context;
  std::optional<Alarm> alarm;
  /// What the solver has already said of each query that it did not prove, and at what limit.
  std::unordered_map<std::string, std::pair<unsigned, Answer>> failures;

  double seconds_left() const {
    return stop.stop_requested() ? 0 : seconds - std::chrono::duration<double>(Clock::now() - start).count();
  }

  struct Effort {
    unsigned resource_limit;
    bool rounds_floats;
  };

  using Outcome = std::pair<z3::check_result, std::optional<z3::model>>;

  /// Uses a new context, so that the outcome depends on the query alone and not on those before it.
  Outcome check(const z3::expr& formula, Effort effort) const {
    z3::context own;
    z3::solver solver = limited_solver(own, effort.resource_limit, effort.rounds_floats);
    solver.set("timeout", static_cast<unsigned>(std::clamp(std::ceil(seconds_left() * 1000), 1.0, 2e9)));
    solver.add(translated(formula, own));
    const std::stop_callback interrupter(stop, [&] { own.interrupt(); });
    const z3::check_result result = solver.check();
    if (result != z3::sat) return {result, std::nullopt};
    z3::model model = solver.get_model();
    return {result, z3::model(model, formula.ctx(), z3::model::translate())};
  }

  Outcome check_by_algebra(const Claim& claim, const z3::expr& formula, Effort effort) {
    z3::context own;
    const Alarm own_alarm(own, seconds_left());
    std::vector<Division> divisions;
    for (const auto& [a, b, q, r, definition] : claim.divisions()) {
      divisions.push_back({translated(a, own), translated(b, own), translated(q, own), translated(r, own),
                           translated(definition, own)});
    }
    const Checker check_case = [&](const z3::expr& part, unsigned limit) {
      return check(part, {limit, effort.rounds_floats});
    };
    const Elimination found = eliminate_divisions(translated(formula, own), divisions, effort.resource_limit,
                                                  check_case, [&] { return seconds_left() <= 0; });
    if (!found.values) return {found.result, std::nullopt};
    const Outcome confirmed = check(formula && translated(*found.values, formula.ctx()), effort);
    return confirmed.second ? confirmed : Outcome(z3::unknown, std::nullopt);
  }

  Answer solve(Claim& claim, const z3::expr& formula, bool by_algebra, Effort effort) {
    const auto [result, model] =
        by_algebra ? check_by_algebra(claim, formula, effort) : check(formula, effort);
    if (model) return {Answer::Kind::Maybe, claim.read(*model)};
    if (result == z3::unsat) return {Answer::Kind::No};
    return {Answer::Kind::Undecided};
  }
};

Solver::Solver(ProvedQueries& proved, double seconds, std::stop_token stop, int64_t most_queries)
    : state_(new State{proved, Clock::now(), seconds, std::move(stop), most_queries}) {}
Solver::~Solver() = default;

bool Solver::is_out_of_time() const { return state_->queries_left <= 0 || state_->seconds_left() <= 0; }

Answer Solver::ask(const Question& question, unsigned resource_limit) {
  if (is_out_of_time()) return {Answer::Kind::Undecided};
  --state_->queries_left;
  try {
    if (!state_->context) state_->alarm.emplace(state_->context.emplace(), state_->seconds_left());
    Claim claim(*state_->context, question.reading, question.part, question.encoding);
    const z3::expr formula = formula_of(claim, question.kind);
    if (formula.simplify().is_false()) return {Answer::Kind::No};
    const bool by_algebra = question.encoding.division == Encoding::Division::Eliminated;
    const std::string key = script_of(claim, formula) + (by_algebra ? "; by algebra" : "");
    if (state_->proved.contains(key)) return {Answer::Kind::No};
    if (const auto failure = state_->failures.find(key); failure != state_->failures.end()) {
      const auto& [limit, answer] = failure->second;
      if (answer.kind == Answer::Kind::Maybe || limit >= resource_limit) return answer;
    }

    const bool rounds_floats = !question.reading.over_reals && !question.encoding.opaque_elements &&
                               !question.encoding.opaque_floats && has_floats(question.reading.instance);
    Answer answer = state_->solve(claim, formula, by_algebra, {resource_limit, rounds_floats});
    if (answer.kind == Answer::Kind::No) {
      state_->proved.insert(key);
    } else {
      state_->failures[key] = {resource_limit, answer};
    }
    return answer;
  } catch (const Unsupported& error) {
    return {Answer::Kind::Undecided, {}, error.what()};
  } catch (const z3::exception& error) {
    if (is_out_of_time()) return {Answer::Kind::Undecided};
    return {Answer::Kind::Undecided, {}, fmt::format("the solver failed: {}", error.msg())};
  }
}

std::string script(const Question& question) {
  try {
    z3::context context;
    Claim claim(context, question.reading, question.part, question.encoding);
    const z3::expr formula = formula_of(claim, question.kind);
    return script_of(claim, formula);
  } catch (const Unsupported&) {
    return "";
  }
}

std::string version() { return Z3_get_full_version(); }

}  // namespace tenet::smt
