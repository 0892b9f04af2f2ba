// Dims, states, assignment and tensor functions: their text, their binding and their meaning.

#include <gmock/gmock.h>

#include "ir/analysis/spec.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"
#include "ir/eval/evaluator.h"
#include "ir/program/specialize.h"
#include "tests/ir/samples.h"

namespace tenet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::parsed;
using ::testing::ThrowsMessage;

Array array_of(const std::string& expression) {
  Graph graph;
  return evaluate(parsed(graph, "output y = " + expression), {})[0];
}

/// The results as `name = value`. The program must also be valid and print as text that means the same.
Names results_of(const std::string& text, const Inputs& inputs = {}, Stage stage = Stage::Tensor) {
  Graph graph;
  const UOp sink = parsed(graph, text);
  check_stage(sink, stage);
  EXPECT_EQ(parsed(graph, print_program(sink)), sink) << print_program(sink);
  Names shown;
  for (const Array& result : evaluate(sink, inputs)) {
    shown.push_back(sink.arg_as<Names>()[shown.size()] + " = " +
                    print_expression(graph.make(Op::Data, {}, result)));
  }
  return shown;
}

TEST(Size, TheLeastIntegerPrints) { EXPECT_EQ(format_as(Size(INT64_MIN)), "-9223372036854775808"); }

TEST(Size, AProductOfSizesIsNeverNegativeAndItsBoundsHold) {
  const Size n({"n", 4, 9});
  const Size m({"m", 1, 3});
  const Sizes factors = {1, n, n - 4, Size(9) - n, n * 2 - 7, m, n - m - 1, Size(3) - m};
  for (const Size& a : factors) {
    for (const Size& b : factors) {
      for (const Size& c : factors) {
        const Size product = a * b * c;
        EXPECT_GE(product.least(), 0) << format_as(product);
        const Size difference = product - n * m * 5;
        const int64_t least = difference.least();
        const int64_t greatest = difference.greatest();
        for (int64_t point = 0; point < 18; ++point) {
          const int64_t value = difference.at({{"n", 4 + point % 6}, {"m", 1 + point / 6}});
          EXPECT_TRUE(least <= value && value <= greatest) << format_as(difference);
        }
      }
    }
  }
  EXPECT_EQ((n * (n - 4)).greatest(), 45);
}

TEST(Size, AComparisonIsKnownOnlyWhereItHoldsAtEveryValue) {
  const Size n(SizeVar{"n", 1, 8});
  EXPECT_EQ(compare_at_most(n, n * 2), true);
  EXPECT_EQ(compare_at_most(n + 1, n), false);
  EXPECT_EQ(compare_at_most(n, 7), std::nullopt);
  EXPECT_EQ(compare_at_most(n, INT64_MAX), true);
  EXPECT_EQ(compare_at_most(n, INT64_MIN), false);
  EXPECT_EQ(compare_equal(n + n, n * 2), true);
  EXPECT_EQ(compare_equal(Size(SizeVar{"three", 3, 3}), 3), true);
  EXPECT_EQ(compare_equal(n, 0), false);
  EXPECT_EQ(compare_equal(n, 8), std::nullopt);
}

TEST(Size, AShrinkThatBoundsCannotShowToFitIsTriedAtEachValue) {
  Graph graph;
  const Size n(SizeVar{"n", 0, 9});
  const Size capped = smaller(n, 2);
  const UOp x = iota(graph, DType::I32, capped * n);
  EXPECT_EQ(moved(Op::Shrink, x, {{0}, {capped * capped}}).sizes(), Sizes{capped * capped});
  EXPECT_THROW(moved(Op::Shrink, x, {{0}, {n * n}}), InputError);
}

