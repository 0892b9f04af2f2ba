#include "ir/eval/evaluator.h"

#include <gmock/gmock.h>

#include "ir/core/build.h"
#include "tests/ir/samples.h"
#include "tests/support/interpreter.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;
using testing::parsed;
using ::testing::ThrowsMessage;

Array tensor_value_of(const std::string& expression, const EvaluateOptions& options = {}) {
  Graph graph;
  return evaluate(parsed(graph, "m = i32([[1, 2, 3], [4, 5, 6]])\noutput y = " + expression), {}, options)[0];
}

std::string shown(const Array& array) {
  Graph graph;
  return print_expression(graph.make(Op::Data, {}, array));
}

TEST(Evaluator, TensorOpsMeanWhatTheManualSays) {
  const std::pair<const char*, const char*> cases[] = {
      {"permute(m, [1, 0])", "i32([[1, 4], [2, 5], [3, 6]])"},
      {"reshape(permute(m, [1, 0]), [2, 3])", "i32([[1, 4, 2], [5, 3, 6]])"},
      {"reshape(flip(m, [true, true]), [3, 2])", "i32([[6, 5], [4, 3], [2, 1]])"},
      {"reshape(expand(i32([[1], [2]]), [2, 2]), [4])", "i32([1, 1, 2, 2])"},
      {"shrink(flip(m, [false, true]), [1, 1], [1, 2])", "i32([[5, 4]])"},
      {"pad(m, [0, 1], [1, 0])", "i32([[0, 1, 2, 3], [0, 4, 5, 6], [0, 0, 0, 0]])"},
      {"pad(shrink(m, [0, 3], [2, 0]), [0, 1], [0, 0])", "i32([[0], [0]])"},
      {"-expand(i32([[1], [2]]), [2, 2])", "i32([[-1, -1], [-2, -2]])"},
      {"gather(m, [[2, -1], [3, 0]], 1)", "i32([[3, 0], [0, 4]])"},
      {"scatter(m, [[0, 0], [5, 1]], [[7, 8], [9, 10]], 1)", "i32([[8, 2, 3], [4, 10, 6]])"},
      {"scatter(m, [[1, 1, 0]], [[7, 8, 9]], 0) - m", "i32([[0, 0, 6], [3, 3, 0]])"},
      {"sum(m, [0])", "i32([5, 7, 9])"},
      {"product(m, [1])", "i32([6, 120])"},
      {"maximum(shrink(m, [0, 0], [2, 0]), [1])", "i32([-2147483648, -2147483648])"},
      {"sum(reshape(m, [2, 1, 3]) * m, [2])", "i32([[14, 32], [32, 77]])"},
      {"sum(m * m, [1]) + maximum(m * m, [1])", "i32([23, 113])"},
      {"sum(m * (sum(m) + 1), [1])", "i32([132, 330])"},
      {"sum(f32([[-0.0]]), [1])", "f32([0.0])"},
      {"sum(f32([[1e8, 1], [-1e8, 1]]))", "data(f32[], 1.0)"},
      {"sum(f16([2048, 1, 1]))", "data(f16[], 2050.0)"},
      {"sum(sum(reshape(iota(i32, 1400), [700, 2]), [1]))", "data(i32[], 979300)"},
      {"shrink(iota(u8, 300), [255], [2])", "u8([255, 0])"},
  };
  for (const auto& [expression, expected] : cases)
    EXPECT_EQ(shown(tensor_value_of(expression)), expected) << expression;
}

TEST(Evaluator, DoesNotMaterialiseABroadcast) {
  EXPECT_EQ(shown(tensor_value_of("shrink(-expand(m, [10000000000000, 2, 3]), [7, 1, 0], [1, 1, 2])")),
            "i32([[[-4, -5]]])");
  const std::string tiled =
      "reshape(permute(reshape(expand(m, [1000000000000, 2, 3]), [3, 2000000000000]), [1, 0]), "
      "[6000000000000])";
  EXPECT_EQ(shown(tensor_value_of("-shrink(" + tiled + ", [2], [4])")), "i32([-5, -2, -4, -6])");
}

TEST(Evaluator, ComputesLargeTermsAgainForEachReduction) {
  const std::string terms = "(reshape(iota(i32, 4097), [4097, 1]) + iota(i32, 4097))";
  EXPECT_EQ(shown(tensor_value_of("shrink(sum(" + terms + ", [0]) + sum(" + terms + " * 2, [1]), [0], [2])")),
            "i32([25171968, 25184259])");
}

TEST(Evaluator, CanHoldEveryFloatAsF64) {
  EXPECT_EQ(shown(tensor_value_of("f16(f32([1e8]) + 1) - f16([8])", {.in_f64 = true})), "f64([99999993.0])");
  EXPECT_EQ(shown(tensor_value_of("bitcast(f32, bitcast(u32, f32([1])) + 0x800000)", {.in_f64 = true})),
            "f64([2.0])");
}

