#include "verify/smt/solver.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "verify/smt/claim.h"
#include "verify/terms.h"

namespace tenet::smt {
namespace {

using Clock = std::chrono::steady_clock;

/// Part of each key in the cache. Change it whenever `tactic` changes.
constexpr std::string_view kTacticVersion = "1";

/// A guess gets this fraction of its query's resources.
constexpr unsigned kGuessesPerQuery = 8;

/// Z3's default strategies switch on wall-clock time, so they would not repeat.
z3::tactic tactic(z3::context& context, bool rounds_floats) {
  const auto named = [&](const char* name) { return z3::tactic(context, name); };
  z3::params expand(context);
  expand.set("som", true);
  const z3::tactic propagate = named("simplify") & named("propagate-values");
  const z3::tactic prepare =
      propagate & named("solve-eqs") & z3::with(named("simplify"), expand) & named("propagate-values");
  const z3::probe only_bits(context, "is-qfbv");
  if (!rounds_floats) return prepare & z3::cond(only_bits, named("qfbv"), named("smt"));
  // Circuits that are built at once are far quicker to refute than those that `smt` builds on demand.
  const z3::tactic blast = named("simplify") & named("bit-blast");
  return prepare & named("reduce-args") & named("fpa2bv") & propagate &
         z3::cond(only_bits, blast & named("sat"), (blast | named("skip")) & named("smt"));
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

  struct Effort {
    unsigned resource_limit;
    bool rounds_floats;
  };

  /// Uses a new context, so that the outcome depends on the query alone and not on those before it.
  std::pair<z3::check_result, std::optional<z3::model>> check(const z3::expr& formula, Effort effort) {
    z3::context own;
    z3::solver solver = tactic(own, effort.rounds_floats).mk_solver();
    solver.set("rlimit", effort.resource_limit);
    solver.set("timeout", static_cast<unsigned>(std::clamp(std::ceil(seconds_left() * 1000), 1.0, 2e9)));
    // Z3's own handler would swallow the user's interrupt, and is not safe with several threads.
    solver.set("ctrl_c", false);
    solver.add(checked(own, Z3_translate(context, formula, own)));
    const z3::check_result result = solver.check();
    if (result != z3::sat) return {result, std::nullopt};
    z3::model model = solver.get_model();
    return {result, z3::model(model, context, z3::model::translate())};
  }

  /// Those of the claim's guesses that can be proved from its assumptions, each with the help of the last.
  z3::expr proved_guesses(const Claim& claim, Effort effort) {
    effort.resource_limit = std::max(effort.resource_limit / kGuessesPerQuery, 1U);
    z3::expr proved = context.bool_val(true);
    std::vector<z3::model> objections;
    for (const Theory::Guess& guess : claim.guesses()) {
      const auto objects = [&](const z3::model& model) {
        return model.eval(guess.equation, true).is_false();
      };
      if (std::ranges::any_of(objections, objects) || seconds_left() <= 0) continue;
      const auto [result, model] =
          check(claim.assumptions() && proved && guess.hint && !guess.equation, effort);
      if (result == z3::unsat) proved = proved && guess.equation;
      if (model) objections.push_back(*model);
    }
    return proved;
  }

  Answer solve(Claim& claim, const z3::expr& formula, bool with_guesses, Effort effort) {
    const auto [result, model] =
        check(with_guesses ? formula && proved_guesses(claim, effort) : formula, effort);
    if (model) return {Answer::Kind::Maybe, claim.read(*model)};
    if (result == z3::unsat) return {Answer::Kind::No};
    return {Answer::Kind::Undecided, {}, "the solver reached its limit"};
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
    const bool with_guesses = question.encoding.division == Encoding::Division::Hinted;
    const std::string key =
        fmt::format("; {}, tactic {}{}\n{}(assert {})\n", Z3_get_full_version(), kTacticVersion,
                    with_guesses ? " with guesses" : "", claim.declarations(), formula.to_string());
    if (state_->cache.contains(key)) return {Answer::Kind::No};
    if (const auto failure = state_->failures.find(key); failure != state_->failures.end()) {
      const auto& [limit, answer] = failure->second;
      if (answer.kind == Answer::Kind::Maybe || limit >= resource_limit) return answer;
    }
    if (resource_limit == 0) return {Answer::Kind::Undecided};

    const bool rounds_floats =
        !question.reading.over_reals && !question.encoding.opaque_elements &&
        !question.encoding.opaque_floats &&
        any_term(question.reading.instance, [](const Term& term) { return is_float(term.dtype); });
    Answer answer = state_->solve(claim, formula, with_guesses, {resource_limit, rounds_floats});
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
