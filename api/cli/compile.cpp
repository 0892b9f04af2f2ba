#include "api/cli/compile.h"

#include "api/cli/report.h"
#include "api/cli/spec_report.h"
#include "front/load.h"

namespace tenet::cli {

Status emit_model(const EmitOptions& options) {
  const Compilation compilation(options.model);
  Bindings bindings = read_bindings(options.model);
  bindings.shapes_suffice = true;
  Graph graph;
  const UOp sink = load_program(graph, options.model.path, bindings);
  Json::Object report{{"stage", options.stage}};
  const std::string text = options.stage == "spec" ? emit_specs(sink, compilation.options(), report)
                                                   : emit(sink, options.stage, compilation.options());
  fmt::print("{}{}", text, text.ends_with('\n') ? "" : "\n");
  write_report(options.model.report, std::move(report));
  return Status::Ok;
}

}  // namespace tenet::cli
