// The definitions of the named ops, against plain loops that share nothing with them.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>

#include "ir/core/calls.h"
#include "ir/eval/compare.h"
#include "ir/eval/evaluator.h"
#include "ir/named/inlining.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class NamedOps : public ::testing::Test {
 protected:
  int64_t between(int64_t least, int64_t greatest) {
    return least + static_cast<int64_t>(random_() % (greatest - least + 1));
  }
  UOp tensor(const Shape& shape) {
    return graph.make(Op::Data, {}, testing::patterned(DType::I32, shape, random_()));
  }

  /// 0 outside the tensor.
  static Wide at(UOp data, const Ints& position) {
    int64_t offset = 0;
    for (size_t axis = 0; axis < position.size(); ++axis) {
      if (position[axis] < 0 || position[axis] >= data.shape()[axis]) return 0;
      offset = offset * data.shape()[axis] + position[axis];
    }
    return data.arg_as<Array>().at(offset).as_int();
  }

  static void expect_elements(UOp call, const Shape& shape, const std::function<Wide(const Ints&)>& element) {
    Array expected(DType::I32, shape);
    for (int64_t i = 0; i < expected.size(); ++i)
      expected.set(i, Scalar::from_int(DType::I32, element(coordinates_of(i, shape))));
    EXPECT_EQ(evaluate_tensor(call), expected) << print_expression(call);
    EXPECT_EQ(evaluate_tensor(with_calls_inlined(call)), expected) << print_expression(call);
  }

  auto reading(const std::string& text) {
    return [this, text] { testing::program(graph, text); };
  }

  Graph graph;

 private:
  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed): the test must repeat
};

TEST_F(NamedOps, MatmulTransposedAndConcatAtAnySizes) {
  for (int trial = 0; trial < 100; ++trial) {
    const int64_t batch = between(0, 2);
    const int64_t rows = between(0, 3);
    const int64_t inner = between(0, 3);
    const int64_t columns = between(0, 3);
    const UOp a = tensor({batch, rows, inner});
    const UOp b = tensor({batch, inner, columns});
    expect_elements(call_named("matmul", {a, b}), {batch, rows, columns}, [&](const Ints& i) {
      Wide total = 0;
      for (int64_t j = 0; j < inner; ++j) total += at(a, {i[0], i[1], j}) * at(b, {i[0], j, i[2]});
      return total;
    });
    expect_elements(call_named("transposed", {a}), {batch, inner, rows},
                    [&](const Ints& i) { return at(a, {i[0], i[2], i[1]}); });
    const UOp below = tensor({batch, columns, inner});
    expect_elements(call_named("concat", {a, below}, {{1}}), {batch, rows + columns, inner},
                    [&](const Ints& i) { return at(a, i) + at(below, {i[0], i[1] - rows, i[2]}); });
  }
}

TEST_F(NamedOps, ConvWithGroupsStridesPaddingAndDilation) {
  for (int trial = 0; trial < 200; ++trial) {
    const int64_t groups = between(1, 3);
    const int64_t channels = between(0, 2);
    const int64_t filters = between(trial % 10 == 0 ? 0 : 1, 2);
    const Ints window = {between(1, 3), between(1, 2)};
    const Ints stride = {between(1, 3), between(1, 2)};
    const Ints before = {between(0, 2), between(0, 2)};
    const Ints after = {between(0, 2), between(0, 2)};
    const Ints dilation = {between(1, 2), between(1, 3)};
    Shape input = {between(1, 2), channels * groups};
    Shape output = {input[0], filters * groups};
    for (size_t axis = 0; axis < 2; ++axis) {
      const int64_t shortest = (window[axis] - 1) * dilation[axis] + 1 - before[axis] - after[axis];
      input.push_back(std::max<int64_t>(shortest, 0) + between(0, 4));
      output.push_back((input.back() - shortest) / stride[axis] + 1);
    }
    const UOp x = tensor(input);
    const UOp w = tensor({filters * groups, channels, window[0], window[1]});
    const UOp call = call_named("conv", {x, w}, {stride, before, after, dilation, {groups}});
    expect_elements(call, output, [&](const Ints& i) {
      Wide total = 0;
      for (int64_t step = 0; step < channels * window[0] * window[1]; ++step) {
        const Ints j = coordinates_of(step, Shape{channels, window[0], window[1]});
        const auto place = [&](size_t axis) {
          return i[axis + 2] * stride[axis] + j[axis + 1] * dilation[axis] - before[axis];
        };
        total += at(w, {i[1], j[0], j[1], j[2]}) *
                 at(x, {i[0], i[1] / filters * channels + j[0], place(0), place(1)});
      }
      return total;
    });
  }
}

TEST_F(NamedOps, PartsOfASplitAndPartialReductions) {
  for (int trial = 0; trial < 40; ++trial) {
    const int64_t rows = between(1, 3);
    const int64_t length = between(1, 3);
    const int64_t runs = between(0, 3);
    const int64_t cut = between(0, length * runs);
    const UOp t = tensor({rows, length * runs, 2});
    expect_elements(call_named("head", {t}, {{1}, {cut}}), {rows, cut, 2},
                    [&](const Ints& i) { return at(t, i); });
    expect_elements(call_named("tail", {t}, {{1}, {cut}}), {rows, length * runs - cut, 2},
                    [&](const Ints& i) { return at(t, {i[0], i[1] + cut, i[2]}); });
    const auto terms = [&](const Ints& i) {
      std::vector<Wide> all(rows * length);
      for (int64_t step = 0; step < rows * length; ++step)
        all[step] = at(t, {step / length, i[1] * length + step % length, i[2]});
      return all;
    };
    const auto expect_reduction = [&](const char* name, const std::function<Wide(Wide, Wide)>& combine) {
      expect_elements(call_named(name, {t}, {{1}, {length}, {1, 0, 0}}), {1, runs, 2}, [&](const Ints& i) {
        const std::vector<Wide> all = terms(i);
        return std::accumulate(all.begin() + 1, all.end(), all[0], combine);
      });
    };
    expect_reduction("partial_sums", std::plus());
    expect_reduction("partial_products", [](Wide a, Wide b) { return static_cast<int32_t>(a * b); });
    expect_reduction("partial_maxima", [](Wide a, Wide b) { return std::max(a, b); });
    expect_reduction("partial_minima", [](Wide a, Wide b) { return std::min(a, b); });
  }
}

