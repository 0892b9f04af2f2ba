// `--profile`, `--beam` and `--cpu`.

#include "front/formats/npy.h"
#include "tests/api/cli/harness.h"
#include "tests/support/programs.h"

namespace tenet::testing {
namespace {

using ::testing::HasSubstr;

class Speed : public CommandTest {
 protected:
  Speed() {
    write("product.tenet", matmul_program(128, 128, 128));
    write("x.npy", encode_npy(patterned(DType::F32, {128, 128})));
  }

  Outcome on_product(const std::string& command, std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {command, "product.tenet", "--input", "a=x.npy", "--input", "b=x.npy"});
    return tenet(std::move(flags));
  }
};

TEST_F(Speed, TheProfileHasEachKernelsRates) {
  const Outcome outcome = on_product("bench", {"--runs", "3", "--profile", "--json", "report.json"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("GFLOP/s"));
  const nlohmann::json profile = report("report.json")["profile"];
  const auto product =
      std::ranges::max(profile["kernels"], {}, [](const auto& kernel) { return kernel["operations"]; });
  EXPECT_EQ(product["operations"], 2 * 128 * 128 * 128);
  EXPECT_EQ(product["calls"], 1);
  EXPECT_NEAR(product["gflops"].get<double>() * product["ms"].get<double>(), 2e-6 * 128 * 128 * 128, 1e-6);
  EXPECT_GE(product["roofline_share"].get<double>() * 1.0001,
            product["gflops"].get<double>() / profile["peak_gflops"].get<double>());
}

TEST_F(Speed, ASearchIsKeptAndGivesTheEvaluatorsResult) {
  const Outcome first = on_product("compile", {"--beam", "2", "--emit", "optimized"});
  ASSERT_EQ(first.status, 0) << first.err;
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(path(".cache/tenet/compiled"))), 1);
  EXPECT_EQ(on_product("compile", {"--beam", "2", "--emit", "optimized"}).out, first.out);
  EXPECT_EQ(on_product("run", {"--beam", "2", "--check", "--validate"}).status, 0);
}

TEST_F(Speed, AnotherCpusCodeIsPrintedAndValidated) {
  EXPECT_THAT(on_product("compile", {"--cpu", "neon", "--emit", "assembly"}).out, HasSubstr("fmla"));
  EXPECT_THAT(on_product("compile", {"--cpu", "neon", "--validate"}).out, HasSubstr("0 unknown, 0 refuted"));
#ifdef __x86_64__
  const Outcome outcome = on_product("run", {"--cpu", "neon"});
  EXPECT_EQ(outcome.status, 4);
  EXPECT_THAT(outcome.err, HasSubstr("cannot run code for `neon`"));
  EXPECT_EQ(tenet({"fuzz", "--cpu", "neon", "--cases", "2"}).status, 4);
  EXPECT_EQ(tenet({"fuzz", "--cpu", "sse2", "--cases", "10"}).status, 0);
#endif
}

TEST_F(Speed, BadFlagsAreExplained) {
  expect_bad_input({"compile", "product.tenet", "--emit", "source", "--cpu", "avx-2"}, "did you mean `avx2`");
  expect_bad_input({"fuzz", "--cpu", "avx-2"}, "did you mean `avx2`");
  expect_bad_input({"run", "product.tenet", "--beam", "-1"}, "--beam");
  expect_bad_input({"run", "product.tenet", "--beam", "2", "--actions", ""}, "excludes");
  expect_bad_input({"bench", "product.tenet", "--profile", "--backend", "eval"}, "the evaluator has none");
}

}  // namespace
}  // namespace tenet::testing
