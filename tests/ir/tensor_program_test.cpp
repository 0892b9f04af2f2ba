// Declarations and checks in the text form, and runs of operators of any length.

#include "ir/program/tensor_program.h"

#include <gmock/gmock.h>

#include "ir/eval/evaluator.h"
#include "ir/program/specialize.h"

namespace tenet {
namespace {

class WholeProgram : public ::testing::Test {
 protected:
  TensorProgram read(std::string text) { return parse_tensor_program(graph, {"p", std::move(text)}); }

  /// The message of the first check that fails, or "".
  static std::string failure_of(const TensorProgram& program, const Inputs& inputs) {
    const std::vector<Array> results = evaluate(with_findings(program.sink, program.checks), inputs);
    try {
      for (size_t i = 0; i < program.checks.size(); ++i)
        enforce(program.checks[i], results[program.sink.sources().size() + i]);
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  }

  void expect_refused(const std::string& text, const std::string& complaint) {
    EXPECT_THAT([&] { read(text); }, ::testing::ThrowsMessage<InputError>(::testing::HasSubstr(complaint)));
  }

  Graph graph;
};

TEST_F(WholeProgram, PrintsWhatItRead) {
  const std::string text = R"(tenet 1

dim z: 1..4 = 2
dim unused_dim: 0..1
dim a: 2..3

input second: i64[z]
input unused: f32[a] = f32([1.0, 2.0])
state total: i64[] = data(i64[], 5)
input first: i64[]

check first != 0, "it is \"zero\""
check second < 9, "the value ", second, " is too great"
check total < 7, "", total
output y = first - second
output total
)";
  EXPECT_EQ(print_program(read(text)), text);
  Graph other;
  EXPECT_EQ(print_program(copy_into(other, read(text))), text);
  EXPECT_THAT(
      print_program(specialize(read(text), {{"z", 3}, {"a", 3}})),
      ::testing::HasSubstr("1\n\ndim unused_dim: 0..1\n\ninput second: i64[3]\ninput unused: f32[3]\nstate"));
}

TEST_F(WholeProgram, ACheckShowsTheGreatestValueThatFails) {
  const TensorProgram program = read(R"(input i: i64
places = i + [0, 1, 2]
check 0 <= places, "negative"
check places < 3, "the place ", i8(places), " is out of range"
output i)");
  EXPECT_EQ(failure_of(program, {{"i", size_entry(0)}}), "");
  EXPECT_EQ(failure_of(program, {{"i", size_entry(-1)}}), "negative");
  EXPECT_EQ(failure_of(program, {{"i", size_entry(2)}}), "the place 4 is out of range");
  EXPECT_NE(
      failure_of(read("input i: i64\ncheck i > 0, \"it is \", i\noutput i"), {{"i", size_entry(INT64_MIN)}}),
      "");
}

TEST_F(WholeProgram, AFailedCheckAdvancesNoState) {
  const TensorProgram program =
      read("state check_0: i64\ninput i: i64\ncheck i > 0, \"no\"\ncheck_0 = check_0 + i");
  const UOp whole = with_findings(program.sink, program.checks);
  for (const auto& [step, next] : {std::pair{2, 12}, {-2, 10}})
    EXPECT_EQ(evaluate(whole, {{"check_0", size_entry(10)}, {"i", size_entry(step)}})[0], size_entry(next));
}

TEST_F(WholeProgram, CheckIsStillAName) {
  const TensorProgram program = read(R"(fn check(x: i64) -> (i64, i64):
  return x + 1, x
input check: i64
check, other = check(check)
check = check * 2
output check)");
  EXPECT_TRUE(program.checks.empty());
  EXPECT_EQ(evaluate(program.sink, {{"check", size_entry(2)}})[0], size_entry(6));
}

TEST_F(WholeProgram, ABadCheckIsRefusedAndNoneIsDropped) {
  expect_refused("input x: f32\ncheck x, \"m\"\noutput x", "p:2:7: error: a check needs bools, not f32");
  expect_refused("input x: f32\ncheck x > 0, \"m\", x\noutput x", "only integers");
  expect_refused("input x: f32\ncheck x > 0, x\noutput x", "a message in quotes");
}

TEST_F(WholeProgram, ALongRunOfOperatorsMeansWhatItsStepsDo) {
  const std::vector<std::vector<std::string>> runs = {{"1", " + 2", " - i", " + v * 2"},
                                                      {"i", " * v", " // 3", " % 7"},
                                                      {"b", " and v > 0"},
                                                      {"i", " << 1", " >> v"}};
  const std::string inputs = "input i: i32\ninput v: i32[2]\ninput b: bool\n";
  for (const std::vector<std::string>& run : runs) {
    std::string flat = "y = " + run[0];
    std::string stepwise = run[0] == "1" ? "y = i32(1)" : flat;
    for (size_t i = 0; i < 3000; ++i) {
      flat += run[1 + i % (run.size() - 1)];
      stepwise += "\ny = y" + run[1 + i % (run.size() - 1)];
    }
    EXPECT_EQ(read(inputs + flat + "\noutput y").sink, read(inputs + stepwise + "\noutput y").sink) << run[1];
  }
}

TEST_F(WholeProgram, ALongRunMayStandAnywhere) {
  std::string tail;
  std::string ascending = "x";
  for (int i = 0; i < 1000; ++i) {
    tail += " + x";
    ascending += " <= x";
  }
  const TensorProgram program = read(fmt::format(
      "fn f(x: i64) -> i64:\n  return x{0}\nfn g(x: i64[]) -> i64[]:\n  return x{0}\ndim x: 0..2\n"
      "output y = f(x) + g(x) + sum(expand(i64({1}), [x{0}]))",
      tail, ascending));
  EXPECT_EQ(evaluate(program.sink, {{"x", size_entry(2)}})[0], size_entry(3 * 2002));
  expect_refused("input x: f32\ninput i: i32\noutput y = x + i" + tail, "p:3:14: error");
}

}  // namespace
}  // namespace tenet
