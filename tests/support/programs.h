#pragma once

#include <string>

#include "ir/core/traverse.h"
#include "ir/program/tensor_program.h"

namespace tenet::testing {

inline UOp program(Graph& graph, const std::string& text) {
  return parse_tensor_program(graph, {"test.tenet", text}).sink;
}

/// Small whole numbers, so that sums are exact in any order, in a pattern that no short stride repeats.
inline Array patterned(DType type, const Shape& shape, uint64_t seed = 1) {
  Array array(type, shape);
  for (int64_t i = 0; i < array.size(); ++i) {
    array.set(i, Scalar::from_int(type, static_cast<Wide>(hash_combine(seed * 7919, i) % 7) - 3));
  }
  return array;
}

inline Inputs patterned_inputs(UOp sink) {
  Inputs inputs;
  for (const UOp param : find_all(sink, Op::Param)) {
    inputs[param.arg_as<ParamArg>().name] = patterned(param.dtype(), param.shape(), inputs.size() + 1);
  }
  return inputs;
}

/// `a @ b` for names of shapes [m, k] and [k, n].
inline std::string matmul_text(const std::string& a, const std::string& b, int m, int k, int n) {
  return fmt::format(
      "sum(expand(reshape({0}, [{2}, 1, {3}]), [{2}, {4}, {3}]) * "
      "expand(reshape(permute({1}, [1, 0]), [1, {4}, {3}]), [{2}, {4}, {3}]), [2])",
      a, b, m, k, n);
}

inline std::string matmul_program(int m, int k, int n) {
  return fmt::format("input a: f32[{}, {}]\ninput b: f32[{}, {}]\noutput y = {}\n", m, k, k, n,
                     matmul_text("a", "b", m, k, n));
}

inline std::string softmax_program(int rows, int columns) {
  return fmt::format(
      "input x: f32[{0}, {1}]\n"
      "e = exp(x - expand(reshape(maximum(x, [1]), [{0}, 1]), [{0}, {1}]))\n"
      "output y = e / expand(reshape(sum(e, [1]), [{0}, 1]), [{0}, {1}])\n",
      rows, columns);
}

/// `softmax(q @ k.T + mask) @ v` for each head.
inline std::string attention_program(int heads, int length, int depth) {
  return fmt::format(
      "input q: f32[{0}, {1}, {2}]\ninput k: f32[{0}, {1}, {2}]\ninput v: f32[{0}, {1}, {2}]\n"
      "input mask: f32[{1}, {1}]\n"
      "s = sum(reshape(q, [{0}, {1}, 1, {2}]) * reshape(k, [{0}, 1, {1}, {2}]), [3]) + mask\n"
      "e = exp(s - reshape(maximum(s, [2]), [{0}, {1}, 1]))\n"
      "p = e / reshape(sum(e, [2]), [{0}, {1}, 1])\n"
      "output y = sum(reshape(p, [{0}, {1}, {1}, 1]) * reshape(v, [{0}, 1, {1}, {2}]), [2])\n",
      heads, length, depth);
}

/// The program with the input `name` fixed to a constant.
inline UOp with_constant(UOp sink, std::string_view name) {
  for (const UOp param : find_all(sink, Op::Param)) {
    if (param.arg_as<ParamArg>().name != name) continue;
    return substitute(
        sink, {{param, sink.graph().make(Op::Data, {}, patterned(param.dtype(), param.shape(), 99))}});
  }
  fail("no input is called {}", name);
}

}  // namespace tenet::testing
