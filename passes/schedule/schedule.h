#pragma once

#include "passes/context.h"
#include "passes/schedule/nests.h"

namespace tenet {

/// Groups a Stage::Tensor program into kernels. The result is valid for Stage::KernelGraph.
UOp get_kernel_graph(UOp sink, PassContext& context);

struct KernelizeMap {
  UOp kernel_graph;
  /// For each tensor of the program that is kept in memory, the buffer state that holds it. The others are
  /// computed where they are used, or were rewritten away.
  Relocations places;
};

KernelizeMap get_kernelize_map(UOp sink, PassContext& context);

/// A program on its way through the passes. Each pass reads the last field that is filled in.
struct Schedule {
  explicit Schedule(UOp sink) : original(sink), tensors(sink), ids(sink.graph()) {}

  UOp original;
  UOp tensors;
  NodeSet buffered;              ///< from `analyze_ranges`: the tensors that get a buffer
  std::optional<Nests> program;  ///< from `apply_ranges`
  UOp kernel_graph;              ///< from `split_into_calls`

  FreshIds ids;
  /// For the tensors that the caller follows, what stands for each now: a tensor, then a buffer, then a
  /// state.
  Relocations followed;
};

struct SchedulePass {
  std::string_view name;
  void (*run)(Schedule& schedule, PassContext& context);
};

/// The ten passes of `get_kernel_graph`, in order.
std::span<const SchedulePass> schedule_passes();

/// Runs the passes up to and including the one that has this name. Throws InputError if none has.
Schedule schedule_until(std::string_view last, UOp sink, PassContext& context);

/// The tensor program of a schedule that has no loop nests yet, with a further output for each tensor that is
/// to have a buffer.
UOp with_buffers_named(const Schedule& schedule);

/// The program as it stands, in the text form. What that cannot say follows in comments.
std::string print_schedule(const Schedule& schedule);

/// A program that `evaluate` runs to the results that the schedule stands for.
UOp as_program(const Schedule& schedule);

}  // namespace tenet
