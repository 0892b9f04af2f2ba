#include "ir/eval/math.h"

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <numbers>

#include "ir/core/traverse.h"
#include "ir/eval/evaluator.h"
#include "tests/ir/real.h"
#include "tests/ir/scalar_samples.h"
#include "tests/support/effort.h"

namespace tenet {
namespace {

using testing::edge_values;
using testing::effort;
using testing::kFloatTypes;
using testing::Real;
using testing::Sampler;

using Operands = std::vector<Scalar>;

struct Subject {
  Op op;
  int (*reference)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);  ///< null for pow
  double bound;
  double reach;               ///< the function does its work on [-reach, reach]
  std::vector<double> marks;  ///< where the function or its definition changes, and the worst inputs known
};

const std::vector<Subject> kSubjects = {
    {Op::Exp,
     mpfr_exp,
     2,
     110,
     {0.34657359, 87.33654, 88.72284, 89, 103.27893, 103.97208, 104.31865, 104.5, 708.3964185322641,
      709.782712893384, 710, 744.4400719213812, 745.1332191019412, 745.4797926922, 746, 1e4, 0x1.da1d48p+5,
      0x1.59b41b43f9fedp+9}},
    {Op::Log,
     mpfr_log,
     2,
     4,
     {std::numbers::sqrt2, std::numbers::sqrt2 / 2, 0x1.41e0cp+0, 0x1.54e4cab3fc68fp+1}},
    {Op::Sin,
     mpfr_sin,
     4,
     100,
     {std::numbers::pi / 4, std::numbers::pi, 0x1.f37c8ap+96, 0x1.8d834p+65, 0x1.6ac5b262ca1ffp+850,
      0x1.2b8c0d423ef4ap+6}},
    {Op::Cos,
     mpfr_cos,
     4,
     100,
     {std::numbers::pi / 4, std::numbers::pi / 2, 0x1.f37c8ap+95, 0x1.a1311p+98, 0x1.6ac5b262ca1ffp+849,
      0x1.e5f3276793958p+5}},
    {Op::Tanh,
     mpfr_tanh,
     4,
     21,
     {0.17328680, 9.010913, 10, 19.061547465398498, 20, 0x1.fd75f2p-5, 0x1.fa78bd08785p-5}},
    {Op::Erf, mpfr_erf, 4, 7, {3.92, 5.921587195794507, 6, 0x1.37165ep+0, 0x1.055c9f4ce59bap+0}},
    {Op::Pow, nullptr, 4},
};

double error_of(const Subject& subject, const Operands& operands) {
  Real exact(operands[0].as_double());
  if (subject.op == Op::Pow) {
    mpfr_pow(exact.get(), exact.get(), Real(operands[1].as_double()).get(), MPFR_RNDN);
  } else {
    subject.reference(exact.get(), exact.get(), MPFR_RNDN);
  }
  return exact.ulps_to(call_math(subject.op, operands));
}

void for_unary_inputs(const Subject& subject, DType type, const auto& check) {
  for (const Scalar& x : edge_values(type)) check({x});
  if (is_half(type)) {
    for (uint64_t bits = 0; bits <= 0xffff; ++bits) check({Scalar::from_bits(type, bits)});
    return;
  }
  const auto around = [&](double centre) {
    for (const double x : {centre, -centre}) {
      for (int step = -2; step <= 2; ++step) {
        check({Scalar::from_bits(type, Scalar::from_double(type, x).bits() + step)});
      }
    }
  };
  std::ranges::for_each(subject.marks, around);
  Sampler random;
  // Each binade reads its own window of 2/pi.
  for (uint64_t field = 0; field < uint64_t{1} << exponent_bits(type); ++field) {
    check({Scalar::from_bits(type,
                             field << fraction_bits(type) | random.bits() >> (64 - fraction_bits(type)))});
  }
  for (int i = 0; i < effort(1000, 250'000); ++i) {
    check({random.any(type)});
    for (const double reach : {1.5, subject.reach, subject.op == Op::Exp ? 750 : subject.reach / 8}) {
      check({Scalar::from_double(type, random.between(-reach, reach))});
    }
  }
}

void for_pow_inputs(DType type, const auto& check) {
  const std::vector<Scalar> edges = edge_values(type);
  for (const Scalar& x : edges) {
    for (const Scalar& y : edges) check({x, y});
  }
  const auto number = [&](double x) { return Scalar::from_double(type, x); };
  check({number(0x1.6c5210ee761dcp+0), number(0x1.86b7a3a034fb2p+10)});  // the worst known at f64
  // The last odd integer, and the first of the even ones after it.
  const double all_even = std::ldexp(2.0, fraction_bits(type));
  for (const double y : {all_even - 1, all_even, all_even + 2, 1 - all_even}) {
    for (const Scalar& x : edges) check({x, number(y)});
  }
  Sampler random;
  const double largest_log = ((1 << (exponent_bits(type) - 1)) + fraction_bits(type)) * std::numbers::ln2;
  for (int i = 0; i < effort(800, 200'000); ++i) {
    // Results of every size, from bases of every size, near 1, and where the logarithm is least exact.
    for (const double base : {std::abs(random.any(type).as_double()), random.between(0.7, 1.42),
                              1 + std::ldexp(random.between(-1, 1), -(i % fraction_bits(type)))}) {
      check({number(base), number(random.between(-largest_log, largest_log) / std::log(base))});
    }
    check({number(random.between(-4, 4)), number(std::round(random.between(-40, 40)))});
    check({random.any(type), random.any(type)});
  }
}

class Math : public ::testing::TestWithParam<size_t> {
 protected:
  const Subject& subject = kSubjects[GetParam()];
};

TEST_P(Math, AccuracyIsWithinItsBound) {
  for (const DType type : kFloatTypes) {
    double worst = -1;
    Operands worst_at;
    const auto check = [&](const Operands& operands) {
      const double error = error_of(subject, operands);
      if (error <= worst) return;
      worst = error;
      worst_at = operands;
    };
    subject.op == Op::Pow ? for_pow_inputs(type, check) : for_unary_inputs(subject, type, check);
    fmt::print("{} {}: {:.3f} ULP at {}\n", subject.op, type, worst, fmt::join(worst_at, ", "));
    EXPECT_LE(worst, subject.bound) << name_of(type);
  }
}

TEST_P(Math, InliningGivesTheSameBitsWithBasicOps) {
  for (const DType type : kFloatTypes) {
    Sampler random;
    Operands values = edge_values(type);
    for (int i = 0; i < 50; ++i) values.push_back(random.any(type));
    for (int i = 0; i < 50; ++i) values.push_back(Scalar::from_double(type, random.between(-5, 5)));
    Array input(type, {std::ssize(values)});
    for (size_t i = 0; i < values.size(); ++i) input.set(i, values[i]);

    Graph graph;
    const Scalar exponent = Scalar::from_int(type, 3);
    UOps sources{graph.make(Op::Data, {}, input), graph.constant(exponent)};
    sources.resize(info(subject.op).arity);
    const UOp inlined = inline_math(graph.make(subject.op, sources));
    for (const UOp node : toposort(inlined)) EXPECT_FALSE(has_flag(node.op(), Transcendental));
    const Array result = evaluate_tensor(inlined);
    ASSERT_EQ(result.shape(), input.shape());
    for (size_t i = 0; i < values.size(); ++i) {
      const std::array operands{values[i], exponent};
      EXPECT_EQ(result.at(i), call_math(subject.op, std::span(operands).first(sources.size())));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Ops, Math, ::testing::Range(size_t{0}, kSubjects.size()),
                         [](const auto& test) { return fmt::to_string(kSubjects[test.param].op); });

TEST(MathValues, SpecialOnesAreC99s) {
  struct Case {
    Op op;
    std::vector<double> operands;
    double result;
  };
  const double inf = HUGE_VAL;
  const double nan = std::nan("");
  using enum Op;
  const std::vector<Case> cases = {
      {Exp, {0.0}, 1},
      {Exp, {-0.0}, 1},
      {Exp, {inf}, inf},
      {Exp, {-inf}, 0},
      {Exp, {-1e4}, 0},
      {Exp, {1e4}, inf},
      {Log, {1}, 0},
      {Log, {0.0}, -inf},
      {Log, {-0.0}, -inf},
      {Log, {-1}, nan},
      {Log, {inf}, inf},
      {Sin, {-0.0}, -0.0},
      {Sin, {inf}, nan},
      {Cos, {-0.0}, 1},
      {Cos, {-inf}, nan},
      {Tanh, {-0.0}, -0.0},
      {Tanh, {inf}, 1},
      {Tanh, {-inf}, -1},
      {Tanh, {20}, 1},
      {Erf, {-0.0}, -0.0},
      {Erf, {inf}, 1},
      {Erf, {-inf}, -1},
      {Erf, {6}, 1},
      {Pow, {nan, -0.0}, 1},
      {Pow, {1, nan}, 1},
      {Pow, {-1, inf}, 1},
      {Pow, {-1, -inf}, 1},
      {Pow, {-1, nan}, nan},
      {Pow, {-0.0, -3}, -inf},
      {Pow, {-0.0, -2}, inf},
      {Pow, {-0.0, 3}, -0.0},
      {Pow, {-0.0, 0.5}, 0},
      {Pow, {-2, 0.5}, nan},
      {Pow, {0.5, inf}, 0},
      {Pow, {-0.5, -inf}, inf},
      {Pow, {-2, inf}, inf},
      {Pow, {2, -inf}, 0},
      {Pow, {-inf, -3}, -0.0},
      {Pow, {-inf, 3}, -inf},
      {Pow, {-inf, 0.5}, inf},
      {Pow, {inf, -1}, 0},
      {Pow, {-2, 3}, -8},
      {Pow, {2, -10}, 0x1p-10},
  };
  for (const DType type : kFloatTypes) {
    for (const auto& [op, numbers, result] : cases) {
      Operands operands;
      for (const double x : numbers) operands.push_back(Scalar::from_double(type, x));
      EXPECT_EQ(call_math(op, operands), Scalar::from_double(type, result))
          << fmt::format("{}({})", op, fmt::join(operands, ", "));
    }
  }
}

TEST(MathValues, BoundedFunctionsNeverPassOne) {
  Sampler random;
  for (const DType type : {DType::F32, DType::F64}) {
    for (const Op op : {Op::Sin, Op::Cos, Op::Tanh, Op::Erf}) {
      for (int i = 0; i < 2000; ++i) {
        const std::array x{Scalar::from_double(type, random.between(-20, 20))};
        ASSERT_LE(std::abs(call_math(op, x).as_double()), 1) << fmt::format("{}({})", op, x[0]);
      }
    }
  }
}

// Processors take a slow path for subnormal results, and a masked softmax is mostly such inputs.
TEST(MathValues, ExpOfAMaskMeetsNoSubnormal) {
  for (const double mask : {-105.0, -1e4, -1e9, -3e38, -HUGE_VAL}) {
    Graph graph;
    const UOp x = graph.constant(Scalar::from_double(DType::F32, mask));
    for (const UOp node : toposort(inline_math(graph.make(Op::Exp, {x})))) {
      if (node.dtype() != DType::F32) continue;
      EXPECT_NE(std::fpclassify(static_cast<float>(evaluate_tensor(node).at(0).as_double())), FP_SUBNORMAL);
    }
  }
}

}  // namespace
}  // namespace tenet
