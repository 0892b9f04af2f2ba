#include "verify/equiv/equiv.h"

#include <gmock/gmock.h>

#include "fuzz/generate/generator.h"
#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "ir/eval/evaluator.h"
#include "tests/support/effort.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;

class Equiv : public ::testing::Test {
 protected:
  /// Both programs start with `head`. A difference is replayed.
  Verdict decide(const std::string& head, const std::string& a, const std::string& b,
                 MathMode math = MathMode::Exact) {
    const TensorProgram first = parse_tensor_program(graph, {"a.tenet", head + "\n" + a + "\n"});
    const TensorProgram second = parse_tensor_program(graph, {"b.tenet", head + "\n" + b + "\n"});
    result = decide_equivalence({first}, {second}, {.licences = granted_by(math)});
    if (result.difference) {
      const Inputs& inputs = result.difference->inputs;
      EXPECT_NE(evaluate(first.sink, inputs), evaluate(second.sink, inputs));
    }
    return result.verdict();
  }

  Graph graph;
  Equivalence result;
};

TEST_F(Equiv, SeesThroughMovement) {
  const std::string head = "input x: f32[6, 6]\ninput z: f32[6, 6]";
  const std::string first = "output y = permute(exp(x) + z, [1, 0])";
  EXPECT_EQ(decide(head, first, "output y = permute(z, [1, 0]) + exp(permute(x, [1, 0]))"), Verdict::Proved);
  EXPECT_EQ(decide(head, first, "output y = z + exp(permute(x, [1, 0]))"), Verdict::Refuted);
  EXPECT_EQ(decide("input x: f32[100]", "output y = shrink(flip(x, [true]), [10], [50])",
                   "output y = gather(x, 89 - iota(i64, 50), 0)"),
            Verdict::Proved);
}

TEST_F(Equiv, MatchesConstantsThatWereTransposedOrFolded) {
  const std::string head = "input x: f32[4, 1, 3]";
  const std::string first =
      "w = f32([[1, 2], [3, 4], [5, 7]])\noutput y = sum(x * permute(w * 2, [1, 0]), [2])";
  EXPECT_EQ(decide(head, first, "output y = sum(x * [[2, 6, 10], [4, 8, 14]], [2])"), Verdict::Proved);
  EXPECT_EQ(decide(head, first, "output y = sum(x * [[2, 4, 6], [8, 10, 14]], [2])"), Verdict::Refuted);
}

TEST_F(Equiv, KnowsExactArithmetic) {
  EXPECT_EQ(decide("input x: f32[9]", "output y = tanh(x * 2)", "output y = tanh(x + x)"), Verdict::Proved);
  EXPECT_EQ(decide("input a: u8[9]\ninput b: u8[9]", "output y = (a ^ b) + (a & b) * 2", "output y = a + b"),
            Verdict::Proved);
  EXPECT_EQ(decide("input x: f32[500]", "output y = sum(x * 2)", "output y = sum(x + x)"), Verdict::Proved);
  EXPECT_EQ(decide("input x: f32[9]", "output y = max(x, 0)", "output y = where(x > 0, x, 0)"),
            Verdict::Refuted);
}

TEST_F(Equiv, FindsADifferenceThatNoSampleWould) {
  ASSERT_EQ(decide("input x: u32[1000]", "output y = x",
                   "output y = where(x * 2654435761 == 12345 and iota(i32, 1000) == 777, 0, x)"),
            Verdict::Refuted);
  EXPECT_EQ(result.difference->element.value().index, Ints{777});
}

TEST_F(Equiv, ALicenceExplainsOnlyWhatItNames) {
  const std::string head = "input x: f32[8, 64]";
  const std::string by_rows = "output y = sum(x)";
  const std::string by_columns = "output y = sum(permute(x, [1, 0]))";
  EXPECT_EQ(decide(head, by_rows, by_columns), Verdict::Refuted);
  EXPECT_EQ(decide(head, by_rows, by_columns, MathMode::Default), Verdict::Proved);
  EXPECT_EQ(decide(head, by_rows, "output y = sum(shrink(x, [0, 0], [8, 63]))", MathMode::Default),
            Verdict::Refuted);

  const std::string three = "input a: f32[4]\ninput b: f32[4]\ninput c: f32[4]";
  const std::string factored = "output y = a * (b + c)";
  EXPECT_EQ(decide(three, factored, "output y = a * b + a * c", MathMode::Default), Verdict::Refuted);
  EXPECT_EQ(decide(three, factored, "output y = a * b + a * c", MathMode::Fast), Verdict::Proved);
  EXPECT_EQ(decide(three, factored, "output y = a * b + c", MathMode::Fast), Verdict::Refuted);
}