TEST(Dims, AProgramMeansItsSpecialisation) {
  const std::string text = R"(
dim n: 0..1000000000000
dim "the start": 0..2
input x: i32[n, 2]
flat = reshape(x + [10, 20], [2 * n])
output padded = pad(flat, ["the start"], [2 - "the start"])
output n = iota(i64, n + 1) * n
output rows = sum(flip(x, [true, false]), [1])
)";
  EXPECT_THAT(
      results_of(text, {{"x", array_of("i32([[1, 2], [3, 4]])")}, {"the start", size_entry(1)}}),
      ElementsAre("padded = i32([0, 11, 22, 13, 24, 0])", "n = i64([0, 2, 4])", "rows = i32([7, 3])"));
  EXPECT_THAT(results_of(text, {{"x", Array(DType::I32, {0, 2})}, {"the start", size_entry(2)}}),
              ElementsAre("padded = i32([0, 0])", "n = i64([0])", "rows = data(i32[0], \"\")"));
}

TEST(Dims, AreBoundFromShapesAndNames) {
  Graph graph;
  const UOp sink = parsed(graph, R"(
dim m: 0..4
dim n: 1..8
dim p: 0..3
input both: f32[m * n, 2]
input odd: f32[2 * n + 1]
input x: f32[n]
output y = sum(both) + sum(odd) + sum(x) + f32(p)
)");
  const auto inputs = [](int64_t both, int64_t odd, int64_t x, int64_t p) {
    return Inputs{{"both", Array(DType::F32, {both, 2})},
                  {"odd", Array(DType::F32, {odd})},
                  {"x", Array(DType::F32, {x})},
                  {"p", size_entry(p)}};
  };
  SizeBinder binder(sink);
  EXPECT_EQ(to_string(binder.bind(inputs(6, 7, 3, 1))), "[2, 3, 1]");
  EXPECT_EQ(to_string(binder.bind(inputs(0, 17, 8, 3))), "[0, 8, 3]");

  const auto changed = [&](const std::string& name, const std::optional<Array>& value) {
    Inputs all = inputs(6, 7, 3, 1);
    all.erase(name);
    if (value) all[name] = *value;
    return all;
  };
  const std::pair<Inputs, const char*> faults[] = {
      {inputs(9, 19, 9, 1), "the size `n` is 9 by axis 0 of the input `odd`, but it must be from 1 to 8"},
      {inputs(6, 7, 3, -1), "the size `p` is -1 as given, but it must be from 0 to 3"},
      {inputs(6, 7, 4, 1), "axis 0 of the input `x` is 4, but it must be n, and `n` is 3 by axis 0 of"},
      {inputs(7, 7, 3, 1), "is 7, but it must be m * n, and no value of `m` gives that"},
      {changed("n", size_entry(2)), "and `n` is 2 as given"},
      {changed("p", std::nullopt), "the size `p`, from 0 to 3, has no value"},
      {changed("p", Array(DType::I32, {})), "must be given as i64[], not i32[]"},
      {changed("x", std::nullopt), "the input `x`, of type f32[n], is missing"},
      {changed("both", Array(DType::F32, {6, 3})), "must be f32[m * n, 2], not f32[6, 3]"},
  };
  for (const auto& fault : faults)
    EXPECT_THAT([&] { binder.bind(fault.first); }, ThrowsMessage<InputError>(HasSubstr(fault.second)));
}

TEST(Dims, CanBeFixedOneAtATime) {
  Graph graph;
  const UOp sink =
      parsed(graph, "dim m: 1..4\ndim n: 1..8\ninput x: f32[m, n]\noutput y = reshape(x, [m * n])");
  EXPECT_EQ(format_as(type_of(specialize(graph, sink, {{"m", 3}})[0])), "f32[3 * n]");
  EXPECT_THROW(specialize(graph, sink, {{"m", 5}}), InputError);
}

TEST(State, ItsFinalValueIsAnOutput) {
  const std::string text = R"(
state a: i32[2, 3]
state total: i32
state idle: u8[1]
output a
output before = sum(a)
assign shrink(flip(a, [false, true]), [0, 0], [2, 1]) = 7
assign shrink(reshape(permute(a, [1, 0]), [6]), [1], [2]) = [8, 9]
total = total + sum(a)
)";
  EXPECT_THAT(results_of(text), ElementsAre("a = i32([[0, 9, 7], [8, 0, 7]])", "before = data(i32[], 0)",
                                            "total = data(i32[], 31)", "idle = u8([0])"));
  EXPECT_EQ(results_of(text, {{"total", array_of("i32(4)")}})[2], "total = data(i32[], 35)");
}

