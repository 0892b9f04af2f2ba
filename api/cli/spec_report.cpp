#include "api/cli/spec_report.h"

#include "backends/program.h"
#include "ir/text.h"

namespace tenet::cli {
namespace {

Json bounded(const SizeVar& variable) {
  return Json::Object{{"name", variable.name}, {"least", variable.least}, {"greatest", variable.greatest}};
}

Json spec_json(const ProgramSpec& program) {
  const auto size = [&](const Formula& formula) {
    return formula.is_fixed() ? Json(formula.at({})) : Json(formula.text(program.variables));
  };
  Json core_id;
  if (program.core_id) {
    const auto& var = program.core_id.arg_as<VarArg>();
    core_id = bounded({var.name, var.min.value_or(0), var.max.value_or(0)});
  }
  return Json::Object{
      {"name", program.name},
      {"device", program.device},
      {"launch", format_as(program.kind)},
      {"variables", list_of(program.variables, bounded)},
      {"core_id", core_id},
      {"global_size", list_of(program.global_size, size)},
      {"local_size", list_of(program.local_size, size)},
      {"reads", list_of(program.reads, std::identity())},
      {"writes", list_of(program.writes, std::identity())},
      {"scratch_bytes", program.scratch_bytes},
      {"shared_bytes", program.shared_bytes},
      {"operations", program.operations},
      {"bytes", program.bytes},
      {"actions", list_of(program.actions, [](const Action& action) { return format_as(action); })},
      {"binary_bytes", program.binary ? Json(program.binary->size()) : Json()},
      {"linear", print_program(program.linear)},
      {"source", program.source},
  };
}

}  // namespace

std::string emit_specs(UOp sink, const CompileOptions& options, Json::Object& report) {
  const std::vector<ProgramSpec> programs = get_programs(sink, options);
  report.emplace_back("programs", list_of(programs, spec_json));
  std::string text;
  for (const ProgramSpec& program : programs) text += (text.empty() ? "" : "\n") + describe(program);
  return text;
}

}  // namespace tenet::cli
