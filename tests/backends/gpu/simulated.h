#pragma once

#include <gmock/gmock.h>

#include "backends/driver/engine.h"
#include "ir/eval/evaluator.h"
#include "tests/support/programs.h"

namespace tenet::testing {

/// A test that runs once for each back end that uses a GPU.
class OnSimulator : public ::testing::TestWithParam<std::string> {
 protected:
  CompileOptions options_{
      .backend = GetParam(), .check_stages = true, .guards_memory = true, .gpu = {.simulate = true}};
  Graph graph_;

  UOp parsed(const std::string& text) { return program(graph_, text); }
};

inline const auto kGpuBackends = ::testing::Values("cuda", "ptx");
inline std::string backend_name(const ::testing::TestParamInfo<std::string>& test) { return test.param; }

inline std::string half_matmul_program(std::string_view type, int m, int k, int n) {
  return fmt::format(
      "input a: {0}[{1}, {2}]\ninput b: {0}[{2}, {3}]\nx = f32(a)\nw = f32(b)\noutput y = {4}\n", type, m, k,
      n, matmul_text("x", "w", m, k, n));
}

}  // namespace tenet::testing
