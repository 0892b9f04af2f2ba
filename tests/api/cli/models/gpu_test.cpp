#include "tests/api/cli/harness.h"

namespace tenet {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::Outcome;

class GpuCommands : public testing::CommandTest {
 protected:
  GpuCommands() { write("m.tenet", "input x: f32[4] = [1, 2, 3, 4]\noutput y = x * sum(x)\n"); }
};

TEST_F(GpuCommands, EveryReportSaysThatItWasSimulated) {
  for (std::vector<std::string> arguments :
       std::vector<std::vector<std::string>>{{"run", "m.tenet", "--check"},
                                             {"bench", "m.tenet", "--runs=1"},
                                             {"compile", "m.tenet", "--validate"},
                                             {"fuzz", "--cases=2"}}) {
    arguments.insert(arguments.end(), {"--backend=ptx", "--simulate", "--json=report.json"});
    const Outcome outcome = tenet(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr("simulat"));
    EXPECT_EQ(report("report.json")["simulated"], true) << arguments[0];
    EXPECT_FALSE(report("report.json").contains("device_ms"));
  }
}

TEST_F(GpuCommands, ASimulatedProfileGivesCountsForTimes) {
  tenet({"bench", "m.tenet", "--backend=ptx", "--simulate", "--runs=1", "--profile", "--json=report.json"});
  EXPECT_GT(report("report.json")["profile"]["calls"][0]["global_transactions"], 0);
}

TEST_F(GpuCommands, CompilingForAnArchitectureNeedsNoDriver) {
  const std::vector<std::string> hidden{"CUDA_VISIBLE_DEVICES="};
  const Outcome compiled =
      tenet({"compile", "m.tenet", "--backend=ptx", "--arch=sm_80", "--emit=assembly"}, hidden);
  EXPECT_THAT(compiled.out, HasSubstr(".target sm_80"));
  const Outcome unasked = tenet({"run", "m.tenet", "--backend=ptx"}, hidden);
  EXPECT_EQ(unasked.status, 4);
  EXPECT_THAT(unasked.err, AllOf(HasSubstr("NVIDIA driver"), HasSubstr("--simulate")));
  EXPECT_EQ(tenet({"run", "m.tenet", "--backend=ptx", "--arch=sm_80"}, hidden).status, 4);
}

TEST_F(GpuCommands, NvrtcMayNotUnrollAKernelOfManyLoops) {
  write("rows.tenet", "input x: f32[20, 16, 5]\noutput y = sum(maximum(x, [2]), [1])\n");
  const auto source = [&](const std::string& actions) {
    return tenet({"compile", "rows.tenet", "--backend=cuda", "--arch=sm_90", "--emit=source", "--actions",
                  actions})
        .out;
  };
  EXPECT_THAT(source("unroll(r0)"), HasSubstr("#pragma unroll 1"));
  EXPECT_THAT(source(""), AllOf(HasSubstr("!= 20;"), ::testing::Not(HasSubstr("#pragma"))));
}

TEST_F(GpuCommands, FlagsThatDoNotGoTogetherAreRefused) {
  expect_bad_input({"run", "m.tenet", "--simulate"}, "--simulate needs --backend cuda or ptx");
  expect_bad_input({"fuzz", "--arch=sm_90"}, "--arch needs --backend cuda or ptx");
  expect_bad_input({"run", "m.tenet", "--backend=ptx", "--arch=sm_12"}, "there are sm_75, sm_80");
  expect_bad_input({"run", "m.tenet", "--backend=ptx", "--simulate", "--cpu=avx2"}, "compiles for no CPU");
  expect_bad_input({"run", "m.tenet", "--backend=ptx", "--simulate", "--beam=2"}, "simulator");
}

TEST_F(GpuCommands, AReproducerKeepsItsSimulatedDevice) {
  write("case.tenet", "#: backend ptx\n#: simulated-device 2\ninput x: i32[5]\noutput y = -x\n");
  EXPECT_THAT(tenet({"fuzz", "--replay", "case.tenet"}).out, HasSubstr("(simulated): it passes"));
  EXPECT_EQ(tenet({"fuzz", "--replay", "case.tenet", "--backend=llvm"}).out, "case.tenet: it passes\n");
}

}  // namespace
}  // namespace tenet
