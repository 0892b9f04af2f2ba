// What the lowering rules make, compiled and run against the evaluator.

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "backends/driver/engine.h"
#include "backends/runtime/host.h"
#include "ir/core/build.h"
#include "ir/eval/evaluator.h"
#include "ir/text/text.h"
#include "passes/observer.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

class Lowering : public ::testing::Test, Observer {
 protected:
  UOp input(const std::vector<Scalar>& values) {
    const std::string name = fmt::format("x{}", inputs.size());
    Array& array = inputs[name] = Array(values[0].dtype(), {std::ssize(values)});
    for (int64_t i = 0; i < array.size(); ++i) array.set(i, values[i]);
    return graph.make(Op::Param, {}, ParamArg{name, array.dtype(), array.shape()});
  }

  UOp sink_of(const UOps& results) {
    Names names;
    while (names.size() < results.size()) names.push_back(fmt::format("y{}", names.size()));
    return graph.make(Op::Sink, results, names);
  }

  void rule_fired(const Rule& rule, UOp /*before*/, UOp /*after*/) override { fired.insert(rule.name()); }

  void expect_agreement(UOp sink, const Target& target = host_target()) {
    const CompileOptions options = {
        .math = MathMode::Exact, .observers = {this}, .check_stages = true, .target = target};
    const std::vector<Array> expected = evaluate(sink, inputs);
    const std::vector<Array> actual = compile(sink, options)->run(inputs);
    for (size_t k = 0; k < expected.size(); ++k)
      EXPECT_TRUE(actual[k] == expected[k]) << print_expression(sink[k]);
  }

  Graph graph;
  Inputs inputs;
  std::set<std::string> fired;
};

// A multiplier that is not close enough goes wrong first beside the largest multiples of the divisor.
std::vector<Scalar> dividends(DType type, std::span<const Wide> divisors) {
  std::vector<Scalar> values;
  for (const Wide divisor : divisors) {
    for (const Wide near : {min_value(type), Wide{0}, divisor, max_value(type) / 2, max_value(type)}) {
      for (const int step : {-1, 0, 1}) {
        values.push_back(Scalar::from_int(type, near + step));
        values.push_back(Scalar::from_int(type, near / divisor * divisor + step));
      }
    }
  }
  return values;
}

class DivisionByConstants : public Lowering, public ::testing::WithParamInterface<DType> {};

TEST_P(DivisionByConstants, GivesTheEvaluatorsBits) {
  const DType type = GetParam();
  const std::vector<Wide> divisors = {
      3, 7, 8, 15, -3, max_value(type) / 2, max_value(type) / 2 + 1, max_value(type)};
  const UOp x = input(dividends(type, divisors));
  UOps results;
  for (const UOp dividend :
       {x, binary(Op::Shr, x, constant_like(x, 1)) & constant_like(x, max_value(type) / 2)}) {
    for (const Op op : {Op::FloorDiv, Op::FloorMod, Op::TruncDiv, Op::TruncMod}) {
      // One kernel for all divisors. An odd factor loses no bit of the results so far.
      UOp mixed = dividend * 8;
      for (const Wide divisor : divisors) mixed = mixed * 3 + binary(op, dividend, constant_like(x, divisor));
      results.push_back(mixed);
    }
  }
  expect_agreement(sink_of(results));
  EXPECT_THAT(fired, Contains(::testing::StartsWith("division.magic")));
}

INSTANTIATE_TEST_SUITE_P(Llvm, DivisionByConstants,
                         ::testing::Values(DType::I8, DType::I16, DType::I32, DType::I64, DType::U8,
                                           DType::U16, DType::U32, DType::U64),
                         [](const auto& each) { return std::string(name_of(each.param)); });

TEST_F(Lowering, AddressesDoNotDivide) {
  const UOp sink = testing::program(graph,
                                    "input a: f32[15, 14]\noutput y = reshape(permute(reshape(permute(a, [1, "
                                    "0]), [35, 6]), [1, 0]), [10, 21])");
  inputs = testing::patterned_inputs(sink);
  expect_agreement(sink);
  EXPECT_THAT(fired, ::testing::IsSupersetOf({"division.short_div", "division.mod"}));
  EXPECT_THAT(emit(sink, "source"), Not(::testing::ContainsRegex("= [su](div|rem) ")));
}

TEST_F(Lowering, HalvesConvertOnATargetThatCannot) {
  std::vector<Scalar> singles;
  UOps results;
  for (const DType type : {DType::F16, DType::BF16}) {
    std::vector<Scalar> every(0x10000);
    for (uint64_t bits = 0; bits < every.size(); ++bits) every[bits] = Scalar::from_bits(type, bits);
    results.push_back(cast(input(every), DType::F32));
    // Each tie between two neighbours, and the floats on either side of it.
    for (size_t i = 0; i + 1 < every.size(); i += 7) {
      const Scalar tie =
          Scalar::from_double(DType::F32, (every[i].as_double() + every[i + 1].as_double()) / 2);
      for (const int step : {-1, 0, 1}) singles.push_back(Scalar::from_bits(DType::F32, tie.bits() + step));
    }
  }
  const UOp single = input(singles);
  results.insert(results.end(), {cast(single, DType::F16), cast(single, DType::BF16)});
  expect_agreement(sink_of(results), Target{});
  EXPECT_THAT(fired, ::testing::IsSupersetOf({"soft_f16.widen", "soft_f16.round", "soft_bf16.widen"}));
  EXPECT_THAT(emit(sink_of(results), "source", {.target = Target{}}), Not(HasSubstr("half")));
}

// The known answers that come with the Random123 library, for Threefry-2x32 with 20 rounds.
TEST_F(Lowering, ThreefryGivesTheKnownAnswers) {
  const auto words = [](std::initializer_list<uint64_t> all) {
    std::vector<Scalar> values;
    for (const uint64_t bits : all) values.push_back(Scalar::from_bits(DType::U64, bits));
    return values;
  };
  const UOp counter = input(words({0, ~uint64_t{0}, 0x85a308d3'243f6a88}));
  const UOp key = input(words({0, ~uint64_t{0}, 0x03707344'13198a2e}));
  const std::vector<Scalar> answers = words({0x99ba4efe'6b200159, 0xbb002be7'1cb996fc, 0x483df7a0'c4923a9c});
  for (const char* backend : {"eval", "llvm"}) {
    const Array result =
        compile(sink_of({binary(Op::Threefry, counter, key)}), {.backend = backend})->run(inputs)[0].clone();
    for (size_t i = 0; i < answers.size(); ++i) EXPECT_EQ(result.at(i).bits(), answers[i].bits()) << backend;
  }
}

TEST_F(Lowering, AFileMayDefineItsOwnThreefry) {
  const UOp sink = testing::program(
      graph, "fn threefry(a: u64, b: u64) -> u64: return a + b\ninput x: u64[2]\noutput y = threefry(x, x)");
  EXPECT_EQ(sink[0].op(), Op::Add);
}

TEST_F(Lowering, SaysWhenARuleThatItNeedsIsDisabled) {
  const UOp sink = testing::program(graph, "input x: i32[2]\ninput n: i32[2]\noutput y = x // n");
  const Rule& rule = *std::ranges::find(shipped_rules(), "lowering.div_signed", &Rule::name);
  EXPECT_THAT(
      [&] { compile(sink, {.disabled_rules = {&rule}}); },
      ::testing::ThrowsMessage<InputError>(HasSubstr("`floordiv` on i32, which no enabled rule lowers")));
}

}  // namespace
}  // namespace tenet
