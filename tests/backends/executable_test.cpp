// State, symbolic sizes and replay: what an Executable does between and around its kernels.

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "backends/driver/backend.h"
#include "backends/driver/engine.h"
#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/core/typing.h"
#include "ir/eval/evaluator.h"
#include "ir/program/specialize.h"
#include "tests/backends/allocations.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;
using testing::patterned;
using ::testing::ThrowsMessage;

Array vector_of(const Ints& values, DType type = DType::I32) {
  Array array(type, {std::ssize(values)});
  for (size_t i = 0; i < values.size(); ++i) array.set(i, Scalar::from_int(type, values[i]));
  return array;
}

UOp sum(UOp x, const Ints& axes) { return x.graph().make(Op::Reduce, {x}, ReduceArg{ReduceKind::Sum, axes}); }

class Programs {
 protected:
  UOp input(const std::string& name, const Sizes& sizes, DType dtype = DType::I32) {
    const TensorType type = TensorType::of_sizes(dtype, sizes);
    return graph.make(Op::Param, {}, ParamArg{name, dtype, type.shape, type.sizes});
  }
  UOp state(const std::string& name, const Shape& shape) {
    return graph.make(Op::Param, {}, ParamArg{name, DType::I32, shape, {}, true});
  }
  UOp sink(const UOps& results, const Names& names) { return graph.make(Op::Sink, results, names); }

  Graph graph;
  const Size rows{SizeVar{"rows", 0, 40}};
  const Size columns{SizeVar{"columns", 1, 70}};
};

class EachBackend : public ::testing::TestWithParam<std::string>, protected Programs {
 protected:
  std::unique_ptr<Executable> build(UOp root) {
    return compile(root, {.backend = GetParam(), .threads = 2, .check_stages = true});
  }
  /// Gives what the total was, then adds to it.
  std::unique_ptr<Executable> accumulator() {
    const UOp total = state("total", {3});
    return build(sink({-total, total + input("x", {3})}, {"was", "total"}));
  }

  const Inputs step = {{"x", vector_of({1, 2, 3})}};
};

INSTANTIATE_TEST_SUITE_P(Executable, EachBackend, ::testing::ValuesIn(Registry().available()),
                         [](const auto& info) { return info.param; });

TEST_P(EachBackend, AStateStartsAsZerosAndIsCarried) {
  const auto executable = accumulator();
  EXPECT_EQ(executable->run(step), (std::vector{vector_of({0, 0, 0}), vector_of({1, 2, 3})}));
  EXPECT_EQ(executable->run(step), (std::vector{vector_of({-1, -2, -3}), vector_of({2, 4, 6})}));
}

TEST_P(EachBackend, AnEntrySetsAStateAndIsNeitherWrittenNorKept) {
  const auto executable = accumulator();
  Array given = vector_of({10, 20, 30});
  EXPECT_EQ(executable->run({{"x", step.at("x")}, {"total", given}})[1], vector_of({11, 22, 33}));
  EXPECT_EQ(given, vector_of({10, 20, 30}));
  given.set(0, Scalar::from_int(DType::I32, 0));
  EXPECT_EQ(executable->run(step)[1], vector_of({12, 24, 36}));
}

TEST_P(EachBackend, AnUnchangedStateKeepsWhatItWasGiven) {
  const UOp kept = state("kept", {2});
  const auto executable = build(sink({kept, -kept}, {"kept", "y"}));
  Array given = vector_of({4, 5});
  executable->run({{"kept", given}});
  given.set(0, Scalar::from_int(DType::I32, 0));
  EXPECT_EQ(executable->run({}), (std::vector{vector_of({4, 5}), vector_of({-4, -5})}));
}

TEST_P(EachBackend, AFailedRunLeavesTheState) {
  const auto executable = accumulator();
  executable->run(step);
  EXPECT_THROW(executable->run({{"total", vector_of({9, 9, 9})}}), InputError);
  EXPECT_THROW(executable->run({{"total", vector_of({9, 9, 9})}, {"x", vector_of({1})}}), InputError);
  EXPECT_THROW(executable->run({{"total", vector_of({9})}, {"x", step.at("x")}}), InputError);
  EXPECT_EQ(executable->run(step)[1], vector_of({2, 4, 6}));
}

