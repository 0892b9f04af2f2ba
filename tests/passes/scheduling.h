#pragma once

#include <gtest/gtest.h>

#include "ir/eval/evaluator.h"
#include "passes/kernel_graph.h"
#include "passes/schedule/schedule.h"
#include "tests/support/programs.h"

namespace tenet::testing {

class Scheduling : public ::testing::Test {
 protected:
  /// The calls, after checking that the program keeps its results through every pass.
  UOps calls(UOp sink, Inputs inputs = {}) {
    inputs.merge(patterned_inputs(sink));
    const std::vector<Array> expected = evaluate(sink, inputs);
    PassContext context(options);
    Schedule schedule(sink);
    for (const SchedulePass& pass : schedule_passes()) {
      pass.run(schedule, context);
      EXPECT_EQ(evaluate(as_program(schedule), inputs), expected) << "after " << pass.name;
    }
    kernel_graph = schedule.kernel_graph;
    return calls_of(kernel_graph);
  }
  UOps calls(const std::string& text, const Inputs& inputs = {}) {
    return calls(program(graph, text), inputs);
  }

  Graph graph;
  PassOptions options{.target = {.cores = 2}, .check_stages = true};
  UOp kernel_graph;
};

}  // namespace tenet::testing
