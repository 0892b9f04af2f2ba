// Programs on several devices: what is sent, and what comes out.

#include <gmock/gmock.h>

#include "backends/driver/engine.h"
#include "ir/eval/evaluator.h"
#include "ir/program/specialize.h"
#include "passes/devices/place.h"
#include "passes/devices/steps.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Devices : public ::testing::Test {
 protected:
  devices::Plan planned(const std::string& text, const Ints& receivers = {}) {
    PassContext context({.licences = granted_by(options_.math), .allreduce = options_.allreduce});
    return devices::plan_steps(devices::placed(testing::program(graph_, text), context, receivers));
  }

  /// How many elements each device sends.
  static std::map<int64_t, int64_t> traffic_of(const devices::Plan& plan) {
    std::map<int64_t, int64_t> sent;
    for (const devices::Plan::Round& round : plan.rounds) {
      for (const auto [from, to] : round.transfers)
        sent[plan.values[from].device] += element_count(plan.values[from].param.shape());
    }
    return sent;
  }

  void expect_right(const std::string& text) {
    const UOp sink = testing::program(graph_, text);
    const Inputs inputs = testing::patterned_inputs(sink);
    EXPECT_TRUE(compile(sink, options_)->run(inputs) == evaluate(sink, inputs)) << text;
  }

  using Traffic = std::map<int64_t, int64_t>;
  Graph graph_;
  CompileOptions options_{.check_stages = true};
};

std::string matmul_of(const std::string& a, const std::string& b) {
  return fmt::format("input a: f32[10, 7]\ninput b: f32[7, 6]\noutput y = {}\n",
                     testing::matmul_text(a, b, 10, 7, 6));
}

TEST_F(Devices, UnevenPartsAreFedOnlyTheirOwnRows) {
  const devices::Plan plan = planned(matmul_of("shard(a, [0, 1, 2], 0)", "b"));
  std::map<int64_t, int64_t> rows;
  for (const auto& [value, source] : plan.feeds) {
    if (source.op() == Op::Shrink) rows[plan.values[value].device] = source.shape()[0];
  }
  EXPECT_EQ(rows, (Traffic{{0, 4}, {1, 3}, {2, 3}}));
  EXPECT_EQ(traffic_of(plan), (Traffic{{1, 18}, {2, 18}}));
  expect_right(matmul_of("shard(a, [0, 1, 2], 0)", "b"));
}

TEST_F(Devices, AContractedAxisEndsInAnAllreduceOfTheResult) {
  const std::string text = matmul_of("shard(a, [0, 1], 1)", "shard(b, [0, 1], 0)");
  EXPECT_EQ(traffic_of(planned(text, {0, 1})), (Traffic{{0, 60}, {1, 60}}));
  expect_right(text);
}

TEST_F(Devices, OperandsAreSentAndNeverTheirProducts) {
  const std::string crossed = matmul_of("shard(a, [0, 1], 0)", "shard(b, [0, 1], 1)");
  EXPECT_EQ(traffic_of(planned(crossed)), (Traffic{{0, 21}, {1, 21 + 30}}));
  expect_right(crossed);
  // Exact math keeps the order of a sum, so one device takes all its terms.
  options_.math = MathMode::Exact;
  const std::string contracted = matmul_of("shard(a, [0, 1], 1)", "shard(b, [0, 1], 0)");
  EXPECT_EQ(traffic_of(planned(contracted)), (Traffic{{1, 30 + 18}}));
  expect_right(contracted);
}

TEST_F(Devices, ARingSendsLessInMoreRounds) {
  const std::string text = "input x: i32[9, 40]\noutput y = sum(shard(x, [0, 1, 2, 3], 0), [0])\n";
  for (const auto [choice, each, rounds] :
       {std::tuple(Allreduce::Direct, 120, 2), std::tuple(Allreduce::Ring, 60, 7)}) {
    options_.allreduce = choice;
    const devices::Plan plan = planned(text, {0, 1, 2, 3});
    EXPECT_EQ(traffic_of(plan), (Traffic{{0, each}, {1, each}, {2, each}, {3, each}}));
    EXPECT_EQ(plan.rounds.size(), rounds);
    expect_right(text);
  }
}

TEST_F(Devices, AShiftSendsOnlyItsEdge) {
  const std::string text =
      "input x: f32[12, 5]\ns = shard(x, [0, 1], 0)\n"
      "output y = maximum(s + shrink(pad(s, [1, 0], [0, 0]), [0, 0], [12, 5]))\n";
  EXPECT_EQ(traffic_of(planned(text)), (Traffic{{0, 5}, {1, 1}}));
  expect_right(text);
}

TEST_F(Devices, TakeFewerElementsThanDevicesAndNone) {
  options_.allreduce = Allreduce::Ring;
  expect_right("input x: i8[2]\ns = shard(x, [3, 1, 0, 2], 0)\noutput y = -s\noutput z = sum(s)\n");
  expect_right("input x: i8[0, 3]\ns = shard(x, [0, 1], 0)\noutput y = -s\noutput z = sum(s, [0])\n");
}

TEST_F(Devices, KeepStatesAndTakeSymbolicSizes) {
  const UOp sink =
      testing::program(graph_,
                       "dim n: 0..8\nstate total: i32[4]\ninput x: i32[n, 4]\n"
                       "assign total = total + sum(shard(x, [0, 1, 2], 1), [0])\noutput y = total\n");
  const std::unique_ptr<Executable> ours = compile(sink, options_);
  const std::unique_ptr<Executable> reference = compile(sink, {.backend = "eval"});
  for (const int64_t rows : {3, 8, 0, 1}) {
    const Inputs inputs{{"x", testing::patterned(DType::I32, {rows, 4}, rows)}};
    EXPECT_TRUE(ours->run(inputs) == reference->run(inputs)) << rows;
  }
}

TEST_F(Devices, AreCheckedWhereTheyAreNamed) {
  for (const auto& [expression, complaint] :
       {std::pair("shard(x, [0, 0], 1)", "distinct devices"), std::pair("copy(x, [])", "distinct devices"),
        std::pair("shard(x, [0, 1], 2)", "has no axis 2"),
        std::pair("shard(x, [0, 1], 0)", "its size is symbolic")}) {
    EXPECT_THAT([&] { planned(fmt::format("dim n: 1..4\ninput x: f32[n, 2]\noutput y = {}\n", expression)); },
                ::testing::ThrowsMessage<InputError>(HasSubstr(complaint)));
  }
}

TEST_F(Devices, AFunctionMayStillHaveTheNameOfAnAnnotation) {
  const UOp sink = testing::program(
      graph_,
      "fn copy(t: f32[2]) -> f32[2]:\n  return -t\nfn detach(a: f32) -> f32:\n  return a * 2\n"
      "input x: f32[2]\noutput y = detach(copy(x))\n");
  EXPECT_FALSE(devices::uses_devices(sink));
  EXPECT_THAT(find_all(sink, Op::Detach), ElementsAre());
  const Inputs inputs = testing::patterned_inputs(sink);
  EXPECT_TRUE(evaluate(testing::program(graph_, print_program(sink)), inputs) == evaluate(sink, inputs));
}

}  // namespace
}  // namespace tenet