TEST(Evaluator, ChecksItsInputs) {
  Graph graph;
  const UOp sink = parsed(graph, testing::kTensorSample);
  EXPECT_THAT([&] { evaluate(sink, {}); },
              ThrowsMessage<InputError>(HasSubstr("`x`, of type f32[6], is missing")));
  const Inputs wrong = {{"x", Array(DType::F32, {5})}};
  EXPECT_THAT([&] { evaluate(sink, wrong); },
              ThrowsMessage<InputError>(HasSubstr("must be f32[6], not f32[5]")));
}

TEST(Evaluator, DoesNotRecurseOnDepth) {
  Graph graph;
  UOp chain = graph.make(Op::Iota, {}, IotaArg{DType::I32, 2});
  UOp folds = graph.constant(DType::I32, 0);
  for (int step = 0; step < 30'000; ++step) {
    chain = chain + 1;
    folds = fold(ReduceKind::Sum, folds, UOps{graph.constant(DType::I32, 1)}, {});
  }
  EXPECT_EQ(evaluate_tensor(graph.make(Op::Reduce, {chain}, ReduceArg{ReduceKind::Sum, {0}})).at(0).as_int(),
            60'001);
  const UOp out = graph.make(Op::Buffer, {}, BufferArg{Space::Argument, 0, DType::I32, {}});
  std::vector<Array> arguments = {Array(DType::I32, {})};
  interpret_kernel(graph.make(Op::Sink, {store(element(out, {}), folds)}, Names()), arguments);
  EXPECT_EQ(arguments[0].at(0).as_int(), 30'000);
}

Array interpreted(const std::string& text) {
  Graph graph;
  const UOp program = parsed(graph, text);
  std::vector<Array> arguments = {Array(DType::F32, {6}), tensor_value_of("f32([1, 2, 3, 4, 5, 6])")};
  if (text.find("output") != std::string::npos) return evaluate(program, {{"x", arguments[1]}})[0];
  interpret_kernel(program, arguments);
  return arguments[0];
}

TEST(Evaluator, EveryStageGivesTheSameAnswer) {
  for (const std::string& text : {testing::kTensorSample, testing::kKernelGraphSample, testing::kKernelSample,
                                  testing::kLinearSample}) {
    EXPECT_EQ(shown(interpreted(text)), "f32([21.0, 42.0, 63.0, 84.0, 105.0, 126.0])") << text;
  }
}

TEST(Evaluator, KernelOpsMeanWhatTheManualSays) {
  const std::string head =
      "stage kernel\nout = buffer(argument, 0, f32[6])\nx = buffer(argument, 1, f32[6])\n"
      "tile = buffer(local, 0, f32[1])\ni = range(0, 6)\nk = range(1, 2)\nnone = range(2, 0)\nlanes = "
      "iota(index, 3)\n";
  const std::pair<const char*, const char*> cases[] = {
      {"end(store(out[i + 1], load(x[i - 1])), i)", "0.0, 0.0, 1.0, 2.0, 3.0, 4.0"},
      {"end(store(out[0], 1), none), end(store(out[1], fold(sum, f32(7), f32(1), none)))", "0.0, 7.0, 0.0"},
      {"store(address(out, lanes // 2), load(address(x, 3, 3)))", "5.0, 6.0, 0.0"},
      {"store(address(out, 0, 3), fold(dot, f32(1), load(address(x, k * 3, 3)), load(x[k]), k))",
       "10.0, 13.0, 16.0"},
      {"store(address(out, 0, 3), expand(f32(2), [3]), lanes != 1)", "2.0, 0.0, 2.0"},
      {"end(store(out[i], load(element(stage(tile, store(tile[0], load(x[i]))), 0)) * "
       "load(element(stage(tile, store(tile[0], 10)), 0))), i)",
       "10.0, 20.0, 30.0"},
      {"group(end(store(out[k], 1), k), end(store(out[k + 1], 2), k))", "1.0, 2.0, 2.0, 0.0"},
  };
  for (const auto& [effects, start] : cases) {
    EXPECT_THAT(shown(interpreted(head + "sink(" + effects + ")")), HasSubstr(std::string("[") + start))
        << effects;
  }
}

TEST(Evaluator, CatchesBadAccesses) {
  struct Fault {
    const std::string& sample;
    std::string from, to, message;
  };
  const Fault faults[] = {
      {testing::kLinearSample, "4) < 6", "4) < 7", "out of bounds: element 6"},
      {testing::kLinearSample, "store(t0, 0.0)", "store(t0, 0.0, not true)", "never written"},
      {testing::kKernelSample, "range(1, 6)", "range(1, 5)", "reads element 5, which was never written"},
      {testing::kKernelGraphSample, "store(arg0[r0]", "store(arg0[r0 + 1]",
       "no kernel wrote element 0 of `y`"},
      {testing::kKernelGraphSample, "store(arg0[], t0)", "store(arg0[], t0, false)", "never written"},
  };
  for (const Fault& fault : faults) {
    const std::string text = testing::edited(fault.sample, fault.from, fault.to);
    EXPECT_THAT([&] { interpreted(text); }, ThrowsMessage<InternalError>(HasSubstr(fault.message)));
  }
}

}  // namespace
}  // namespace tenet
