#include "passes/schedule/schedule.h"

#include <algorithm>
#include <array>

#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/text/text.h"
#include "passes/devices/place.h"
#include "passes/schedule/passes.h"

namespace tenet {
namespace {

constexpr std::array kPasses = {
    SchedulePass{"place_on_devices", place_on_devices}, SchedulePass{"fold_moved_puts", fold_moved_puts},
    SchedulePass{"early_rewrites", early_rewrites},     SchedulePass{"analyze_ranges", analyze_ranges},
    SchedulePass{"apply_ranges", apply_ranges},         SchedulePass{"clean_up", clean_up},
    SchedulePass{"limit_buffers", limit_buffers},       SchedulePass{"assign_storage", assign_storage},
    SchedulePass{"split_into_calls", split_into_calls}, SchedulePass{"order_writes", order_writes},
};

Schedule new_schedule(UOp sink, bool follows_tensors) {
  Schedule schedule(sink);
  if (!follows_tensors) return schedule;
  for (const UOp tensor : nodes_outside_callees(sink.sources()))
    schedule.followed[tensor] = {tensor, all_axes(tensor)};
  return schedule;
}

void run_passes(std::span<const SchedulePass> passes, Schedule& schedule, PassContext& context) {
  for (const SchedulePass& pass : passes) {
    pass.run(schedule, context);
    if (context.checks_stages())
      context.checked(pass.name, as_program(schedule), schedule.program ? Stage::KernelGraph : Stage::Tensor);
  }
}

std::string print_nests(Graph& graph, const Nests& program) {
  std::string text = print_program(graph.make(Op::Sink, program.nests, Names()), kBrief) + "\n";
  for (const UOp nest : program.nests) {
    const auto found = program.takes_over.find(written_buffer(nest));
    if (found == program.takes_over.end()) continue;
    const std::string line =
        fmt::format("# {} overwrites {}\n", print_expression(found->first), print_expression(found->second));
    if (!text.ends_with(line)) text += line;
  }
  for (size_t i = 0; i < program.results.size(); ++i)
    text += fmt::format("# output {:?} is {}\n", program.names[i], print_expression(program.results[i]));
  return text;
}

}  // namespace

std::span<const SchedulePass> schedule_passes() { return kPasses; }

UOp get_kernel_graph(UOp sink, PassContext& context) {
  Schedule schedule = new_schedule(sink, context.is_observed());
  run_passes(kPasses, schedule, context);
  return schedule.kernel_graph;
}

KernelizeMap get_kernelize_map(UOp sink, PassContext& context) {
  Schedule schedule = new_schedule(sink, true);
  run_passes(kPasses, schedule, context);
  return {schedule.kernel_graph, std::move(schedule.followed)};
}

Schedule schedule_until(std::string_view last, UOp sink, PassContext& context) {
  const auto* found = std::ranges::find(kPasses, last, &SchedulePass::name);
  if (found == kPasses.end()) fail("the schedule has no pass `{}`", last);
  Schedule schedule = new_schedule(sink, context.is_observed());
  run_passes({kPasses.begin(), found + 1}, schedule, context);
  return schedule;
}

UOp with_buffers_named(const Schedule& schedule) {
  UOps results(schedule.tensors.sources().begin(), schedule.tensors.sources().end());
  Names names = schedule.tensors.arg_as<Names>();
  const NodeSet outputs(results.begin(), results.end());
  for (const UOp tensor : toposort(schedule.tensors.sources())) {
    if (!schedule.buffered.contains(tensor) || outputs.contains(tensor)) continue;
    names.push_back(fmt::format("buffer {}", names.size() - outputs.size()));
    results.push_back(tensor);
  }
  return schedule.tensors.graph().make(Op::Sink, results, names);
}

std::string print_schedule(const Schedule& schedule) {
  if (schedule.kernel_graph) return print_program(schedule.kernel_graph, kBrief);
  if (schedule.program) return print_nests(schedule.tensors.graph(), *schedule.program);
  return print_program(with_buffers_named(schedule), kBrief);
}

UOp as_program(const Schedule& schedule) {
  if (schedule.kernel_graph) return schedule.kernel_graph;
  NodeMap states;
  return schedule.program ? make_calls(schedule.tensors.graph(), *schedule.program, states)
                          : schedule.tensors;
}

void place_on_devices(Schedule& schedule, PassContext& context) {
  if (!devices::uses_devices(schedule.tensors)) return;
  const UOp placed = devices::placed(schedule.tensors, context);
  NodeMap successors;
  for (const UOp node : toposort(placed.sources())) successors[node] = node;
  for (size_t i = 0; i < placed.sources().size(); ++i) successors[schedule.tensors[i]] = placed[i];
  schedule.tensors = placed;
  follow(schedule, successors);
}

void clean_up(Schedule& schedule, PassContext& context) {
  change_nests("drop_dead_axes", drop_dead_axes, schedule, context);
  change_nests("remove_cheap_buffers", remove_cheap_buffers, schedule, context);
  if (context.target().has_groups())
    change_nests("recompute_products", recompute_products, schedule, context);
  change_nests("choose_layouts", choose_layouts, schedule, context);
  change_nests("fuse_rows", fuse_rows, schedule, context);
}

}  // namespace tenet
