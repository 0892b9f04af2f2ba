// What the heuristic makes of typical kernels, judged by what the simulator counts.

#include "backends/driver/program.h"
#include "ir/eval/compare.h"
#include "tests/backends/gpu/simulated.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class GpuSchedules : public testing::OnSimulator {
 protected:
  /// Of its only kernel. It also checks the result.
  cuda::Counts counts_of(UOp sink) {
    const Inputs inputs = testing::patterned_inputs(sink);
    const auto executable = compile(sink, options_);
    EXPECT_FALSE(compare(executable->run(inputs)[0], evaluate(sink, inputs)[0], 1e-5).mismatch);
    const std::vector<KernelTime> calls = executable->profile(inputs);
    EXPECT_EQ(calls.size(), 1);
    return calls.at(0).counts.value();
  }

  std::string ptx_of(UOp sink) const { return emit(sink, "assembly", options_); }
};

TEST_P(GpuSchedules, ElementwiseOpsMoveEachSectorOnceAndSixteenBytesAtATime) {
  const UOp sink = parsed("input x: f32[50, 36]\noutput y = x * x");
  EXPECT_EQ(counts_of(sink).global_transactions, 2 * 50 * 36 * 4 / 32);
  EXPECT_THAT(ptx_of(sink), HasSubstr("st.global.v4"));
}

TEST_P(GpuSchedules, SoftmaxIsOneKernelWithShuffles) {
  const UOp sink = parsed(testing::softmax_program(6, 256));
  const cuda::Counts counts = counts_of(sink);
  EXPECT_EQ(counts.global_bytes, 32 * counts.global_transactions);
  EXPECT_EQ(counts.bank_conflicts, 0);
  EXPECT_THAT(ptx_of(sink), HasSubstr("shfl.sync.bfly"));
}

TEST_P(GpuSchedules, WarpsShareALongSumThatHasFewResults) {
  const UOp sink = parsed("input x: f32[512, 64]\noutput y = sum(x, [0])");
  const cuda::Counts counts = counts_of(sink);
  EXPECT_EQ(counts.global_transactions, 513 * 64 * 4 / 32);
  EXPECT_GT(get_programs(sink, options_)[0].local_size[1].at({}), 8);
}

TEST_P(GpuSchedules, AMatrixProductReadsItsOperandsFromSharedTiles) {
  const cuda::Counts counts = counts_of(parsed(testing::matmul_program(64, 64, 64)));
  EXPECT_EQ(counts.global_bytes, 32 * counts.global_transactions);
  EXPECT_LT(counts.global_bytes, 8 * 64 * 64 * 4);
  EXPECT_EQ(counts.bank_conflicts, 0);
}

TEST_P(GpuSchedules, HalvesUseTensorCoresUnlessTheMathIsExact) {
  for (const std::string type : {"f16", "bf16"}) {
    const UOp sink = parsed(testing::half_matmul_program(type, 37, 50, 21));
    options_.math = MathMode::Default;
    counts_of(sink);
    counts_of(testing::with_constant(sink, "b"));
    EXPECT_THAT(ptx_of(sink), HasSubstr("mma.sync.aligned.m16n8k16.row.col.f32." + type));
    options_.math = MathMode::Exact;
    EXPECT_THAT(ptx_of(sink), Not(HasSubstr("mma.sync")));
  }
}

TEST_P(GpuSchedules, AttentionOverShortRowsIsOneKernel) {
  const UOp sink = parsed(testing::attention_program(2, 40, 32));
  counts_of(sink);
  EXPECT_THAT(ptx_of(sink), Not(HasSubstr(".local")));
}

TEST_P(GpuSchedules, AttentionKeepsItsTilesWhenItsQueriesAreComputed) {
  const UOp sink = parsed(R"(input x: f16[2, 64, 64]
input k: f16[2, 64, 64]
output y = matmul(softmax(matmul(tanh(x), transposed(k)), 2), k))");
  for (const ProgramSpec& program : get_programs(sink, options_)) EXPECT_EQ(program.scratch_bytes, 0);
  EXPECT_EQ(
      compile(sink, options_)->profile(testing::patterned_inputs(sink)).back().counts.value().bank_conflicts,
      0);
}

TEST_P(GpuSchedules, FewLongRowsAreSpreadOverManyThreads) {
  for (const std::string& text :
       {testing::softmax_program(4, 128256),
        std::string("input x: f32[2, 4096, 8192]\noutput y = maximum(sum(x, [2]), [1])")}) {
    for (const ProgramSpec& program : get_programs(parsed(text), options_)) {
      const LaunchDims dims = program.launch_dims({});
      EXPECT_LT(program.bytes / (dims.tasks() * dims.local[0] * dims.local[1]), 4096) << describe(program);
    }
  }
}

TEST_P(GpuSchedules, FusedLayersStayInSharedMemory) {
  std::string text = "input x: f32[4096, 192]\ninput w: f32[192, 192]\n";
  for (int layer = 0; layer < 9; ++layer)
    text += "x = max(" + testing::matmul_text("x", "w", 4096, 192, 192) + ", 0)\n";
  options_.gpu.arch = "sm_86";
  for (const ProgramSpec& program : get_programs(parsed(text + "output y = x"), options_))
    EXPECT_EQ(program.scratch_bytes, 0);
}

INSTANTIATE_TEST_SUITE_P(Backends, GpuSchedules, testing::kGpuBackends, testing::backend_name);

}  // namespace
}  // namespace tenet
