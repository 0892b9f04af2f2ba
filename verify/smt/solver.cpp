#include "verify/smt/solver.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

namespace tenet::smt {
namespace {

/// Z3 multiplies products out for its Gröbner bases, and no limit stops it there.
constexpr int kHighestDegreeForGroebner = 8;

/// A bound on the degree of the formula's polynomials, up to one more than that.
int degree_of(const z3::expr& formula) {
  std::unordered_map<unsigned, int> degrees;
  for (std::vector<z3::expr> pending = {formula}; !pending.empty();) {
    const z3::expr term = pending.back();
    const size_t waiting = pending.size();
    const bool multiplies = term.is_app() && term.decl().decl_kind() == Z3_OP_MUL;
    int degree = multiplies || term.is_numeral() ? 0 : 1;
    for (unsigned i = 0; term.is_app() && i < term.num_args() && !degrees.contains(term.id()); ++i) {
      const auto known = degrees.find(term.arg(i).id());
      if (known == degrees.end()) pending.push_back(term.arg(i));
      if (known != degrees.end())
        degree = multiplies ? degree + known->second : std::max(degree, known->second);
    }
    if (pending.size() != waiting) continue;
    if (degree > kHighestDegreeForGroebner) return degree;
    degrees.emplace(term.id(), degree);
    pending.pop_back();
  }
  return degrees.at(formula.id());
}

z3::tactic pipeline_of(z3::context& context, Tactic tactic) {
  const auto named = [&](const char* name) { return z3::tactic(context, name); };
  if (tactic == Tactic::EveryAxis) {
    // Following the formula's structure meets far fewer instances than splitting on the busiest atom does.
    z3::params by_structure(context);
    by_structure.set("auto_config", false);
    by_structure.set("case_split", 3U);
    by_structure.set("mbqi.max_iterations", 12U);
    return z3::with(named("smt"), by_structure);
  }
  const z3::tactic propagate = named("simplify") & named("propagate-values");
  const z3::tactic substitute = propagate & named("solve-eqs");
  if (tactic == Tactic::FactBits) {
    return substitute & named("fpa2bv") & named("simplify") & named("propagate-values") &
           named("elim-uncnstr") & named("ackermannize_bv") & named("simplify") & named("bit-blast") &
           z3::cond(z3::probe(context, "is-propositional"), named("sat"), named("smt"));
  }
  // Multiplying products out turns most claims about quotients and remainders into identities.
  z3::params sum_of_monomials(context);
  sum_of_monomials.set("som", true);
  const z3::tactic expand = substitute & z3::with(named("simplify"), sum_of_monomials);
  if (tactic == Tactic::FactIntegers) return expand & named("smt");
  const z3::tactic prepare = expand & named("propagate-values");
  const z3::probe only_bits(context, "is-qfbv");
  if (tactic == Tactic::General) return prepare & z3::cond(only_bits, named("qfbv"), named("smt"));
  // Circuits that are built at once are far quicker to refute than those that `smt` builds on demand.
  const z3::tactic blast = named("simplify") & named("bit-blast");
  return prepare & named("reduce-args") & named("fpa2bv") & propagate &
         z3::cond(only_bits, blast & named("sat"), (blast | named("skip")) & named("smt"));
}

}  // namespace

Solver::Solver(z3::context& context, Tactic tactic, unsigned resource_limit)
    : solver_(tactic == Tactic::Core || tactic == Tactic::Incremental
                  ? z3::solver(context, z3::solver::simple())
                  : pipeline_of(context, tactic).mk_solver()),
      is_core_(tactic == Tactic::Core),
      is_incremental_(tactic == Tactic::Incremental) {
  solver_.set("rlimit", resource_limit);
  // Z3's own handler would swallow the user's interrupt, and is not safe with several threads.
  solver_.set("ctrl_c", false);
}

void Solver::set_timeout(double seconds) {
  solver_.set("timeout", static_cast<unsigned>(std::clamp(std::ceil(seconds * 1000), 1.0, 2e9)));
}

ModelAnswer Solver::solve(const z3::expr& formula, bool wants_model) {
  // An earlier formula could make this one unsatisfiable. Even an incremental check leaves one if it throws.
  if (std::exchange(holds_formula_, true)) solver_.reset();
  if (is_core_) solver_.set("arith.nl.grobner", degree_of(formula) <= kHighestDegreeForGroebner);
  if (is_incremental_) solver_.push();
  solver_.add(formula);
  const z3::check_result result = solver_.check();
  ModelAnswer answer{result == z3::unsat ? Status::Unsat : result == z3::sat ? Status::Sat : Status::Unknown};
  if (wants_model && answer.is_sat()) answer.model = solver_.get_model();
  if (is_incremental_) solver_.pop();
  holds_formula_ = !is_incremental_;
  return answer;
}

double Solver::resources_spent() const {
  const z3::stats statistics = solver_.statistics();
  for (unsigned i = 0; i < statistics.size(); ++i) {
    if (statistics.key(i) == "rlimit count")
      return statistics.is_uint(i) ? statistics.uint_value(i) : statistics.double_value(i);
  }
  return 0;
}

}  // namespace tenet::smt
