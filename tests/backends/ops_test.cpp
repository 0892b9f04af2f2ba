// Every elementwise op at every type, on the values where back ends go wrong, against the evaluator.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "backends/engine.h"
#include "ir/build.h"
#include "ir/evaluator.h"
#include "ir/text.h"
#include "tests/support/effort.h"

namespace tenet {
namespace {

std::vector<Scalar> edge_values(DType type) {
  std::vector<Scalar> values;
  const auto add = [&](Scalar value) {
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  };
  for (const int small : {0, 1, -1, 2, 3, -7}) add(Scalar::from_int(type, small));
  const int width = bit_width(type);
  const uint64_t sign = uint64_t{1} << (width - 1);
  for (const uint64_t bits : {sign, sign - 1, sign + 1, uint64_t{1}}) add(Scalar::from_bits(type, bits));
  if (!is_float(type)) {
    for (const int count : {width - 1, width, width + 1}) add(Scalar::from_int(type, count));
    // Just above a tie of bf16 and of f32, by less than a wider float can hold.
    for (const int precision : {8, 24})
      add(Scalar::from_bits(type, (sign >> 1) + (sign >> 1 >> precision) + 1));
    return values;
  }
  for (const double value :
       {0.5, 1.5, -2.5, 0.1, 255.5, 65519.9, 0x1p31, -0x1p63, 0x1p64, 1e-40, 3e38, HUGE_VAL, -HUGE_VAL,
        1 + 0x1p-8 + 0x1p-40, 1 + 0x1p-11 + 0x1p-40, 1 + 0x1p-7, 1 + 0x1p-10, 0x1p-100}) {
    add(Scalar::from_double(type, value));
  }
  return values;
}

class Ops : public ::testing::TestWithParam<DType> {
 protected:
  /// Inputs that between them take every triple of edge values.
  UOps operands() {
    const std::vector<Scalar> values = edge_values(GetParam());
    const auto count = std::ssize(values);
    UOps params;
    for (int64_t stride : {int64_t{1}, count, count * count}) {
      Array array(GetParam(), {count * count * count});
      for (int64_t i = 0; i < array.size(); ++i) array.set(i, values[i / stride % count]);
      const std::string name = fmt::format("x{}", params.size());
      params.push_back(graph.make(Op::Param, {}, ParamArg{name, GetParam(), array.shape()}));
      inputs[name] = array;
    }
    return params;
  }

  UOps every_op(const UOps& x) {
    UOps results;
    for (const OpInfo& row : op_table()) {
      if (!has_flag(row.op, Elementwise) || !accepts(row.op, GetParam())) continue;
      if (row.op == Op::Where) {
        results.push_back(where(binary(Op::Lt, x[0], x[1]), x[1], x[2]));
      } else if (row.op != Op::Cast && row.op != Op::Bitcast) {
        // Transcendentals are made of the other ops, and are slow to compile.
        if (!has_flag(row.op, Transcendental) || testing::effort(GetParam() == DType::F32, true)) {
          results.push_back(graph.make(row.op, std::span(x).first(row.arity)));
        }
      } else {
        for (const DType to : kMachineTypes) {
          const bool fits = row.op == Op::Cast || bit_width(to) == bit_width(GetParam());
          if (fits) results.push_back(graph.make(row.op, {x[0]}, to));
        }
      }
    }
    return results;
  }

  Graph graph;
  Inputs inputs;
};

TEST_P(Ops, GiveTheEvaluatorsBits) {
  const UOps results = every_op(operands());
  Names names;
  for (const UOp result : results) names.push_back(print_expression(result));
  const UOp sink = graph.make(Op::Sink, results, names);
  const std::vector<Array> expected = evaluate(sink, inputs);
  const std::vector<Array> actual = compile(sink, {.math = MathMode::Exact})->run(inputs);
  for (size_t k = 0; k < results.size(); ++k) {
    int64_t i = 0;
    while (i < expected[k].size() && actual[k].at(i) == expected[k].at(i)) ++i;
    if (i == expected[k].size()) continue;
    ADD_FAILURE() << fmt::format("{} at {}, {}, {} gives {}, not {}", names[k], inputs["x0"].at(i),
                                 inputs["x1"].at(i), inputs["x2"].at(i), actual[k].at(i), expected[k].at(i));
  }
}

INSTANTIATE_TEST_SUITE_P(Llvm, Ops, ::testing::ValuesIn(kMachineTypes),
                         [](const auto& each) { return std::string(name_of(each.param)); });

}  // namespace
}  // namespace tenet