TEST_P(EachBackend, StatesAndResultsMayComeBackInEachOthersPlaces) {
  const UOp a = state("a", {2});
  const UOp b = state("b", {2});
  const UOp x = input("x", {2});
  const auto executable = build(sink({a + x, b - x, a * b}, {"a", "b", "y"}));
  const std::vector<Array> last =
      executable->run({{"a", vector_of({1, 2})}, {"b", vector_of({30, 40})}, {"x", vector_of({1, 1})}});
  EXPECT_EQ(executable->run({{"a", last[1]}, {"b", last[0]}, {"x", last[0]}}),
            (std::vector{vector_of({31, 42}), vector_of({0, 0}), vector_of({58, 117})}));
}

TEST_P(EachBackend, TwoStatesCanSwap) {
  const auto executable = build(sink({state("b", {2}), state("a", {2})}, {"a", "b"}));
  const std::vector start = {vector_of({1, 2}), vector_of({3, 4})};
  EXPECT_EQ(executable->run({{"a", start[0]}, {"b", start[1]}}), (std::vector{start[1], start[0]}));
  EXPECT_EQ(executable->run({}), start);
}

TEST_P(EachBackend, AStateThatReadsNoInputStillAdvances) {
  const UOp count = state("count", {});
  const auto executable = build(sink({count + 1, (count + 1) * 10}, {"count", "y"}));
  for (int run = 1; run <= 3; ++run) EXPECT_EQ(executable->run({})[1].at(0).as_int(), 10 * run);
}

TEST_P(EachBackend, ItOutlivesItsGraph) {
  auto own = std::make_unique<Graph>();
  const UOp root = testing::with_constant(testing::program(*own, testing::matmul_program(40, 30, 50)), "b");
  const Inputs inputs = testing::patterned_inputs(root);
  const std::vector<Array> expected = evaluate(root, inputs);
  const auto executable = build(root);
  own.reset();
  EXPECT_EQ(executable->run(inputs), expected);
  EXPECT_EQ(executable->run(inputs), expected);
}

TEST_P(EachBackend, SymbolicACacheGrowsByOnePositionARun) {
  const Size at(SizeVar{"at", 0, 3});
  const UOp place = moved(Op::Shrink, positions_in(graph, {4}), {{at}, {1}});
  const UOp cache = graph.make(Op::Put, {state("cache", {4}), place, input("x", {1})});
  const auto executable = build(sink({cache, moved(Op::Shrink, cache, {{0}, {at + 1}})}, {"cache", "y"}));
  Ints seen;
  for (int64_t position = 0; position < 4; ++position) {
    EXPECT_THROW(executable->run({{"x", vector_of({-1})}, {"at", size_entry(4)}}), InputError);
    seen.push_back(position + 5);
    EXPECT_EQ(executable->run({{"x", vector_of({seen.back()})}, {"at", size_entry(position)}})[1],
              vector_of(seen));
  }
}

TEST_P(EachBackend, SymbolicOneCompilationServesEverySize) {
  const UOp x = input("x", {rows, 3, columns});
  const UOp turned = permute(x, {2, 1, 0});
  const UOp root = sink({turned, turned, sum(x, {2}), sum(x * x, {0, 1}), x}, {"a", "b", "c", "d", "e"});
  const auto executable = build(root);
  for (const auto& [m, n] : {std::pair(40, 70), {1, 1}, {0, 5}, {17, 70}, {40, 33}, {2, 69}}) {
    const Inputs inputs = {{"x", patterned(DType::I32, {m, 3, n}, m + n)}};
    Graph fixed;
    EXPECT_EQ(executable->run(inputs),
              evaluate(specialize(fixed, root, {{"rows", m}, {"columns", n}}), inputs))
        << m << " by " << n;
  }
}

TEST_P(EachBackend, SymbolicAResultMayBeTheNextInput) {
  const auto executable = build(sink({permute(input("x", {rows, rows}), {1, 0})}, {"y"}));
  const Array x = patterned(DType::I32, {9, 9});
  EXPECT_EQ(executable->run({{"x", executable->run({{"x", x}})[0]}})[0], x);
}