TEST_F(Equiv, UnderFastTheSecondHasAValueWhereverTheFirstHas) {
  const std::string head = "input x: f32[4]\ninput z: f32[4]";
  const std::string plain = "output y = x";
  for (const std::string partial :
       {"output y = sqrt(x) * sqrt(x)", "output y = x * z / z", "output y = exp(log(x))",
        "output y = x + (log(z) - log(z))", "output y = x + sqrt(z) * 0"}) {
    EXPECT_EQ(decide(head, plain, partial, MathMode::Fast), Verdict::Refuted) << partial;
    EXPECT_EQ(decide(head, partial, plain, MathMode::Fast), Verdict::Proved) << partial;
  }
  // The root is a tensor that both programs share.
  const std::string masked = "output y = where(x >= 0, sqrt(x), 0)";
  const std::string scaled = "output y = sqrt(x) * f32(x >= 0)";
  EXPECT_EQ(decide(head, masked, scaled, MathMode::Fast), Verdict::Refuted);
  EXPECT_EQ(decide(head, scaled, masked, MathMode::Fast), Verdict::Proved);
  EXPECT_EQ(
      decide("input x: f32[100]", "output y = sum(x)", "output y = sum(sqrt(x) * sqrt(x))", MathMode::Fast),
      Verdict::Refuted);
}

TEST_F(Equiv, UnderFastNothingIsRefutedWhereTheFirstHasNoValue) {
  EXPECT_NE(decide("input x: f32[100]", "output y = sum(sqrt(x) * sqrt(x) * 3) < 1000",
                   "output y = sum(x + flip(x, [true]) * 2) < 1000", MathMode::Fast),
            Verdict::Refuted);
}

TEST_F(Equiv, UnderFastAnInfinityIsNoRealNumber) {
  const std::string head = "input x: f32[4]\ninput m: f32[4]\nmask = where(m < 1, f32(-inf), 0)";
  const std::string first = "output y = x + mask";
  for (const std::string second :
       {"output y = x + f32(m < 1) * -inf", "output y = x + mask * 2 - mask", "output y = x"})
    EXPECT_EQ(decide(head, first, second, MathMode::Fast), Verdict::Refuted) << second;
  EXPECT_EQ(decide(head, first, "output y = where(m < 1, -inf, x)", MathMode::Fast), Verdict::Proved);
  EXPECT_EQ(decide(head, "output y = exp(x + mask)", "output y = exp(x)", MathMode::Fast), Verdict::Refuted);
  EXPECT_EQ(decide(head, "output y = x * 3 + mask", "output y = mask + (x + x + x)", MathMode::Fast),
            Verdict::Proved);
  EXPECT_EQ(decide("input x: f32[100]\ninput m: f32\nk = where(m < 1, f32(inf), 1)", "output y = k * sum(x)",
                   "output y = sum(k * x)", MathMode::Fast),
            Verdict::Refuted);
}

TEST_F(Equiv, DefaultLicencesReachNoFurtherThanReductions) {
  const std::string head = "input x: f32[4]\ninput z: f32[4]";
  for (const auto& [first, second] : {std::pair("x * z + x", "fma(x, z, x)"),
                                      {"x + z + 1", "x + (z + 1)"},
                                      {"x / 3", "x * (1 / f32(3))"},
                                      {"sum(x * 3)", "sum(x) * 3"},
                                      {"sum(x + z - z)", "sum(x)"}}) {
    EXPECT_NE(decide(head, fmt::format("output y = {}", first), fmt::format("output y = {}", second),
                     MathMode::Default),
              Verdict::Proved)
        << first;
  }
}

