#include "backends/driver/program.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "ir/text/text.h"
#include "passes/codegen/linear.h"
#include "passes/codegen/lower.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

/// The Argument buffers that instructions with this op go through.
std::set<UOp> accessed_arguments(UOp linear, Op op) {
  std::set<UOp> buffers;
  for (const UOp node : linear.sources()) {
    if (node.op() == op && in_space(storage_of(node[0][0]), Space::Argument))
      buffers.insert(storage_of(node[0][0]));
  }
  return buffers;
}

/// A gather, or an update in place, may reach only a small part of its buffer.
int64_t bytes_reached(UOp kernel, UOp buffer, Op op) {
  double elements = 0;
  for (const UOp access : find_all(kernel, op)) {
    if (access[0][0] == buffer) elements += trip_count(access[0].free_ranges());
  }
  return static_cast<int64_t>(
      std::min(static_cast<double>(byte_count(buffer)), elements * byte_size(buffer.dtype())));
}

std::string size_text(const std::array<Formula, 3>& size, std::span<const SizeVar> variables) {
  return fmt::format("[{}, {}, {}]", size[0].text(variables), size[1].text(variables),
                     size[2].text(variables));
}

std::string indented(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if ((i == 0 || text[i - 1] == '\n') && text[i] != '\n') result += "    ";
    result += text[i];
  }
  return result;
}

}  // namespace

ProgramSpec get_program(const OptimizedKernel& kernel, std::string name, const Renderer& renderer,
                        PassContext& context) {
  ProgramSpec program;
  program.name = std::move(name);
  program.device = renderer.device();
  program.linear = full_rewrite(kernel.ast, context);
  program.source = renderer.render(program.linear, program.name);
  program.actions = kernel.actions;
  program.operations = kernel.operations;
  program.variables = variables_of(program.linear);
  program.global_size[0] = Formula::of(task_count(program.linear), program.variables);
  program.scratch_bytes = scratch_layout(program.linear).bytes;
  if (const UOp core_id = core_id_of(program.linear); core_id && !core_id.facts().is_point()) {
    program.core_id = core_id;
    program.kind = LaunchKind::Threads;
  }
  if (context.target().has_groups()) {
    const auto [lanes, warps] = group_shape(program.linear);
    program.kind = LaunchKind::ThreadGroups;
    program.local_size = {Formula{{{Op::Const, lanes}}}, Formula{{{Op::Const, warps}}}};
    program.shared_bytes = shared_layout(program.linear).bytes;
  }
  for (const auto& [op, positions] :
       {std::pair(Op::Load, &program.reads), std::pair(Op::Store, &program.writes)}) {
    for (const UOp buffer : accessed_arguments(program.linear, op)) {
      positions->push_back(buffer.arg_as<BufferArg>().id);
      program.bytes += bytes_reached(kernel.ast, buffer, op);
    }
    std::ranges::sort(*positions);
  }
  return program;
}

std::string describe(const ProgramSpec& program) {
  std::vector<std::string> variables;
  variables.reserve(program.variables.size());
  for (const auto& [name, least, greatest] : program.variables)
    variables.push_back(fmt::format("{} from {} to {}", name, least, greatest));
  std::string text = program.name + "\n";
  const auto line = [&](std::string_view label, const std::string& value) {
    text += fmt::format("  {:<12}{}\n", label, value.empty() ? "none" : value);
  };
  line("device", program.device);
  line("launch", fmt::to_string(program.kind));
  line("variables", fmt::to_string(fmt::join(variables, ", ")));
  line("core_id", program.core_id ? fmt::format("from 0 to {}", program.core_id.facts().hi) : "");
  line("global", size_text(program.global_size, program.variables));
  line("local", size_text(program.local_size, program.variables));
  line("reads", to_string(program.reads));
  line("writes", to_string(program.writes));
  line("scratch", fmt::format("{} bytes", program.scratch_bytes));
  if (program.kind == LaunchKind::ThreadGroups) line("shared", fmt::format("{} bytes", program.shared_bytes));
  line("operations", fmt::format("{:.0f}", program.operations));
  line("bytes", fmt::to_string(program.bytes));
  line("actions", fmt::to_string(fmt::join(program.actions, " ")));
  line("binary", "");
  return fmt::format("{}  linear\n{}  source\n{}", text, indented(print_program(program.linear)),
                     indented(program.source));
}

}  // namespace tenet
