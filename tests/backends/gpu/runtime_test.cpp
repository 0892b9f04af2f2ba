#include "backends/cuda/backend.h"
#include "backends/cuda/gpu_bytes.h"
#include "tests/backends/gpu/simulated.h"

namespace tenet {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::patterned;
using testing::patterned_inputs;
using ::testing::ThrowsMessage;

using GpuRuntime = testing::OnSimulator;

TEST_P(GpuRuntime, AReplayedGraphSeesNewInputsAndCarriesStates) {
  const UOp sink =
      parsed("state s: i32[70]\ninput x: i32[70]\nassign s = flip(s, [true]) + x\noutput y = sum(s)");
  options_.guards_memory = false;
  const auto executable = compile(sink, options_);
  const auto reference = compile(sink, {.backend = "eval"});
  for (uint64_t run = 1; run <= 4; ++run) {
    const Inputs inputs{{"x", patterned(DType::I32, {70}, run)}};
    EXPECT_THROW(executable->run({}), InputError);
    EXPECT_EQ(executable->run(inputs), reference->run(inputs)) << run;
  }
  EXPECT_GT(executable->device_seconds().value(), 0);
}

TEST_P(GpuRuntime, AGraphIsNotReplayedAtOtherSizes) {
  const UOp sink = parsed("dim n: 0..300\ninput x: f32[3, n]\noutput y = x + reshape(sum(x, [1]), [3, 1])");
  const auto executable = compile(sink, options_);
  for (const int64_t n : {5, 5, 5, 300, 5, 0, 0, 129, 129}) {
    const Inputs inputs{{"x", patterned(DType::F32, {3, n}, n)}};
    EXPECT_EQ(executable->run(inputs), evaluate(sink, inputs)) << n;
  }
}

bool stays_on_gpu(const Array& array) {
  return array.on_device() != nullptr && !array.on_device()->has_reached_host();
}

TEST_P(GpuRuntime, AStateReachesTheHostOnlyIfItIsRead) {
  const UOp sink = parsed("state s: i32[70]\ninput x: i32[70]\nassign s = s + x\noutput y = sum(s)");
  auto executable = compile(sink, options_);
  const Inputs inputs = {{"x", patterned(DType::I32, {70}, 1)}};
  const size_t position = sink.arg_as<Names>()[0] == "s" ? 0 : 1;
  const Array first = executable->run(inputs)[position].snapshot();
  const Array live = executable->run(inputs)[position];
  EXPECT_TRUE(stays_on_gpu(first) && stays_on_gpu(live));
  executable.reset();
  EXPECT_EQ(first, inputs.at("x"));
  EXPECT_EQ(live, evaluate(parsed("input x: i32[70]\noutput y = x + x"), inputs)[0]);
}

TEST_P(GpuRuntime, StatesMayBeGivenToEachOther) {
  const UOp sink = parsed("state a: i32[9]\nstate b: i32[9]\nassign a = a + 1\nassign b = b * 2");
  const auto swapped_thrice = [&](const CompileOptions& options) {
    const auto executable = compile(sink, options);
    Inputs inputs{{"a", patterned(DType::I32, {9}, 1)}, {"b", patterned(DType::I32, {9}, 2)}};
    for (int run = 0; run < 3; ++run) {
      const std::vector<Array>& results = executable->run(inputs);
      inputs = {{"a", results[1]}, {"b", results[0]}};
    }
    return inputs;
  };
  EXPECT_EQ(swapped_thrice(options_), swapped_thrice({.backend = "eval"}));
}

TEST_P(GpuRuntime, WhatIsPlacedOnAGpuStaysThereAndSoDoItsResults) {
  const UOp sink =
      parsed("dim n: 0..40\ninput x: f32[n, 3]\noutput y = x * x\noutput t = permute(x, [1, 0])");
  const auto executable = compile(sink, options_);
  for (const int device : {0, 1}) {
    for (const int64_t n : {40, 7, 0}) {
      const Array x = patterned(DType::F32, {n, 3}, n);
      const Array placed = cuda::placed_on({.device = device, .simulate = true}, x);
      const std::vector<Array> results = executable->run({{"x", placed}});
      EXPECT_TRUE(stays_on_gpu(placed) && stays_on_gpu(results[0]));
      EXPECT_EQ(results, evaluate(sink, {{"x", x}})) << n;
      EXPECT_EQ(executable->run({{"x", x}})[0].on_device(), nullptr);
    }
  }
}

TEST_P(GpuRuntime, MoreTasksThanAGridHoldsTakeSeveralLaunches) {
  options_.gpu.device = 2;
  const UOp sink = testing::with_constant(
      parsed("input x: f32[5000]\ninput w: f32[5000]\noutput y = x * (w + flip(w, [true]))"), "w");
  EXPECT_EQ(target_of(options_).cores, 2);
  EXPECT_EQ(compile(sink, options_)->run(patterned_inputs(sink)), evaluate(sink, patterned_inputs(sink)));
}

TEST_P(GpuRuntime, SaysWhatTheMachineLacks) {
  const UOp huge =
      parsed("input x: f32[1]\noutput y = sum(expand(x, [2, 4000000000]) * iota(f32, 4000000000), [0])");
  EXPECT_THAT([&] { compile(huge, options_); }, ThrowsMessage<MissingError>(HasSubstr("memory")));
  const UOp sink = parsed("input x: f32[1]\noutput y = -x");
  options_.gpu = {.device = 1, .simulate = true, .arch = "sm_90"};
  EXPECT_THAT([&] { compile(sink, options_); },
              ThrowsMessage<MissingError>(HasSubstr("cannot run code for sm_90")));
  options_.gpu = {.device = 9, .simulate = true};
  EXPECT_THAT([&] { compile(sink, options_); }, ThrowsMessage<MissingError>(HasSubstr("there is no GPU 9")));
}

INSTANTIATE_TEST_SUITE_P(Backends, GpuRuntime, testing::kGpuBackends, testing::backend_name);

/// The cuda back end, with the first occurrence of one piece of text replaced.
class Planted final : public GpuBackend {
 public:
  Planted(std::string right, std::string wrong)
      : GpuBackend(GpuLanguage::CudaC, {.simulate = true}),
        right_(std::move(right)),
        wrong_(std::move(wrong)) {}