TEST_F(Equiv, UnderFastFactorsMoveThroughSumsOfAnyLength) {
  const std::string head = "dim n: 1..9000\ninput x: f32[n, 100]\ninput z: f32[n, 100]";
  const std::string first = "output y = sum(x + z) * 3";
  EXPECT_EQ(decide(head, first, "output y = sum(sum(x * 3, [0])) + sum(z * 3)", MathMode::Fast),
            Verdict::Proved);
  EXPECT_FALSE(result.outputs[0].rounding);
  EXPECT_EQ(decide(head, "output y = sum(x) * sum(z)", "output y = sum(x * z)", MathMode::Fast),
            Verdict::Refuted);
  // The sum of nothing has a value, whatever its terms would have.
  EXPECT_NE(decide("dim n: 0..50\ninput x: f32[n]\ninput k: f32", "output y = sum(x * sqrt(k))",
                   "output y = sum(x) * sqrt(k)", MathMode::Fast),
            Verdict::Proved);
}

TEST_F(Equiv, RoundingExcusesOnlyAConstantThatWasRounded) {
  const auto is_proved = [&](const std::string& type, const std::string& a, const std::string& b) {
    return decide(fmt::format("dim p: 0..4\ninput x: {0}[4]\ninput z: {0}[4]", type), "output y = " + a,
                  "output y = " + b, MathMode::Fast) == Verdict::Proved;
  };
  EXPECT_TRUE(is_proved("f32", "x / 3", "x * 0.33333334"));
  EXPECT_FALSE(is_proved("f32", "x / 3", "x * 0.33333"));
  EXPECT_FALSE(is_proved("f16", "(x / 5000) * (z / 5000)", "(x / 3000) * (z / 3000)"));
  EXPECT_FALSE(is_proved("f32", "(x * 1e-23) * (z * 1e-23)", "(x * 7e-23) * (z * 7e-23)"));
  EXPECT_FALSE(is_proved("f32", "pow(x + 5, 3)", "pow(x + 5, 3.0000002)"));
  EXPECT_FALSE(is_proved("bf16", "f32(x) * 3.3", "f32(x * 3) * 1.107"));
  EXPECT_FALSE(is_proved("f32", "x + [1, 2, 3, 4] + [0, 0, 0, -1e9] + [0, 0, 0, 1e9]", "x + [1, 2, 3, 500]"));
  // The last window holds only padding.
  const std::string pooled = "maximum(shrink(pad_with(x, f32(-inf), [0], [2], [0]), [p], [2]))";
  EXPECT_FALSE(is_proved("f32", pooled, fmt::format("{0} * 3 - {0} * 2", pooled)));
}

TEST_F(Equiv, NothingIsRefutedByATieOrByCancellation) {
  const std::string head = "input x: f32[40]\ninput z: f32[40]";
  EXPECT_NE(decide(head, "output y = floor(sum(x / 3))", "output y = floor(sum(flip(x, [true]) / 3))",
                   MathMode::Default),
            Verdict::Refuted);
  for (const auto& [first, second] : {std::pair("floor(sin(x) * sin(x) + cos(x) * cos(x))", "x * 0 + 1"),
                                      {"exp(x) * exp(z) * 1.4142135", "2 * exp(x + z) / 1.4142135"},
                                      {"exp(x) * exp(x * 0.00000001490116119384765625)", "exp(x)"},
                                      {"(exp(x) - 1) / x", "expm1(x) / x"}}) {
    EXPECT_NE(decide("input x: f32[4]\ninput z: f32[4]", fmt::format("output y = {}", first),
                     fmt::format("output y = {}", second), MathMode::Fast),
              Verdict::Refuted)
        << first;
  }
  EXPECT_EQ(decide(head, "output y = x < 1", "output y = x <= 1", MathMode::Fast), Verdict::Refuted);
}

TEST_F(Equiv, SaysWhereItGotStuck) {
  EXPECT_EQ(decide("input x: f32[100]\ninput z: f32[100]", "output y = sum(sin(x + z)) * 3",
                   "output y = sum(sin(x) * cos(z) + cos(x) * sin(z)) * 3", MathMode::Fast),
            Verdict::Unknown);
  EXPECT_THAT(result.outputs[0].detail, HasSubstr("the proof stops at the `sum` of f32[]"));
}