TEST(State, TwoCanSwap) {
  EXPECT_THAT(results_of("state a: i8[1]\nstate b: i8[1]\nold = a\nassign a = b\nb = old",
                         {{"a", array_of("i8([5])")}}),
              ElementsAre("a = i8([0])", "b = i8([5])"));
}

TEST(Put, CountsInRowMajorOrderAndTheLastWins) {
  EXPECT_THAT(results_of("output y = put(i32([[1, 2], [3, 4]]), [2, -1, 4, 1, 2], [5, 6, 7, 8, 9])"),
              ElementsAre("y = i32([[1, 8], [9, 4]])"));
}

const std::string kFunctions = R"(tenet 1

dim n: 1..8

input x: f32[n]

fn mean(arg0: f32[n]) -> f32[]:
  return sum(arg0, [0]) / f32(n)

fn centred(arg0: f32[n], arg1: bool[]) -> (f32[n], f32[]):
  t0 = mean(arg0)
  return arg0 - t0, t0

t0, t1 = centred(x, true)
output y = t0
output z = mean(t0 * t0) + t1
)";

TEST(TensorFunctions, StayCallsAndKeepTheirNames) {
  const Inputs inputs = {{"x", array_of("f32([1, 5])")}};
  EXPECT_THAT(results_of(kFunctions, inputs), ElementsAre("y = f32([-2.0, 2.0])", "z = data(f32[], 7.0)"));
  Graph graph;
  const UOp sink = parsed(graph, kFunctions);
  EXPECT_EQ(print_program(sink), kFunctions);
  EXPECT_EQ(evaluate(sink, inputs, {.in_f64 = true})[0], array_of("f64([-2, 2])"));
}

TEST(TensorFunctions, MayAssignAndCallElementwiseFunctions) {
  EXPECT_THAT(results_of(R"(
fn both(a: i32) -> (i32, i32):
  return a + 1, a * 2
fn first_cleared(v: i32[2]) -> (sum: i32[2], "b c": i32[2]):
  assign shrink(v, [0], [1]) = 0
  return both(v)
v = i32([3, 4])
a, b = first_cleared(v)
output y = a * 100 + b * 10 + v
)"),
              ElementsAre("y = i32([103, 584])"));
}

