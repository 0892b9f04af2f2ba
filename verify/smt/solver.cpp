#include "verify/smt/solver.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "verify/smt/claim.h"

namespace tenet::smt {
namespace {

using Clock = std::chrono::steady_clock;

/// Part of each key in the cache. Change it whenever `tactic` changes.
constexpr std::string_view kTacticVersion = "1";

/// Z3's default strategies switch on wall-clock time, so they would not repeat.
z3::tactic tactic(z3::context& context) {
  const auto named = [&](const char* name) { return z3::tactic(context, name); };
  z3::params expand(context);
  expand.set("som", true);
  const z3::tactic prepare = named("simplify") & named("propagate-values") & named("solve-eqs") &
                             z3::with(named("simplify"), expand) & named("propagate-values");
  return prepare & z3::cond(z3::probe(context, "is-qfbv"), named("qfbv"),
                            z3::cond(z3::probe(context, "is-qffpbv"), named("qffp"), named("smt")));
}

std::string key_of(const z3::expr& formula) {
  z3::solver printer(formula.ctx(), z3::solver::simple());
  printer.add(formula);
  return fmt::format("; {}, tactic {}\n{}", Z3_get_full_version(), kTacticVersion,
                     Z3_solver_to_string(formula.ctx(), printer));
}

}  // namespace

struct Solver::State {
  ProofCache& cache;
  Clock::time_point start;
  double seconds;
  z3::context context;
  /// What the solver has already said of each query that it did not prove, and at what limit.
  std::unordered_map<std::string, std::pair<unsigned, Answer>> failures;

  double seconds_left() const {
    return seconds - std::chrono::duration<double>(Clock::now() - start).count();
  }

  /// Uses a new context, so that the answer depends on the query alone and not on those before it.
  Answer solve(Claim& claim, const z3::expr& formula, unsigned resource_limit) {
    z3::context own;
    z3::solver solver = tactic(own).mk_solver();
    solver.set("rlimit", resource_limit);
    solver.set("timeout", static_cast<unsigned>(std::clamp(std::ceil(seconds_left() * 1000), 1.0, 2e9)));
    // Z3's own handler would swallow the user's interrupt, and is not safe with several threads.
    solver.set("ctrl_c", false);
    solver.add(checked(own, Z3_translate(context, formula, own)));
    const z3::check_result result = solver.check();
    if (result == z3::unsat) return {Answer::Kind::No};
    if (result == z3::unknown) return {Answer::Kind::Undecided, {}, "the solver gave up"};
    z3::model model = solver.get_model();
    return {Answer::Kind::Maybe, claim.read(z3::model(model, context, z3::model::translate()))};
  }
};

Solver::Solver(ProofCache& cache, double seconds) : state_(new State{cache, Clock::now(), seconds}) {}
Solver::~Solver() = default;

bool Solver::is_out_of_time() const { return state_->seconds_left() <= 0; }

Answer Solver::ask(const Question& question, unsigned resource_limit) {
  if (is_out_of_time()) return {Answer::Kind::Undecided};
  try {
    Claim claim(state_->context, question.reading, question.part, question.encoding);
    const z3::expr formula = question.kind == Question::Kind::CanFail ? claim.failure() : claim.application();
    if (formula.simplify().is_false()) return {Answer::Kind::No};
    const std::string key = key_of(formula);
    if (state_->cache.contains(key)) return {Answer::Kind::No};
    if (const auto failure = state_->failures.find(key); failure != state_->failures.end()) {
      const auto& [limit, answer] = failure->second;
      if (answer.kind == Answer::Kind::Maybe || limit >= resource_limit) return answer;
    }
    if (resource_limit == 0) return {Answer::Kind::Undecided};

    Answer answer = state_->solve(claim, formula, resource_limit);
    if (answer.kind == Answer::Kind::No) {
      state_->cache.insert(key);
    } else {
      state_->failures[key] = {resource_limit, answer};
    }
    return answer;
  } catch (const Unsupported& error) {
    return {Answer::Kind::Undecided, {}, error.what()};
  } catch (const z3::exception& error) {
    return {Answer::Kind::Undecided, {}, fmt::format("the solver failed: {}", error.msg())};
  }
}

}  // namespace tenet::smt