TEST_F(Equiv, CutPointsCarryAProofThroughLayersInAnotherLayout) {
  std::string head = "input x: f32[5, 8]";
  std::string by_rows = "h = x\n";
  std::string by_columns = "h = permute(x, [1, 0])\n";
  for (int layer = 0; layer < 30; ++layer) {
    head += fmt::format("\ninput w{}: f32[8, 8]", layer);
    by_rows += fmt::format("h = h + tanh(sum(reshape(h, [5, 8, 1]) * w{}, [1]))\n", layer);
    by_columns +=
        fmt::format("h = tanh(sum(reshape(w{}, [8, 8, 1]) * reshape(h, [8, 1, 5]), [0])) + h\n", layer);
  }
  EXPECT_EQ(decide(head, by_rows + "output h", by_columns + "output h = permute(h, [1, 0])"),
            Verdict::Proved);
}

TEST_F(Equiv, LongScattersAreComparedByTheirOperands) {
  const std::string head = "input x: f32[500]\ninput p: i32[100]\ninput v: f32[100]";
  const std::string first = "output y = scatter(x, p * 2, v, 0)";
  EXPECT_EQ(decide(head, first, "output y = scatter(x, p << 1, v, 0)"), Verdict::Proved);
  EXPECT_EQ(decide(head, first, "output y = scatter(x, flip(p * 2, [true]), flip(v, [true]), 0)"),
            Verdict::Refuted);
}

TEST_F(Equiv, CoversEverySize) {
  const std::string head = "dim b: 1..8\ndim n: 0..100000\ninput x: f32[b, n, 6]";
  const std::string first = "output y = sum(exp(x), [2])";
  EXPECT_EQ(decide(head, first, "output y = reshape(sum(exp(reshape(x, [b * n, 6])), [1]), [b, n])"),
            Verdict::Proved);
  EXPECT_EQ(decide("dim n: 0..100000\ninput x: i32[n]", "output y = x", "output y = where(n == 4321, 0, x)"),
            Verdict::Refuted);
}

TEST_F(Equiv, FollowsCallsAndStates) {
  const std::string head = "dim at: 0..7\nstate cache: f32[8]\ninput x: f32[1]";
  const std::string first = "assign shrink(cache, [at], [1]) = -x\noutput y = sum(cache)";
  const std::string function = "fn negated(t: f32[1]) -> f32[1]:\n  return -t\n";
  const auto second = [&](const std::string& place) {
    return function + "assign cache = where(iota(i64, 8) == " + place +
           ", negated(x), cache)\noutput y = sum(cache)";
  };
  EXPECT_EQ(decide(head, first, second("at")), Verdict::Proved);
  EXPECT_EQ(decide(head, first, second("7 - at")), Verdict::Refuted);
}

TEST_F(Equiv, OutputsAreMatchedByName) {
  const std::string head = "input x: i32[2]";
  EXPECT_EQ(decide(head, "output a = x\noutput b = -x", "output b = 0 - x\noutput a = x"), Verdict::Proved);
  EXPECT_EQ(decide(head, "output a = x", "output a = i64(x)"), Verdict::Refuted);
  EXPECT_THROW(decide(head, "output a = x", "output b = x"), InputError);
  EXPECT_THROW(decide("", "input x: i32\noutput a = x", "input x: i64\noutput a = i32(x)"), InputError);
}

/// A proof must never go with a difference that the evaluator can see.
TEST(SlowEquiv, NoMutantThatDiffersIsProved) {
  int64_t refuted = 0;
  for (int64_t number = 0; number < testing::effort(20, 300); ++number) {
    Graph graph;
    const fuzz::Case test = fuzz::generate_case(graph, 2, number);
    UOps nodes = toposort(test.sink);
    std::erase_if(nodes, [](UOp node) {
      return node.shape().empty() || node.is_symbolic() || node.op() == Op::Buffer;
    });
    if (nodes.empty()) continue;
    const UOp victim = nodes[hash_combine(1, number) % nodes.size()];
    Ints reversed(victim.shape().size());
    reversed[number % reversed.size()] = 1;
    const UOp mutant = substitute(test.sink, {{victim, graph.make(Op::Flip, {victim}, reversed)}});
    const Verdict verdict = decide_equivalence({{test.sink}}, {{mutant}}, {.timeout = 2}).verdict();
    if (verdict == Verdict::Proved) {
      EXPECT_EQ(evaluate(test.sink, test.inputs), evaluate(mutant, test.inputs)) << "case " << number;
    }
    refuted += verdict == Verdict::Refuted ? 1 : 0;
  }
  EXPECT_GT(refuted, 0);
}

}  // namespace
}  // namespace tenet
