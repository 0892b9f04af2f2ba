#pragma once

#include "backends/driver/engine.h"
#include "front/onnx/model.h"

namespace tenet::fuzz {

/// A program, and what to compile and run it with.
struct Case {
  UOp sink;  ///< a tensor program or, where only a kernel can hold a rule's pattern, a kernel graph
  Inputs inputs;
  MathMode math = MathMode::Exact;
  std::optional<uint64_t> random_actions;    ///< set on about half of the cases
  std::optional<std::string> actions;        ///< set by shrinking
  std::optional<Allreduce> allreduce;        ///< of a sharded case, unless the campaign has chosen
  std::shared_ptr<const onnx::Model> model;  ///< if the program was imported from one, for an outside command

  /// The options, with this case's math mode and loop actions.
  CompileOptions applied_to(CompileOptions options) const;
};

/// Cases from this number on are each aimed at one goal (fuzz/campaign/coverage.h).
inline constexpr int64_t kFirstAimedCase = 1'000'000'000'000;

/// The number of one of the cases that are aimed at a goal.
int64_t aimed_case(size_t goal, int64_t attempt);

/// The case depends on nothing but these arguments. Without loops, it is one graph at every stage.
Case generate_case(Graph& graph, uint64_t seed, int64_t number, MathMode math = MathMode::Exact,
                   bool has_control_flow = false);

/// The same, with a loop and a computed size that the results need. None is aimed.
Case generate_control_case(Graph& graph, uint64_t seed, int64_t number, MathMode math);

/// The same, with tensors sharded or copied over 2 to `devices` devices.
Case generate_sharded_case(Graph& graph, uint64_t seed, int64_t number, MathMode math, int devices);

/// The same, mostly of floats with ordinary values, for differentiating. Some hold a derivative already.
Case generate_smooth_case(Graph& graph, uint64_t seed, int64_t number, MathMode math);

/// The same, of only what ONNX's specification defines. None is aimed.
Case generate_portable_case(Graph& graph, uint64_t seed, int64_t number);

/// The nodes that compute or move something: neither the leaves nor a Sink. Of a kernel graph, those that
/// compute a value.
int64_t op_count(UOp sink);

}  // namespace tenet::fuzz
