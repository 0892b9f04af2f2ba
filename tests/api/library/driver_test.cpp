#include "helpers.h"

namespace tenet {
namespace {

const char* const kCarry = "input x: i32[2]\ninput y: i32[2] = [1, 2]\noutput z = (x & y) + (x | y)\n";

TEST(BoundModel, IsValidatedRunAndChecked) {
  const Options options{.rules = Rules::parse("table t for i32\nr: (x & y) + (x | y) => x + y\n")};
  const BoundModel model = BoundModel::load(Program::parse(kCarry), {.only_input = tensor({5, 6})}, options);
  EXPECT_THAT(model.emit("linear"), ::testing::Not(HasSubstr("&")));
  const RunReport report = run(model, {.validate = true, .check = true});
  EXPECT_TRUE(report.holds());
  EXPECT_GT(report.validation.value().total.proved, 0);
  EXPECT_TRUE(report.outputs.at(0).check.value().has_evaluators_bits);
  EXPECT_THAT(values(report.outputs.at(0).value), ElementsAre(6, 8));
}

TEST(BoundModel, OutlivesARunOfItsCopy) {
  const BoundModel model = BoundModel::load(Program::parse(kCarry), {.random_seed = 1});
  const Tensor first = run(model).outputs.at(0).value;
  EXPECT_EQ(bench(model, {.runs = 2}).runs.size(), 2);
  EXPECT_EQ(values(run(model).outputs.at(0).value), values(first));
}

TEST(Options, WithAFalseRuleAreRefusedWithItsVerdict) {
  const Options options{.rules = Rules::parse("table t for u8\nr: x + 1 > x => true\n")};
  EXPECT_THAT([&] { eval({tensor({1}) + 1}, options); },
              ::testing::Throws<UnprovedError>(::testing::Property(&UnprovedError::worst, Verdict::Refuted)));
  EXPECT_THAT([] { check_options({.disabled_rules = {"nothing"}}); }, is_refused("no rule matches"));
}

TEST(Equiv, ProvesOrGivesAnInput) {
  const Program program = Program::parse("input x: u8\noutput y = x + x\n");
  EXPECT_EQ(equiv(program, Program::parse("input x: u8\noutput y = x * 2\n")).verdict, Verdict::Proved);
  const Program square = Program::parse("input x: u8\noutput y = x * x\n");
  const NamedTensors inputs = equiv(program, square).difference.value().inputs;
  EXPECT_NE(values(program.evaluate(inputs).at("y")), values(square.evaluate(inputs).at("y")));
}

}  // namespace
}  // namespace tenet
