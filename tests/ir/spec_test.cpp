#include "ir/analysis/spec.h"

#include <gmock/gmock.h>

#include "ir/core/build.h"
#include "tests/ir/samples.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

const std::string kSamples[] = {testing::kTensorSample, testing::kKernelGraphSample, testing::kKernelSample,
                                testing::kLinearSample};

void expect_refusal(UOp root, Stage stage, const std::string& message) {
  EXPECT_THAT([&] { check_stage(root, stage); }, ThrowsMessage<InputError>(HasSubstr(message)));
}

TEST(Spec, AProgramBelongsToOneStage) {
  for (size_t written = 0; written < std::size(kSamples); ++written) {
    Graph graph;
    const UOp root = testing::parsed(graph, kSamples[written]);
    check_stage(root, static_cast<Stage>(written));
    for (size_t other = 0; other < std::size(kSamples); ++other) {
      if (other != written) expect_refusal(root, static_cast<Stage>(other), "not a valid");
    }
  }
}

TEST(Spec, NamesWhatIsWrong) {
  using enum Stage;
  struct Fault {
    Stage stage;
    std::string from, to, message;
  };
  const Fault faults[] = {
      {KernelGraph, "call(kernel1, buf1, x, t0)", "call(kernel1, buf1, x, buf0)", "no call has written"},
      {KernelGraph, "call(kernel1, buf1, x, t0)", "call(kernel1, buf1, t0, x)", "no argument of this type"},
      {KernelGraph, "after(buf1, call(kernel1, buf1, x, t0))", "after(x, call(kernel1, x, x, t0))",
       "the global buffer or the state that it writes"},
      {KernelGraph, "after(buf1, call(kernel1, buf1, x, t0))", "after(buf1, t0)", "the call that writes it"},
      {KernelGraph, "e1 = end(e0, r0)", "e1 = store(arg2[], 1)", "only its first argument"},
      {KernelGraph, "e1 = end(e0, r0)", "e1 = e0", "nothing closes this range"},
      {KernelGraph, "output y", "output z = after(buf0, call(sink(), buf0))\noutput y",
       "another call writes"},
      {Kernel, "load(t0[r0])", "load(local0[r0])", "read through its `stage`"},
      {Kernel, "load(t0[r0])", "t0[r0]", "a place as a value"},
      {Kernel, "load(t0[r0])", "t0", "a buffer as a value"},
      {Kernel, "load(t0[r0])", "sum(flip(t0, [true]))", "a place as a value"},
      {Kernel, "store(local0[r1]", "store(arg0[r1]", "only its own buffer"},
      {Kernel, "sink(e3)", "sink(e3, e1)", "written only by its `stage`"},
      {Kernel, "r2 = range(2, 6)", "r2 = r0", "two nested loops"},
      {Kernel, "f32(0.0)", "f32(r2)", "uses its own range"},
      {Kernel, "argument, 1", "global, 1", "an argument or local"},
      {Kernel, "argument, 1, f32[6]", "argument, 0, f32[7]", "two arguments"},
      {Linear, "core_id * 4", "r0 * 4", "used after its block ends"},
      {Linear, "  e5 = endwhen(e3)\n", "", "nothing closes it"},
      {Linear, "  e2 = end", "  when(true)\n  e2 = end", "the innermost block"},
      {Linear, "range(0, 3)", "range(0, 3, unrolled)", "serial or ordered"},
      {Linear, "index, 0, 1", "index, 0, inf", "fit in 64 bits"},
      {Linear, "  e2 = end", "  reshape(core_id, [1, 1])\n  e2 = end", "a scalar or a vector"},
      {Linear, "address(reg0, 0)", "reg0[0]", "no place here"},
      {Linear, "address(reg0, 0)", "address(reg0, i32(0))", "must be an index"},
  };
  for (const Fault& fault : faults) {
    Graph graph;
    const std::string text =
        testing::edited(kSamples[static_cast<size_t>(fault.stage)], fault.from, fault.to);
    expect_refusal(testing::parsed(graph, text), fault.stage, fault.message);
  }
}

TEST(Spec, RefusesWhatTheTextFormCannotEvenSay) {
  Graph graph;
  const auto input = [&](DType type) { return graph.make(Op::Param, {}, ParamArg{"x", type, {}}); };
  const UOp x = input(DType::I32);
  expect_refusal(graph.make(Op::Sink, {x, x}, Names{"y", "y"}), Stage::Tensor, "two outputs");
  expect_refusal(graph.make(Op::Sink, {x, input(DType::F32)}, Names{"y", "z"}), Stage::Tensor, "two inputs");
  expect_refusal(graph.make(Op::Sink, {cast(x, DType::Index)}, Names{"y"}), Stage::Tensor, "a machine type");
  const UOp one = graph.index(1);
  expect_refusal(graph.make(Op::Linear, {one, one}), Stage::Linear, "listed twice");
  expect_refusal(graph.make(Op::Linear, {-one, one}), Stage::Linear, "before it is listed");
}

}  // namespace
}  // namespace tenet