TEST(TensorFunctions, CannotStandForAnImmenseGraph) {
  for (const auto& [body, message] :
       {std::pair{"g{0}(g{0}(x))", "expands to more than"}, {"g{0}(x)", "nest more than"}}) {
    std::string text = "fn g0(x: f32[1]) -> f32[1]:\n  return -x\n";
    for (int i = 0; i < 70; ++i)
      text += fmt::format("fn g{}(x: f32[1]) -> f32[1]:\n  return {}\n", i + 1,
                          fmt::format(fmt::runtime(body), i));
    Graph graph;
    EXPECT_THAT([&] { parsed(graph, text); }, ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

TEST(Text, TheWordsOfTheseStatementsAreStillNames) {
  EXPECT_THAT(results_of("fn put(state: i32) -> i32:\n  assign = state + 1\n  return assign\n"
                         "dim = i32([1])\nstate = put(dim)\nassign = state * 2\noutput assign"),
              ElementsAre("assign = i32([4])"));
}

TEST(Text, MistakesInTheseStatementsAreLocated) {
  const std::pair<const char*, const char*> cases[] = {
      {"dim m: 3..2", ":3:1: error: the size `m` cannot run from 3 to 2"},
      {"dim m: -1..2", ":3:8: error: expected a number of 0 or more"},
      {"dim m: 1..2 = 3", "the size `m` is 3, but it must be from 1 to 2"},
      {"dim x: 1..2", ":3:5: error: `x` is already defined"},
      {"n = 1 + n", "`n` is a dim, so it cannot be bound again"},
      {"input y: f32[k]", ":3:14: error: `k` is not a dim"},
      {"input y: f32[n / 2]", "a size is made of"},
      {"input y: f32[8 // (n - 1)]", "cannot be divided by n - 1"},
      {"input y: f32[n - 2]", "may have a negative size"},
      {"input y: i64 = n", "a default value cannot use a dim"},
      {"y = data(f32[n], [1])", "a constant needs fixed sizes"},
      {"y = x + [1, 2, 3, 4]", "the shapes [n] and [4] do not broadcast"},
      {"y = shrink(x, [0], [2])", "at every value of its sizes"},
      {"state s: f32[n]", "the state `s` needs fixed sizes"},
      {"state s: f32[2]\ns = x", ":3:7: error: the state `s` is f32[2], but its final value is f32[n]"},
      {"assign expand(x, [2, n]) = 0", ":3:8: error: expected a name, or a `reshape`"},
      {"assign x = n", ":3:12: error: expected f32, found i64"},
      {"fn f(a: f32[2]) -> f32[2]:\n  return a + x", "`x` is not defined"},
      {"fn f(a: f32[2]) -> f32[2]:\n  return sum(a)", ":4:10: error: expected f32[2], found f32[]"},
      {"fn f(a: f32[2]) -> f32[2]:\n  return a\ny = f(x)", ":5:7: error: `f` takes f32[2] here, not f32[n]"},
      {"fn f(a: f32[n]) -> f32[n]:\n  return a\ny, z = f(x)", "`f` gives 1 result(s), not 2"},
      {"fn f(a: f32[n]) -> f32[n]:\n  return a\nfn f(a: f32) -> f32:\n  return a", "`f` is already defined"},
  };
  for (const auto& mistake : cases) {
    Graph graph;
    EXPECT_THAT([&] { parsed(graph, std::string("dim n: 1..4\ninput x: f32[n]\n") + mistake.first); },
                ThrowsMessage<InputError>(HasSubstr(mistake.second)));
  }
}

/// `y = x + s[:n]`, and then `s += sum(x)` in place.
const std::string kStatefulGraph = R"(stage kernel_graph
dim n: 0..3
input x: f32[n]
state s: f32[3]
i = range(0, 3)
k = range(1, 3)
xs = buffer(argument, 1, f32[n])
add = sink(end(store(element(buffer(argument, 0, f32[n]), i), load(xs[i]) + load(element(buffer(argument, 2, f32[3]), i)), i < n), i))
own = buffer(argument, 0, f32[3])
bump = sink(end(store(own[i], load(own[i]) + fold(sum, f32(0), where(k < n, load(xs[k]), 0), k)), i))
buf = buffer(global, 0, f32[n])
reader = call(add, buf, x, s)
output y = after(buf, reader)
free = after(s, reader)
s = after(free, call(bump, free, x))
)";

TEST(Evaluator, RunsKernelGraphsWithStateAndSymbolicBuffers) {
  const Inputs inputs = {{"x", array_of("f32([1, 2])")}, {"s", array_of("f32([10, 20, 30])")}};
  const auto run = [&](const std::string& text) { return results_of(text, inputs, Stage::KernelGraph); };
  EXPECT_THAT(run(kStatefulGraph), ElementsAre("y = f32([11.0, 22.0])", "s = f32([13.0, 23.0, 33.0])"));
  EXPECT_EQ(run(testing::edited(kStatefulGraph, "k < n", "k <= n"))[1], "s = f32([nan, nan, nan])");
  EXPECT_THAT([&] { run(testing::edited(kStatefulGraph, "i < n", "i + 1 < n")); },
              ThrowsMessage<InternalError>(HasSubstr("no kernel wrote element 1 of `y`")));
  Graph graph;
  EXPECT_EQ(evaluate(parsed(graph, kStatefulGraph), inputs, {.in_f64 = true})[0], array_of("f64([11, 22])"));
}

TEST(Text, NestsOverInputsAndDataRoundTrip) {
  Graph graph;
  const UOp nests = parsed(graph, R"(stage kernel
dim n: 1..2
state s: f32[2]
i = range(0, 2)
b = buffer(global, 0, f32[n])
sink(end(store(b[i], where(load(element([true, false], i)), load(s[i]), load(element(f32([1, 2]), i))), i < n), i))
)");
  EXPECT_EQ(parsed(graph, print_program(nests)), nests) << print_program(nests);
}

}  // namespace
}  // namespace tenet
