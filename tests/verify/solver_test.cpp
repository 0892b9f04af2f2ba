#include "verify/smt/solver.h"

#include <gtest/gtest.h>

namespace tenet::smt {
namespace {

constexpr auto kEveryTactic = {Tactic::Core,   Tactic::Incremental,  Tactic::General,
                               Tactic::Floats, Tactic::FactIntegers, Tactic::FactBits};

TEST(Solver, EachCheckStandsAlone) {
  z3::context context;
  const z3::expr x = context.bv_const("x", 8);
  for (const Tactic tactic : kEveryTactic) {
    Solver solver(context, tactic, 1'000'000);
    EXPECT_TRUE(solver.is_unsat(x + x == 1));
    EXPECT_FALSE(solver.is_unsat(x == 1));
    const ModelAnswer answer = solver.check(x * 3 == 21);
    ASSERT_TRUE(answer.is_sat());
    EXPECT_EQ(answer.model->eval(x).get_numeral_int(), 7);
  }
}

TEST(Solver, EveryCheckThatReachesTheLimitIsUnknown) {
  z3::context context;
  const z3::expr x = z3::zext(context.bv_const("x", 32), 32);
  const z3::expr y = z3::zext(context.bv_const("y", 32), 32);
  const z3::expr factors_a_prime = x * y == context.bv_val((uint64_t{1} << 61) - 1, 64);
  for (const Tactic tactic : kEveryTactic) {
    Solver solver(context, tactic, 20'000);
    const ModelAnswer answer = solver.check(factors_a_prime);
    EXPECT_TRUE(answer.is_unknown());
    EXPECT_FALSE(answer.model);
    EXPECT_FALSE(solver.is_unsat(factors_a_prime));
  }
}

}  // namespace
}  // namespace tenet::smt