TEST_P(EachBackend, SymbolicASizeIsNoConstant) {
  const UOp count = sum(iota(graph, DType::I32, rows), {0});
  const auto executable = build(sink({input("x", {5}) + broadcast_to(count, {5})}, {"y"}));
  for (const int64_t n : {4, 10}) {
    EXPECT_EQ(executable->run({{"x", Array(DType::I32, {5})}, {"rows", size_entry(n)}})[0].at(4).as_int(),
              n * (n - 1) / 2);
  }
}

TEST_P(EachBackend, SymbolicBadSizesAreNamed) {
  const auto executable = build(sink({input("a", {rows}) + input("b", {rows})}, {"y"}));
  const auto run = [&](int64_t a, int64_t b) {
    return [&, a, b] { executable->run({{"a", Array(DType::I32, {a})}, {"b", Array(DType::I32, {b})}}); };
  };
  EXPECT_THAT(run(41, 41),
              ThrowsMessage<InputError>(AllOf(HasSubstr("`rows` is 41"), HasSubstr("from 0 to 40"))));
  EXPECT_THAT(run(3, 4), ThrowsMessage<InputError>(AllOf(HasSubstr("`b` is 4"), HasSubstr("`rows` is 3"))));
}

class Replay : public ::testing::Test, protected Programs {
 protected:
  static int64_t allocations_in(Executable& executable, const Inputs& inputs) {
    return testing::allocations_of([&] { executable.run(inputs); }).count;
  }
};

TEST_F(Replay, TheCounterSeesAllocations) {
  const auto executable = compile(sink({-input("x", {1})}, {"y"}), {.backend = "eval"});
  EXPECT_GT(allocations_in(*executable, {{"x", vector_of({1})}}), 0);
}

TEST_F(Replay, AllocatesNothingAndMakesNoNode) {
  const UOp product =
      testing::with_constant(testing::program(graph, testing::matmul_program(128, 128, 128)), "b")[0];
  const UOp total = state("total", {128});
  const auto executable =
      compile(sink({product, total + cast(sum(product, {0}), DType::I32)}, {"y", "total"}), {.threads = 2});
  const size_t nodes = graph.size();
  const Inputs inputs = {{"a", patterned(DType::F32, {128, 128})}};
  const std::vector<Array> results = executable->run(inputs);
  EXPECT_EQ(allocations_in(*executable, inputs), 0);
  EXPECT_EQ(allocations_in(*executable, {{"a", results[0]}, {"total", results[1]}}), 0);
  EXPECT_EQ(graph.size(), nodes);
}

TEST_F(Replay, SymbolicRunsAllocateNothing) {
  const UOp x = input("x", {rows * 100, columns});
  const auto executable = compile(sink({permute(x, {1, 0}), sum(x, {1})}, {"a", "b"}), {.threads = 2});
  executable->run({{"x", Array(DType::I32, {100, 1})}});
  for (const auto& [m, n] : {std::pair(4000, 70), {0, 9}, {3100, 64}}) {
    executable->run({{"x", Array(DType::I32, {m, n})}});
    EXPECT_EQ(allocations_in(*executable, {{"x", Array(DType::I32, {m, n})}}), 0);
  }
}

int64_t resident_bytes() {
  int64_t mapped = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

TEST_F(Replay, SymbolicASmallRunTouchesLittleOfALargeBound) {
  const auto with_flip = [](UOp x) { return x - x.graph().make(Op::Flip, {x}, Ints{0, 1}); };
  const UOp x = input("x", {Size(SizeVar{"n", 1, 1 << 16}), 1024});
  const UOp root = sink({with_flip(with_flip(with_flip(x)))}, {"y"});
  compile(root);  // so that the compiler's own pages are not counted
  const int64_t before = resident_bytes();
  const auto executable = compile(root);
  EXPECT_EQ(executable->run({{"x", patterned(DType::I32, {8, 1024})}})[0].shape(), (Shape{8, 1024}));
  EXPECT_LT(resident_bytes() - before, 128 << 20) << "each buffer has 256 MiB";
}

}  // namespace
}  // namespace tenet
