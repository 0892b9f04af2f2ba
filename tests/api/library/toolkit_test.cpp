#include <future>

#include "helpers.h"

namespace tenet {
namespace {

const char* const kProgram = "input x: i32[3]\ninput y: i32[3] = [1, 1, 1]\noutput z = x + y - y\n";

TEST(Rules, AreProvedOrRefuted) {
  const std::vector<Proof> proofs =
      Rules::parse("table mine for u8\nback: x + y - y => x\nmove: x + c1 < c2 => x < c2 - c1\n").prove();
  ASSERT_EQ(proofs.size(), 2);
  EXPECT_EQ(proofs[0].verdict, Verdict::Proved);
  EXPECT_EQ(proofs[1].verdict, Verdict::Refuted);
  EXPECT_EQ(proofs[1].counterexample.at("c1"), "1");
  EXPECT_THAT(proofs[1].text, HasSubstr("refuted: mine.move at u8"));
  EXPECT_THAT([] { Rules::parse("table t for u8\nr: x => y\n", "t.rules"); }, is_refused("t.rules:2:9"));
}

TEST(Rules, AreAppliedOnlyIfTheyAreProved) {
  const Program program = Program::parse(kProgram);
  EXPECT_THAT(program.rewritten(Rules::parse("table t for ints\nr: x + y - y => x\n")).text(),
              HasSubstr("output z = x\n"));
  EXPECT_THAT([&] { program.rewritten(Rules::parse("table t for i32\nr: x + y - y => y\n")); },
              is_refused("refuted: t.r"));
}

TEST(Program, RunsAsItEvaluates) {
  const Program program = Program::parse(kProgram);
  const NamedTensors inputs{{"x", tensor({4, 5, 6})}};
  EXPECT_THAT(values(program.evaluate(inputs).at("z")), ElementsAre(4, 5, 6));
  EXPECT_THAT(values(Program::parse(program.text()).run(inputs).at("z")), ElementsAre(4, 5, 6));
  EXPECT_THAT([&] { program.run({{"xx", 1}}); }, is_refused("no input `xx`"));
  EXPECT_THAT([&] { program.run({}); }, is_refused("`x`"));
  EXPECT_THAT(program.emit("source", {.backend = "c"}), HasSubstr("int32_t"));
  EXPECT_THAT(program.to_onnx(), HasSubstr("Sub"));
}

TEST(Program, IsBuiltByTracingAndDifferentiated) {
  const Size n = Size::variable("n", 1, 5);
  const Program program = Program::trace([](const Tensors& x) { return Tensors{sum(x[0] * x[0])}; },
                                         {{"x", DType::F64, {n}}}, {"loss"});
  EXPECT_EQ(program.inputs().at(0).shape, Shape{n});
  const Program gradient = Program::parse(program.with_gradients().text());
  EXPECT_EQ(gradient.outputs().at(1).name, "x.grad");
  EXPECT_THAT(values(gradient.run({{"x", tensor({1.0, 3.0})}}).at("x.grad")), ElementsAre(2, 6));
}

TEST(Program, KeepsItsInputsInOrderAndItsChecks) {
  const Program traced =
      Program::trace([](const Tensors& x) { return Tensors{x[2][x[0]]}; },
                     {{"at", DType::I64, {}}, {"unused", DType::F32, {}}, {"x", DType::F32, {2}}}, {"y"});
  const Program program = Program::parse(traced.with_gradients("y", {"x"}).text());
  std::vector<std::string> names;
  for (const Port& port : program.inputs()) names.push_back(port.name);
  EXPECT_THAT(names, ElementsAre("at", "unused", "x"));
  EXPECT_THAT(values(program.evaluate({{"at", 1}, {"x", ones({2})}}).at("x.grad")), ElementsAre(0, 1));
  EXPECT_THAT([&] { program.evaluate({{"at", 2}, {"x", ones({2})}}); },
              is_refused("the index 2 is out of range"));
  EXPECT_THAT(traced.to_onnx(), HasSubstr("Gather"));

  const Program parsed = Program::parse(
      "input a: f32\ninput unused: f32 = 1\ninput b: f32\ncheck a < b, \"no\"\noutput y = b - a\n");
  EXPECT_THAT(parsed.text(), ::testing::ContainsRegex("input a.*input unused.*input b"));
  EXPECT_THAT([&] { parsed.evaluate({{"a", 2}, {"b", 1}}); }, is_refused("no"));
}

TEST(Program, RunsWithinATransform) {
  const Program program = Program::parse("input x: f64[]\ninput w: f64[] = 5\noutput y = x * x * w\n");
  const Function slope = grad([&](const Tensors& x) { return program.run({{"x", x[0]}}).at("y"); });
  EXPECT_THAT(values(slope({3.0})[0]), ElementsAre(30));
  EXPECT_THAT(values(compile(slope)({2.0})[0]), ElementsAre(20));
}

/// A back end that goes through the text, after a change to it.
Backend reading(const std::string& from, const std::string& to) {
  return [=](const Program& program) -> Runner {
    std::string text = program.text();
    if (text.find("scatter") != std::string::npos) return nullptr;
    for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
      text.replace(at, from.size(), to);
    return [own = Program::parse(text)](const NamedTensors& inputs) {
      const NamedTensors named = own.evaluate(inputs);
      Tensors outputs;
      for (const Port& port : own.outputs()) outputs.push_back(named.at(port.name));
      return outputs;
    };
  };
}

TEST(Backend, RunsTensorsOnceItIsRegistered) {
  register_backend("negating", reading(" + ", " - "));
  const Tensor x = tensor({5}) + tensor({3});
  eval({x}, {.backend = "negating"});
  EXPECT_THAT(values(x), ElementsAre(2));
  for (const char* name : {"negating", "llvm", "eval"})
    EXPECT_THAT([&] { register_backend(name, reading("x", "x")); }, is_refused(name));
}

TEST(SlowBackend, IsFuzzedAndItsFaultShrunk) {
  EXPECT_EQ(sum(exp(zeros({1 << 20}))).item<int>(), 1 << 20);  // this thread now has an OpenMP team
  register_backend("faithful", reading("x", "x"));
  const FuzzReport clean = fuzz({.subject = {.backend = "faithful"}, .cases = 60});
  EXPECT_EQ(clean.cases, 60);
  EXPECT_GT(clean.declined, 0);
  for (const Failure& failure : clean.failures) ADD_FAILURE() << failure.reproducer;

  register_backend("mistaken", reading("maximum(", "minimum("));
  const FuzzReport report = fuzz({.subject = {.backend = "mistaken"}, .cases = 200, .most_failures = 1});
  ASSERT_FALSE(report.failures.empty());
  EXPECT_THAT(report.failures[0].reproducer, HasSubstr("= maximum(x"));

  register_c_backend("unoptimised", {"cc", "-O0"});
  EXPECT_TRUE(fuzz({.subject = {.backend = "unoptimised"}, .cases = 5}).failures.empty());
}

TEST(FuzzReport, CountsTheElementsOfAnOnnxCompiler) {
  EXPECT_GT(fuzz_onnx(reading("x", "x"), {.cases = 10}).judged_elements, 0);
}

TEST(FuzzReport, SummarisesAndMerges) {
  FuzzReport report{.cases = 2, .declined = 1, .unjudged = 1, .op_counts = {{3, 1}, {9, 1}}};
  EXPECT_TRUE(report.has_judged_nothing());
  report.merge({.cases = 3,
                .failures = {{.number = 7, .ops = 2, .group = "a"},
                             {.number = 4, .ops = 5, .group = "a"},
                             {.number = 5, .group = "b"}},
                .with_reductions = 1,
                .op_counts = {{9, 1}, {20, 2}}});
  EXPECT_FALSE(report.has_judged_nothing());
  EXPECT_EQ(report.median_ops(), 9);
  EXPECT_DOUBLE_EQ(report.share_with_reductions(), 0.2);
  EXPECT_EQ(report.groups(), (std::vector<std::vector<size_t>>{{2, 0}, {1}}));
}

TEST(Backend, ThatLacksSomethingHasNoFault) {
  register_backend("lacking", [](const Program& /*program*/) -> Runner { throw MissingError("no GPU"); });
  EXPECT_THROW(fuzz({.subject = {.backend = "lacking"}, .cases = 1}), MissingError);
}

TEST(SlowBackend, IsFuzzedFromAnyThread) {
  register_backend("confused", reading("maximum(", "minimum("));
  const FuzzOptions options{.subject = {.backend = "confused"}, .cases = 200, .most_failures = 1};
  const FuzzReport report = std::async(std::launch::async, [&] { return fuzz(options); }).get();
  ASSERT_FALSE(report.failures.empty());
  EXPECT_THAT(report.failures[0].reproducer, HasSubstr("= maximum(x"));
}

}  // namespace
}  // namespace tenet
