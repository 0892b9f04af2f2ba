// The functions of backends/driver/engine.h that show a compilation's stages.

#include <fmt/ranges.h>

#include <algorithm>

#include "backends/devices/executable.h"
#include "backends/driver/control_flow.h"
#include "backends/driver/pipeline.h"
#include "ir/core/calls.h"
#include "ir/core/control.h"
#include "ir/program/tensor_program.h"
#include "ir/text/tokens.h"
#include "passes/control_plan.h"
#include "passes/devices/place.h"

namespace tenet {
namespace {

/// The name by which `emit` knows a pass of the schedule.
std::string stage_after(const SchedulePass& pass) {
  std::string stage(pass.name);
  std::ranges::replace(stage, '_', '-');
  return stage;
}

void check_known(std::string_view stage, const std::vector<std::string>& stages) {
  if (std::ranges::count(stages, stage) == 0)
    fail("there is no stage `{}`; the stages are {}", stage, fmt::join(stages, ", "));
}

/// Whether the program has been cut into steps, each on one device, by that stage.
bool is_in_steps(UOp sink, std::string_view stage) {
  return stage != "tensor" && stage != stage_after(schedule_passes()[0]) && devices::uses_devices(sink);
}

/// Each step at that stage, after the copies that it waits for.
std::string emit_steps(UOp sink, std::string_view stage, const CompileOptions& options) {
  const devices::Plan plan = plan_for(sink, options);
  const auto described = [&](size_t value) {
    return fmt::format("{} on device {}", print_expression(plan.values[value].param),
                       plan.values[value].device);
  };
  std::string text;
  for (const auto& [value, source] : plan.feeds)
    text += fmt::format("# {} is {}\n", described(value), print_expression(source));
  for (const auto& [transfers, steps] : plan.rounds) {
    for (const auto [from, to] : transfers)
      text += fmt::format("# copy {} to {}\n", described(from), described(to));
    for (const devices::Plan::Step& step : steps) {
      text += fmt::format("\n# on device {}\n{}\n", step.device,
                          emit(step.sink, stage, options_for_device(options, plan, step.device)));
    }
  }
  for (size_t i = 0; i < sink.sources().size(); ++i)
    text += fmt::format("# output {:?} is {}\n", sink.arg_as<Names>()[i], described(plan.results[i]));
  return text;
}

/// Each piece of a program with control flow at that stage.
std::string emit_pieces(UOp sink, std::string_view stage, const CompileOptions& options) {
  std::vector<std::string> texts;
  for (const auto& [piece, loop, side, computes_size] : plan_control(sink).pieces) {
    std::string heading = side ? fmt::format("# if {} is {}\n", side->condition, side->runs_if) : "# once\n";
    if (loop) {
      heading = loop->steps ? fmt::format("# for each of {} steps", *loop->steps) : "# again and again";
      heading += loop->stops_early ? fmt::format(", while {} is true\n", loop->carried[0].second) : "\n";
      for (size_t i = 0; const auto& [first, own] : loop->carried)
        heading += fmt::format("# {} is {} at first, and then the step's {}\n", own, first,
                               piece.arg_as<Names>()[i++]);
      for (const auto& [whole, own] : loop->sequences)
        heading += fmt::format("# {} is a row of {}\n", own, whole);
    }
    if (computes_size)
      heading += fmt::format("# its output {:?} is that size\n", piece.arg_as<Names>().back());
    texts.push_back(heading + emit(piece, stage, options_for_piece(options, texts.size())));
  }
  return fmt::to_string(fmt::join(texts, "\n"));
}

std::string print_stage(const ProgramSpec& program, std::string_view stage, const Backend& backend) {
  if (stage == "linear") return fmt::format("# {}\n{}", program.name, print_program(program.linear));
  if (stage == "source") return program.source;
  return stage == "assembly" ? backend.assembly(program.source) : describe(program);
}

/// Comments that say what the results of `whole` after the program's own stand for.
std::string describe_findings(const TensorProgram& program, UOp whole) {
  std::string text;
  size_t place = program.sink.sources().size();
  for (const DataCheck& check : program.checks) {
    text += fmt::format("# a run fails unless {} is {}: {}\n", whole.arg_as<Names>()[place++], kNothingWrong,
                        quoted_string(check.opening + (check.shows_value ? "..." : "") + check.closing));
  }
  return text;
}

}  // namespace

std::vector<std::string> graph_stages() {
  std::vector<std::string> stages{"tensor"};
  std::ranges::transform(schedule_passes(), std::back_inserter(stages), stage_after);
  stages.insert(stages.end(), {"kernel-graph", "optimized"});
  return stages;
}

std::vector<std::string> emit_stages() {
  std::vector<std::string> stages = graph_stages();
  stages.insert(stages.end(), {"linear", "source", "spec", "assembly"});
  return stages;
}

UOp graph_at(UOp sink, std::string_view stage, const CompileOptions& options) {
  check_program(sink);
  check_known(stage, graph_stages());
  if (stage == "tensor") return sink;
  if (is_in_steps(sink, stage))
    fail("a program on several devices is one graph only as far as `{}`", stage_after(schedule_passes()[0]));
  backend_of(options);  // refuses the evaluator
  Pipeline pipeline(has_control_flow(sink) ? with_functions_inlined(sink) : sink, options);
  for (const SchedulePass& pass : schedule_passes()) {
    if (stage == stage_after(pass)) return as_program(pipeline.scheduled_until(pass));
  }
  return stage == "kernel-graph" ? pipeline.scheduled() : pipeline.optimized().kernel_graph;
}

std::string emit(const TensorProgram& program, std::string_view stage, const CompileOptions& options) {
  const UOp whole = with_findings(program.sink, program.checks);
  check_program(whole);
  check_known(stage, emit_stages());
  if (stage == "tensor") return print_program(program);
  const bool is_graph = std::ranges::count(graph_stages(), stage) != 0;
  const std::string findings = is_graph ? describe_findings(program, whole) : "";
  if (is_in_steps(whole, stage)) return emit_steps(whole, stage, options) + findings;
  if (has_control_flow(whole) && !devices::uses_devices(whole))
    return emit_pieces(whole, stage, options) + findings;
  const std::shared_ptr<const Backend> backend = backend_of(options);
  for (const SchedulePass& pass : schedule_passes()) {
    if (stage != stage_after(pass)) continue;
    const Schedule schedule = Pipeline(whole, options).scheduled_until(pass);
    if (schedule.program || schedule.kernel_graph) return print_schedule(schedule) + findings;
    return print_program(with_results_of(program, with_buffers_named(schedule)), kBrief.longest_data);
  }
  if (is_graph) return print_program(graph_at(whole, stage, options), kBrief) + findings;
  std::string text;
  for (const auto& [kernel, spec] : Pipeline(whole, options).rendered(backend->renderer()).programs)
    text += (text.empty() ? "" : "\n") + print_stage(spec, stage, *backend);
  return text;
}

std::string emit(UOp sink, std::string_view stage, const CompileOptions& options) {
  return emit(TensorProgram{sink}, stage, options);
}

}  // namespace tenet