TEST_F(NamedOps, LayersAreTheirFormulas) {
  const std::string inputs =
      "x = f64([[1, 3], [2, 8]])\nv = f64([[1, 4]])\nrows = f64([[1, -1], [-1, 1]])\noutput y = ";
  const double weight = 1 / (1 + std::exp(-4));
  for (const auto& [call, expected] : std::initializer_list<std::pair<const char*, std::array<double, 4>>>{
           {"layer_norm(x, 0, [0, 1])", {-1, 1, -1, 1}},
           {"layer_norm(x, 0.75, [1, 0])", {-0.5, -2.5 / std::sqrt(7), 0.5, 2.5 / std::sqrt(7)}},
           {"rms_norm(x, 5.5, [1, 1])", {0.2, 0.6, 0.4, 1.6}},
           {"batch_norm(x, v, -v, v, v, 0)", {-1, -6, 0, 4}},
           {"attention(rows, rows, x)", {2 - weight, 8 - 5 * weight, 1 + weight, 3 + 5 * weight}},
           {"exp(log_softmax(log(x), 1))", {0.25, 0.75, 0.2, 0.8}},
           {"quantize(x, abs(rows) * 2, rows)", {1, 1, 0, 5}},
           {"dequantize(x, x, rows)", {0, 12, 6, 56}},
           {"prelu(rows, x)", {1, -3, -2, 1}},
           {"hard_sigmoid(x, 0.5, -0.75)", {0, 0.75, 0.25, 1}},
           {"elu(rows / 4, 2)", {0.25, 2 * std::expm1(-0.25), 2 * std::expm1(-0.25), 0.25}}}) {
    const Array actual = evaluate(testing::program(graph, inputs + call), {})[0];
    for (int64_t i = 0; i < 4; ++i) EXPECT_NEAR(actual.at(i).as_double(), expected[i], 1e-14) << call;
  }
}

TEST_F(NamedOps, ArePrintedAsTheyAreWritten) {
  const std::string call = "softmax(relu(conv(concat(x, x, 0), w, [2], [1], [0], [1], 2)), 1)";
  const UOp sink = testing::program(
      graph, "dim n: 1..4\ninput x: f16[n, 2, 6]\ninput w: f16[4, 1, 3]\noutput y = " + call);
  EXPECT_EQ(fmt::to_string(type_of(sink[0])), "f16[2 * n, 4, 3]");
  EXPECT_THAT(print_program(sink), HasSubstr(call));
  EXPECT_EQ(testing::program(graph, print_program(sink)), sink);
}

TEST_F(NamedOps, AFilesOwnFunctionHidesOne) {
  const UOp sink =
      testing::program(graph, "fn relu(x: i32[1]) -> i32[1]:\n  return x - 1\noutput y = relu(i32([-4]))");
  EXPECT_EQ(evaluate(sink, {})[0].at(0).as_int(), -5);
  EXPECT_EQ(evaluate(testing::program(graph, print_program(sink)), {})[0].at(0).as_int(), -5);
}

TEST_F(NamedOps, SayWhyOperandsDoNotSuit) {
  for (const auto& [call, reason] : std::initializer_list<std::pair<const char*, const char*>>{
           {"matmul(a, a)", "cannot compute matmul(f32[2, 3], f32[2, 3]): the rows of the first"},
           {"matmul(a, x)", "their ranks differ"},
           {"concat(a, f64(a), 0)", "their types differ"},
           {"concat(a, transposed(a), 0)", "their sizes differ on another axis"},
           {"prelu(a, transposed(a))", "their shapes differ"},
           {"layer_norm(a, 0, [0, 2])", "must be marked 0 or 1"},
           {"attention(a, transposed(a), a)", "the rows of the first"},
           {"partial_sums(a, 1, 2, [0, 0])", "the runs must fill the axis"},
           {"head(a, 1, 4)", "the cut must lie within the axis"},
           {"softmax(a, 2)", "there is no such axis"},
           {"softmax(i32(a), 0)", "it takes floats"},
           {"conv(x, x, [1, 1], [0], [0], [1], 1)",
            "`stride` needs an entry for each axis after the first two"},
           {"conv(x, x, [0], [0], [0], [1], 1)", "must be positive"},
           {"conv(x, x, [1], [0], [0], [2], 1)", "does not fit"},
           {"conv(x, x, [1], [0], [0], [1], 0)", "there must be a group"},
           {"concat(a, a)", "the form is concat(a, b, k)"}}) {
    EXPECT_THAT(reading(fmt::format("input a: f32[2, 3]\ninput x: f32[1, 2, 4]\noutput y = {}", call)),
                ThrowsMessage<InputError>(HasSubstr(reason)));
  }
}

}  // namespace
}  // namespace tenet
