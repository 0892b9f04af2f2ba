// `--grad`, and programs on several devices.

#include "tests/api/cli/harness.h"

namespace tenet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class GradientCommands : public CommandTest {
 protected:
  GradientCommands() {
    write("loss.tenet",
          "input x: f32[6, 4]\ninput w: f32[4]\ninput n: i32[]\n"
          "output count = n\noutput loss = sum(tanh(sum(x * w, [1])))\n");
  }
};

TEST_F(GradientCommands, PrintAProgramThatIsDifferentiatedAgainAndValidated) {
  const Outcome once = tenet({"compile", "loss.tenet", "--grad", "--wrt", "w"});
  EXPECT_THAT(once.out, AllOf(HasSubstr("output \"w.grad\""), Not(HasSubstr("x.grad"))));
  write("once.tenet", once.out);
  const Outcome twice =
      tenet({"run", "once.tenet", "--grad", "--of", "w.grad", "--random-inputs", "--check", "--validate"});
  EXPECT_EQ(twice.status, 0) << twice.out << twice.err;
  EXPECT_THAT(twice.out, AllOf(HasSubstr("x.grad"), HasSubstr("w.grad.grad")));
}

TEST_F(GradientCommands, VjpTakesCotangents) {
  EXPECT_THAT(tenet({"compile", "loss.tenet", "--vjp"}).out, HasSubstr("input \"loss.cotangent\": f32[]"));
}

TEST_F(GradientCommands, RefuseWhatHasNoGradient) {
  expect_bad_input({"compile", "loss.tenet", "--grad", "--wrt", "n"}, "only floats have gradients");
  expect_bad_input({"compile", "loss.tenet", "--grad", "--of", "los"}, "did you mean `loss`?");
  expect_bad_input({"compile", "loss.tenet", "--wrt", "w", "--emit", "tensor"}, "--wrt needs --grad");
  write("bits.tenet", "input x: f32[2]\noutput y = bitcast(f32, bitcast(u32, x) >> 1)\n");
  expect_bad_input({"compile", "bits.tenet", "--grad"}, "bits.tenet: `bitcast` has no derivative");
}

TEST_F(GradientCommands, ProveADerivativeButDoNotRewriteWithIt) {
  write("mine.rules", "table mine for f32\nsquare_root: vjp(sqrt(x), x, g) => g / (2 * sqrt(x))\n");
  EXPECT_THAT(tenet({"prove", "mine.rules"}).out, HasSubstr("proved: mine.square_root over the reals"));
  expect_bad_input({"compile", "loss.tenet", "--grad", "--rules", "mine.rules"}, "is a directed rule");
}

class DeviceCommands : public CommandTest {
 protected:
  DeviceCommands() {
    write("sharded.tenet",
          "input x: f32[7, 4]\ninput w: f32[4]\noutput y = sum(tanh(shard(x, [0, 1, 2], 0) * w), [0])\n");
  }
};

TEST_F(DeviceCommands, RunCheckAndValidateEachStep) {
  for (const char* allreduce : {"direct", "ring"}) {
    const Outcome outcome = tenet({"run", "sharded.tenet", "--grad", "--random-inputs", "--check",
                                   "--validate", "--allreduce", allreduce});
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  }
}

TEST_F(DeviceCommands, EmitThePartsAndThenEachStep) {
  write("placed.tenet", tenet({"compile", "sharded.tenet", "--emit", "place-on-devices"}).out);
  EXPECT_EQ(tenet({"run", "placed.tenet", "--random-inputs", "--check"}).status, 0);
  EXPECT_THAT(tenet({"compile", "sharded.tenet", "--emit", "kernel-graph"}).out,
              AllOf(HasSubstr("on device 2 is shrink(x, [5, 0], [2, 4])"), HasSubstr("# on device 1"),
                    HasSubstr("# copy ")));
}

TEST_F(DeviceCommands, SayWhichGpuIsMissing) {
  const Outcome outcome =
      tenet({"run", "sharded.tenet", "--random-inputs", "--backend", "ptx", "--simulate", "--device", "6"});
  EXPECT_EQ(outcome.status, 4);
  EXPECT_THAT(outcome.err, HasSubstr("there is no GPU 8"));
}

}  // namespace
}  // namespace tenet::testing
