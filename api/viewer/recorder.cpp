#include "api/viewer/recorder.h"

#include "api/cli/reports/compilation.h"
#include "backends/driver/program.h"
#include "ir/core/calls.h"
#include "ir/text/dot.h"
#include "ir/text/rewrite.h"
#include "ir/text/text.h"

namespace tenet::viewer {
namespace {

/// A larger graph takes too long to lay out, and is shown as text alone.
constexpr size_t kMostNodesDrawn = 4000;

std::string describe(const MemoryPlan& plan) {
  std::string text = fmt::format("{} calls before the first run, and {} in each\nan arena of {} bytes\n\n",
                                 plan.once.size(), plan.every_run.size(), plan.arena_bytes);
  for (const auto& [buffer, offset] : std::map(plan.offsets.begin(), plan.offsets.end()))
    text += fmt::format("{}: {} at {}\n", print_expression(buffer), type_of(buffer), offset);
  return text;
}

std::string launch_of(const ProgramSpec& program) {
  const std::string tasks = program.global_size[0].text(program.variables);
  if (program.kind == LaunchKind::Serial) return "one task";
  if (program.kind == LaunchKind::Threads) return tasks + " tasks";
  return fmt::format("{} groups of {} by {} threads", tasks, program.local_size[0].text(program.variables),
                     program.local_size[1].text(program.variables));
}

}  // namespace

Recorder::Recorder(Trace& trace, api::Validator& validator, UOp program)
    : trace_(trace), validator_(validator), drawings_(trace.texts) {
  pass_finished("as loaded", program, Stage::Tensor);
}

void Recorder::abandon() {
  if (!unclaimed_.empty()) claim_steps(UOp());
  add_step("unfinished");
}

void Recorder::rule_fired(const Rule& rule, UOp before, UOp after) {
  RewriteText text = print_rewrite(before, after);
  trace_.rewrites.push_back({count_use(rule), trace_.steps.size(), trace_.texts.add(std::move(text.before)),
                             trace_.texts.add(std::move(text.after)),
                             trace_.texts.add(std::move(text.legend))});
}

void Recorder::stages_hoisted(UOp /*call*/, UOp state) {
  const UOp kernel = state[1][0];
  const bool is_new = !unclaimed_.empty();
  pass_finished("hoist_stages", kernel, Stage::Kernel);
  if (is_new) draw(trace_.steps.back(), kernel);
  claim_steps(kernel);
}

void Recorder::kernel_rendered(UOp kernel, const ProgramSpec& program) {
  claim_steps(kernel).update(
      {{"name", program.name},
       {"actions", cli::list_of(program.actions, [](const Action& action) { return format_as(action); })},
       {"source", trace_.texts.add(program.source)},
       {"launch", launch_of(program)},
       {"operations", program.operations},
       {"bytes", program.bytes}});
}

void Recorder::memory_planned(UOp /*kernel_graph*/, const MemoryPlan& plan) {
  add_step("plan_memory")["text"] = trace_.texts.add(describe(plan));
  // The next part has kernels of its own, and may have another Graph.
  ++part_;
  kernels_.clear();
  printed_.clear();
}

void Recorder::pass_finished(std::string_view pass, UOp result, Stage stage) {
  const bool is_of_kernel = stage == Stage::Kernel || stage == Stage::Linear;
  if (is_of_kernel) unclaimed_.push_back(trace_.steps.size());
  cli::Json& step = add_step(pass);
  step["text"] = text_of(result);
  const UOps nodes = nodes_outside_callees(result.sources());
  step["nodes"] = nodes.size();
  if (!is_of_kernel || pass == "clean_movement") draw(step, result);
  for (const UOp node : nodes) {
    if (node.op() == Op::Call && node.dtype() == DType::Void)
      step["calls"][fmt::format("n{}", node.id())] = text_of(node[0]);
  }
}

size_t Recorder::count_use(const Rule& rule) {
  const auto [entry, is_new] = rules_.try_emplace(&rule, trace_.rules.size());
  if (is_new) trace_.rules.push_back({&rule});
  ++trace_.rules[entry->second].uses;
  return entry->second;
}

cli::Json& Recorder::add_step(std::string_view name) {
  const std::optional<api::Validation> settled = validator_.settle_part();
  trace_.steps.push_back(
      {{"name", name},
       {"part", part_},
       {"kernel", nullptr},  // stays null for a step of the whole program
       {"text", nullptr},    // its result, if it makes one
       {"nodes", 0},
       {"svg", nullptr},
       {"calls", cli::Json::object()},  // the kernel of each Call, by the node's name in the drawing
       {"validation", settled ? cli::details_of(*settled) : cli::Json()}});
  return trace_.steps.back();
}

void Recorder::draw(cli::Json& step, UOp sink) {
  if (step["nodes"] <= kMostNodesDrawn) step["svg"] = cli::or_null(drawings_.svg_of(print_dot(sink)));
}

TextId Recorder::text_of(UOp root) {
  if (!printed_.contains(root)) printed_[root] = trace_.texts.add(print_program(root, kBrief));
  return printed_.at(root);
}

cli::Json& Recorder::claim_steps(UOp kernel) {
  const size_t number =
      kernel ? kernels_.try_emplace(kernel, trace_.kernels.size()).first->second : trace_.kernels.size();
  if (number == trace_.kernels.size())
    trace_.kernels.push_back({{"name", "unfinished"},
                              {"actions", cli::Json::array()},
                              {"source", nullptr},
                              {"launch", ""},
                              {"seconds", nullptr}});
  for (const size_t step : std::exchange(unclaimed_, {})) trace_.steps[step]["kernel"] = number;
  return trace_.kernels[number];
}

}  // namespace tenet::viewer
