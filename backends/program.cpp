#include "backends/program.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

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

}  // namespace

ProgramSpec get_program(const OptimizedKernel& kernel, std::string name, const Renderer& renderer,
                        PassContext& context) {
  ProgramSpec program{.name = std::move(name),
                      .device = std::string(renderer.device()),
                      .linear = full_rewrite(kernel.ast, context),
                      .actions = kernel.actions,
                      .operations = kernel.operations};
  program.source = renderer.render(program.linear, program.name);
  program.scratch_bytes = scratch_layout(program.linear).bytes;
  for (const UOp node : program.linear.sources()) {
    if (node.op() == Op::Var && !node.facts().is_point()) program.core_id = node;
  }
  for (const auto& [op, positions] :
       {std::pair(Op::Load, &program.reads), std::pair(Op::Store, &program.writes)}) {
    for (const UOp buffer : accessed_arguments(program.linear, op)) {
      positions->push_back(buffer.arg_as<BufferArg>().id);
      program.bytes += byte_count(buffer);
    }
    std::ranges::sort(*positions);
  }
  return program;
}

std::string describe(const ProgramSpec& program) {
  return fmt::format(
      "{}\n  device      {}\n  launch      {}\n  reads       {}\n  writes      {}\n  scratch     {} bytes\n"
      "  operations  {:.0f}\n  bytes       {}\n  actions     {}\n",
      program.name, program.device,
      program.launch() == ProgramSpec::Launch::Serial ? "serial"
                                                      : fmt::format("{} tasks", program.global_size()),
      to_string(program.reads), to_string(program.writes), program.scratch_bytes, program.operations,
      program.bytes, fmt::join(program.actions, " "));
}

}  // namespace tenet
