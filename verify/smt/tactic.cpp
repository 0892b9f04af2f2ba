#include "verify/smt/tactic.h"

namespace tenet::smt {
namespace {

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

z3::solver limited_solver(z3::context& context, unsigned resource_limit, bool rounds_floats) {
  z3::solver solver = tactic(context, rounds_floats).mk_solver();
  solver.set("rlimit", resource_limit);
  // Z3's own handler would swallow the user's interrupt, and is not safe with several threads.
  solver.set("ctrl_c", false);
  return solver;
}

}  // namespace tenet::smt