  std::shared_ptr<const Backend> for_gpu(const GpuChoice& /*choice*/) const override {
    return std::make_shared<Planted>(*this);
  }
  std::string build(const std::string& module) const override {
    return GpuBackend::build(std::string(module).replace(module.find(right_), right_.size(), wrong_));
  }

 private:
  std::string right_;
  std::string wrong_;
};

/// Gives whether the result is right.
bool run_planted(const std::string& text, const std::string& right, const std::string& wrong) {
  const auto registry = std::make_shared<Registry>();
  registry->add("planted", std::make_shared<Planted>(right, wrong));
  Graph graph;
  const UOp sink = testing::program(graph, text);
  const Inputs inputs = patterned_inputs(sink);
  return compile(sink, {.backend = "planted", .registry = registry})->run(inputs) == evaluate(sink, inputs);
}

TEST(PlantedFaults, TheSimulatorNamesAMissingBarrier) {
  const std::string text = testing::softmax_program(2, 4096);
  EXPECT_THAT([&] { run_planted(text, "__syncthreads();", ""); },
              ThrowsMessage<InternalError>(AllOf(HasSubstr("no barrier orders"), HasSubstr("ld.shared"))));
  // The context has failed, and the next program gets a new one.
  EXPECT_NO_THROW(run_planted(text, "__syncthreads();", "__syncthreads();"));
}

TEST(PlantedFaults, TheSimulatorNamesAMissingWait) {
  const std::string text = testing::half_matmul_program("f16", 32, 256, 32);
  EXPECT_TRUE(run_planted(text, "cp.async.wait_group", "cp.async.wait_group"));
  EXPECT_THAT([&] { run_planted(text, "cp.async.wait_group", "// "); },
              ThrowsMessage<InternalError>(AllOf(HasSubstr("missing wait"), HasSubstr("ldmatrix"))));
}

TEST(PlantedFaults, TheSimulatorNamesAnOverrun) {
  EXPECT_THAT([] { run_planted("input x: f32[1001]\noutput y = -x", "< 1001", "< 1002"); },
              ThrowsMessage<InternalError>(
                  AllOf(HasSubstr("out-of-bounds"), HasSubstr("offset 4004 of 4004"), HasSubstr(".global"))));
}

}  // namespace
}  // namespace tenet
