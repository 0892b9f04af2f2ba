#include "ir/text/text.h"

#include <gmock/gmock.h>

#include "ir/analysis/spec.h"
#include "ir/core/build.h"
#include "ir/core/typing.h"
#include "ir/program/tensor_program.h"
#include "tests/ir/samples.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;
using testing::parsed;

std::string error_in(const std::string& text) {
  Graph graph;
  try {
    parsed(graph, text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

void expect_round_trip(UOp root) {
  const std::string text = print_program(root);
  EXPECT_EQ(parsed(root.graph(), text), root) << text;
}

TEST(Text, EveryStagePrintsAsItWasWritten) {
  for (const std::string& text : {testing::kTensorSample, testing::kKernelGraphSample, testing::kKernelSample,
                                  testing::kLinearSample}) {
    Graph graph;
    EXPECT_EQ(print_program(parsed(graph, text)), text);
  }
}

TEST(Text, ShorthandsMeanTheirLongForms) {
  const std::string inputs =
      "input x: f32[2, 3]\ninput v: f32[3]\ninput \"a/b\": i32\n"
      "fn twice(a: f32) -> f32:\n  return a + a\noutput y = ";
  const std::pair<const char*, const char*> cases[] = {
      {"x > 1", "1.0 < x"},
      {"sum(x)", "sum(x, [0, 1])"},
      {"x + v", "x + expand(reshape(v, [1, 3]), [2, 3])"},
      {"expand(v, [2, 3])", "expand(reshape(v, [1, 3]), [2, 3])"},
      {"v * [1, 2, 3]", "v * f32([1.0, 2.0, 3.0])"},
      {"data(u8[2, 2], [1, 2, 3, 4])", "u8([[1, 2], [3, 4]])"},
      {"data(u8[2, 2], \"AQIDBA==\")", "u8([[1, 2], [3, 4]])"},
      {"data(bool[2], \"BwA=\")", "[true, false]"},
      {"gather(v, [2, 0], 0)", "gather(v, i64([2, 0]), 0)"},
      {"twice(x)", "x + x"},
      {"x ** 2", "pow(x, 2.0)"},
      {"\"a/b\" + 0x10", "\"a/b\" + 16"},
  };
  for (const auto& [written, printed] : cases) {
    Graph graph;
    EXPECT_EQ(print_expression(parsed(graph, inputs + written)[0]), printed);
  }
}

TEST(Text, ErrorsSayWhereAndWhat) {
  const std::pair<const char*, const char*> cases[] = {
      {"", ":1:1: error: the program has no `output`"},
      {"output y = z", ":2:12: error: `z` is not defined"},
      {"output y", ":2:8: error: `y` is not defined"},
      {"output x\noutput x", ":3:8: error: there is already an output `x`"},
      {"input x: f32", ":2:7: error: there is already an input `x`"},
      {"input y: float[2]", ":2:10: error: expected a type"},
      {"input y: f32[-1]", ":2:10: error: the shape [-1] has a negative size"},
      {"input y: f32[3] = [1, 2]", ":2:19: error: expected f32[3], found f32[2]"},
      {"input y: f32[2, 3] = -x", "a default value cannot use an input"},
      {"input nan: f32", "reserved word"},
      {"tenet 1", "must be the first statement"},
      {"x + 1", ":2:1: error: expected `input`, `output`"},
      {"output y = x + f32([1, 2])", ":2:14: error: the shapes [2, 3] and [2] do not broadcast"},
      {"output y = reshape(x, [5])", ":2:12: error: cannot reshape"},
      {"output y = reshape(x)", "too few operands; the form is reshape(tensor, [shape])"},
      {"output y = sum(x, 1)", ":2:19: error: expected a list"},
      {"output y = flip(x, [0, 1])", "`0` is not a value of bool"},
      {"output y = f32([[1, 2], [3]])", ":2:25: error: expected a list of 2"},
      {"output y = [1, 2]", "nothing gives this list a type"},
      {"output y = data(f32[1000000, 1000000], \"AAAA\")", "this base64 text holds 3"},
      {"output y = data(u8[3], \"A!AA\")", "not base64"},
      {"output y = data(u8[3], \"AA A\")", "not base64"},
      {"output y = x[0]", "a tensor has no subscripts"},
      {"output y = index(i32(x))", "needs a machine type"},
      {"output y = range(0, 4)", "`range` has no place in a tensor program"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(error_in(std::string("input x: f32[2, 3]\n") + text), HasSubstr(message));
  }
  EXPECT_THAT(error_in("tenet 2\n"), HasSubstr(":1:7: error: this is version 2"));
}

TEST(Text, ReportsEveryErrorButNoFollowOns) {
  const std::string errors = error_in("a = nowhere\nb = a + 1\nc = $\noutput y = b\n");
  EXPECT_THAT(errors, HasSubstr(":1:5:"));
  EXPECT_THAT(errors, HasSubstr(":3:5:"));
  EXPECT_THAT(errors, ::testing::Not(HasSubstr(":2:")));
  EXPECT_THAT(errors, ::testing::Not(HasSubstr(":4:")));
}

TEST(Text, InputsCanHaveDefaults) {
  Graph graph;
  const auto [sink, inputs, checks, origins] =
      parse_tensor_program(graph, {"test.tenet", "input x: u8[3] = iota(u8, 3) * 2\noutput x"});
  const Inputs defaults = {{"x", inputs.at(0).default_value.value()}};
  EXPECT_THAT(print_program(sink, {.defaults = &defaults}), HasSubstr("input x: u8[3] = u8([0, 2, 4])\n"));
}

TEST(Text, AnyNameSurvives) {
  Graph graph;
  const Names names = {"t0", "nan", "input", "output", "a \"b\"\n\\", "", "0", "f32", "größe"};
  UOps results;
  for (const std::string& name : names) {
    const UOp input = graph.make(Op::Param, {}, ParamArg{name, DType::F32, {2}});
    results.insert(results.begin(), input);
  }
  expect_round_trip(graph.make(Op::Sink, results, names));
}

TEST(Text, AFunctionHidesAnOpOfALaterStage) {
  Graph graph;
  const std::string head = "input x: f32[2]\n";
  EXPECT_EQ(parsed(graph, head + "fn shuffle(a: f32) -> f32:\n  return -a\noutput y = shuffle(x)"),
            parsed(graph, head + "output y = -x"));
  EXPECT_THAT(error_in(head + "output y = shuffle(x, 1)"), HasSubstr("has no place in a tensor program"));
}

TEST(Text, AFunctionMeansTheSameUnderTheNameOfAnyBuiltIn) {
  Graph graph;
  const auto using_name = [&](std::string_view name) {
    return parsed(graph, fmt::format("input x: f32[2]\nfn {0}(a: i32) -> f32: return bitcast(f32, a)\n"
                                     "fn twice(a: i32) -> f32: return 2 * {0}(a)\n"
                                     "output y = x + twice(1) + bitcast(f32, u32({0}(1))) + (2 + {0}(3))\n",
                                     name));
  };
  for (const char* name : {"exp", "neg", "dot2", "sum", "flip", "load", "cast", "f16", "index"})
    EXPECT_EQ(using_name(name), using_name("mine")) << name;
}

TEST(Text, AFunctionHidesABuiltInFromItsEndOnAndAVariableHidesNoCall) {
  Graph graph;
  const std::string head = "input x: f32[2]\n";
  EXPECT_EQ(parsed(graph, head + "t = exp(x)\nfn exp(a: f32) -> f32: return -exp(a)\noutput y = exp(t)"),
            parsed(graph, head + "output y = -exp(exp(x))"));
  EXPECT_EQ(parsed(graph, head + "sum = x + x\noutput y = sum(sum)"),
            parsed(graph, head + "output y = sum(x + x)"));
  const std::string flip = head + "fn flip(t: f32[2]) -> f32[2]: return -t\n";
  const UOp calling = parsed(graph, flip + "output y = flip(x)");
  EXPECT_EQ(calling[0].op(), Op::Call);
  EXPECT_THAT(error_in(flip + "assign flip(x) = 1\noutput x"), HasSubstr("expected a name"));
}

TEST(Text, DeepChainsNeitherRecurseNorNest) {
  Graph graph;
  UOp chain = graph.make(Op::Param, {}, ParamArg{"x", DType::I32, {}});
  for (int step = 0; step < 30'000; ++step) chain = -chain;
  expect_round_trip(graph.make(Op::Sink, {chain}, Names{"y"}));
  EXPECT_THAT(print_expression(chain), HasSubstr("..."));
}

TEST(Text, ALinearOutOfOrderStillPrints) {
  Graph graph;
  const UOp one = graph.index(1);
  expect_round_trip(graph.make(Op::Linear, {one + one, one, one}));
}

TEST(Text, LongDataIsElidedOnRequest) {
  Graph graph;
  const UOp sink = graph.make(Op::Sink, {graph.make(Op::Data, {}, Array(DType::F32, {9, 9}))}, Names{"y"});
  EXPECT_THAT(print_program(sink, {.longest_data = 80}), HasSubstr("data(f32[9, 9], ...)"));
  expect_round_trip(sink);
}

}  // namespace
}  // namespace tenet
