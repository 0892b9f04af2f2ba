// Tiled contractions on the simulator, against the evaluator.

#include "backends/driver/program.h"
#include "fuzz/generate/random.h"
#include "ir/eval/compare.h"
#include "passes/kernel.h"
#include "tests/backends/gpu/simulated.h"
#include "tests/support/effort.h"

namespace tenet {
namespace {

using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::patterned;

/// It has 2 multiprocessors and 48 KiB of shared memory, so small programs count as large there.
constexpr int kSmallDevice = 2;

std::string matmul_of(std::string_view type, int64_t rows, int64_t depth, int64_t columns) {
  return fmt::format("input a: {0}[{1}, {2}]\ninput b: {0}[{2}, {3}]\noutput y = matmul(a, b)", type, rows,
                     depth, columns);
}

/// Causal, with the queries at the end of the keys, as they are beside a KV cache.
std::string attention_of(std::string_view type, std::string_view queries, std::string_view keys,
                         int64_t depth) {
  return fmt::format(R"(input q: {0}[2, {1}, {3}]
input k: {0}[2, {2}, {3}]
input v: {0}[2, {2}, {3}]
from_last_query = expand(reshape(flip(iota(i32, {1}), [true]), [1, {1}, 1]), [2, {1}, {2}])
from_last_key = expand(reshape(flip(iota(i32, {2}), [true]), [1, 1, {2}]), [2, {1}, {2}])
scores = where(from_last_query <= from_last_key, matmul(q, transposed(k)) * 0.015625, -inf)
output y = matmul(softmax(scores, 2), v)
)",
                     type, queries, keys, depth);
}

class GpuContractions : public testing::OnSimulator {
 protected:
  void expect_right(UOp sink, const Inputs& inputs) {
    const double tolerance = is_half(sink[0].dtype()) ? 2e-2 : 1e-5;
    EXPECT_FALSE(
        compare(compile(sink, options_)->run(inputs)[0], evaluate(sink, inputs)[0], tolerance).mismatch);
  }
  void expect_right(UOp sink) { expect_right(sink, testing::patterned_inputs(sink)); }

