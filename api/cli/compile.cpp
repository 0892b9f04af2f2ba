#include "api/cli/compile.h"

#include <filesystem>

#include "api/cli/backends.h"
#include "api/cli/explain.h"
#include "api/cli/report.h"
#include "api/cli/spec_report.h"
#include "api/cli/validation.h"
#include "backends/backend.h"
#include "backends/c/standalone.h"
#include "backends/emit.h"
#include "backends/program.h"
#include "ir/file_batch.h"
#include "ir/text/dot.h"

namespace tenet::cli {
namespace {

constexpr std::string_view kDrawn = "dot:";

std::string text_at(const TensorProgram& program, std::string_view stage, const CompileOptions& options,
                    Json::Object& report) {
  const UOp sink = with_findings(program.sink, program.checks);
  if (stage == "spec") return emit_specs(sink, options, report);
  if (stage == "dot") return print_dot(sink);
  if (stage.starts_with(kDrawn)) return print_dot(graph_at(sink, stage.substr(kDrawn.size()), options));
  return emit(program, stage, options);
}

}  // namespace

std::vector<std::string> emit_choices() {
  std::vector<std::string> choices = emit_stages();
  choices.emplace_back("dot");
  for (const std::string& stage : graph_stages()) choices.push_back(std::string(kDrawn) + stage);
  return choices;
}

Status emit_model(const EmitOptions& given) {
  EmitOptions options = given;
  if (options.stage.empty() && options.standalone.empty() && !options.explain && !options.validate) {
    if (!options.model.grad && !options.model.vjp)
      fail("say what to do, with --emit STAGE, --standalone PATH, --explain or --validate");
    options.stage = "tensor";
  }
  const Compilation compilation(options.model);
  Bindings bindings = read_bindings(options.model);
  bindings.shapes_suffice = true;
  // The other stages show what `run` compiles, and only a constant can be quantised.
  bindings.keeps_defaults =
      (options.stage == "tensor" || !options.standalone.empty()) && options.model.quantize.empty();
  Graph graph;
  const LoadedModel model = load_model(graph, options.model, compilation, bindings);
  const UOp sink = with_findings(model.sink, model.checks);
  ValidatedCompilation validated(compilation.options(), options.validate);
  std::optional<CFiles> files;
  if (!options.standalone.empty()) {
    files = standalone_c(model, std::filesystem::path(options.standalone).filename(), validated.options());
  } else if (options.validate && compilation.options().backend != kEvaluator) {
    get_programs(sink, validated.options());
  }
  Json::Object report{{"stage", unless_empty(options.stage)}};
  report_simulation(compilation.options(), report);
  if (!options.stage.empty()) {
    const std::string text = text_at(model, options.stage, compilation.options(), report);
    fmt::print("{}{}", text, text.ends_with('\n') ? "" : "\n");
  }
  // A printed stage stays a file that parses.
  std::FILE* remarks = options.stage.empty() ? stdout : stderr;
  if (options.explain) explain_fusions(sink, compilation.options(), remarks, report);
  const Status status = validated.finish(remarks, report);
  FileBatch written;
  if (files && status != Status::Wrong) {
    written.add_or_write_through(options.standalone + ".h", files->header);
    written.add_or_write_through(options.standalone + ".c", files->source);
  }
  commit_with_report(written, options.model.report, std::move(report));
  return status;
}

}  // namespace tenet::cli