  int64_t largest_result(UOp sink) const {
    int64_t largest = 0;
    for (const ProgramSpec& program : get_programs(sink, options_))
      largest =
          std::max(largest, element_count(nodes_where(program.linear.sources(), is_result).at(0).shape()));
    return largest;
  }
};

TEST_P(GpuContractions, AnyShapeOfProductIsRight) {
  fuzz::Random random(1, 0);
  // Half are multiples of 8, whose rows can be copied 16 bytes at a time.
  const auto size = [&](int64_t most) {
    return 8 * (1 + random.below(most / 8)) - (random.percent(50) ? 0 : random.below(8));
  };
  for (int round = 0; round < testing::effort(6, 150); ++round) {
    const std::string text =
        matmul_of(std::array{"f32", "f16", "bf16"}[round % 3], size(80), size(400), size(80));
    SCOPED_TRACE(text);
    options_.gpu.device = static_cast<int>(random.below(3));
    const UOp sink = parsed(text);
    expect_right(round % 2 == 0 ? sink : testing::with_constant(sink, "b"));
  }
}

// The fuzzer's own programs are seldom large enough for a pipeline.
TEST_P(GpuContractions, RandomActionsOnLargerProgramsAreRight) {
  options_.gpu.device = kSmallDevice;
  const std::array texts = {matmul_of("f32", 24, 200, 40), matmul_of("f16", 32, 256, 32),
                            attention_of("f32", "32", "40", 16)};
  for (int seed = 0; seed < testing::effort(12, GetParam() == "ptx" ? 900 : 150); ++seed) {
    SCOPED_TRACE(seed);
    options_.random_actions = seed;
    expect_right(parsed(texts[seed % texts.size()]));
  }
}

TEST_P(GpuContractions, HalvesGoByAsynchronousCopiesAndMatrixLoadsWithNoBankConflict) {
  options_.gpu.device = kSmallDevice;
  for (const std::string b : {"b", "transposed(b)"}) {
    const UOp sink = parsed("input a: f16[64, 256]\ninput b: f16[256, 256]\noutput y = matmul(a, " + b + ")");
    const std::string ptx = emit(sink, "assembly", options_);
    EXPECT_THAT(ptx, AllOf(HasSubstr("cp.async.cg"), HasSubstr("ldmatrix"), Not(HasSubstr("st.global.b16")),
                           Not(HasSubstr("st.global.u16"))));
    expect_right(sink);
    const cuda::Counts counts =
        compile(sink, options_)->profile(testing::patterned_inputs(sink)).at(0).counts.value();
    EXPECT_LT(counts.bank_conflicts * 50, counts.shared_accesses);
  }
}

TEST_P(GpuContractions, FewResultsAndALongDepthFillTheDevice) {
  for (const std::string& text :
       {matmul_of("f32", 49, 4608, 512), matmul_of("f32", 128, 512, 512), matmul_of("f32", 16, 65536, 32),
        std::string("dim n: 1..4000000\ninput x: f32[n]\noutput y = sum(x * x)")}) {
    const ProgramSpec busiest =
        std::ranges::max(get_programs(parsed(text), options_), {}, &ProgramSpec::operations);
    Ints bounds;
    for (const SizeVar& variable : busiest.variables) bounds.push_back(variable.greatest);
    EXPECT_GE(busiest.launch_dims(bounds).tasks(), 100) << text;
  }
}

TEST_P(GpuContractions, ASplitSumOfSymbolicLengthIsRight) {
  const UOp sink = parsed("dim n: 0..300000\ninput x: f32[2, n]\noutput y = sum(x, [1])");
  EXPECT_EQ(get_programs(sink, options_).size(), 2);
  for (const int64_t n : {0, 1, 16'385, 300'000})
    expect_right(sink, {{"x", patterned(DType::F32, {2, n}, n)}});
}

TEST_P(GpuContractions, ExactMathSplitsNoDepth) {
  options_.math = MathMode::Exact;
  const UOp sink = parsed(matmul_of("f32", 16, 2048, 32));
  EXPECT_EQ(get_programs(sink, options_).size(), 1);
  EXPECT_THAT(emit(sink, "assembly", options_), HasSubstr("cp.async"));
  expect_right(sink);
}

TEST_P(GpuContractions, AttentionOverLongRowsStoresNoScores) {
  options_.gpu.device = kSmallDevice;
  for (const auto& [type, depth] : {std::pair{"f32", 24}, {"f16", 32}, {"bf16", 8}}) {
    const UOp sink = parsed(attention_of(type, "130", "259", depth));
    EXPECT_EQ(largest_result(sink), 2 * 130 * depth);
    expect_right(sink);
  }
}

TEST_P(GpuContractions, AttentionOfSymbolicLengthsStoresNoScores) {
  options_.gpu.device = kSmallDevice;
  const UOp sink = parsed("dim m: 1..128\ndim n: 1..512\n" + attention_of("f32", "m", "n", 16));
  EXPECT_EQ(largest_result(sink), 2 * 128 * 16);
  for (const auto& [m, n] : {std::pair{1, 1}, {1, 200}, {70, 131}}) {
    expect_right(sink, {{"q", patterned(DType::F32, {2, m, 16}, 1)},
                        {"k", patterned(DType::F32, {2, n, 16}, 2)},
                        {"v", patterned(DType::F32, {2, n, 16}, 3)}});
  }
}

TEST_P(GpuContractions, EveryArchitectureGetsTilesThatFitIt) {
  for (const std::string arch : {"sm_75", "sm_86", "sm_100", "sm_120"}) {
    options_.gpu.arch = arch;
    for (const std::string& text :
         {matmul_of("f16", 2048, 2048, 2048), attention_of("f32", "4096", "4096", 128)}) {
      for (const ProgramSpec& program : get_programs(parsed(text), options_))
        EXPECT_EQ(program.scratch_bytes, 0) << arch << text;
    }
  }
  options_.gpu.arch = "sm_75";
  const UOp sink = parsed(matmul_of("bf16", 32, 1024, 32) + "\noutput z = max(f32(a), 1)");
  EXPECT_THAT(emit(sink, "assembly", options_),
              Not(AnyOf(HasSubstr("cp.async"), HasSubstr("mma"), HasSubstr(".NaN"), HasSubstr("bf16.f32"))));
  expect_right(sink);
}

INSTANTIATE_TEST_SUITE_P(Backends, GpuContractions, testing::kGpuBackends, testing::backend_name);

}  // namespace
}  // namespace tenet
