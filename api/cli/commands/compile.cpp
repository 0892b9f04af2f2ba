#include <filesystem>

#include "api/cli/model.h"
#include "api/cli/reports/compilation.h"
#include "api/viewer/inspection.h"
#include "support/file_batch.h"

namespace tenet::cli {

Status compile_model(const CompileFlags& flags) {
  std::string stage = flags.stage;
  if (stage.empty() && flags.standalone.empty() && !flags.explain && !flags.validate) {
    if (!flags.model.grad && !flags.model.gradients.takes_cotangents)
      fail("say what to do, with --emit STAGE, --standalone PATH, --explain or --validate");
    stage = "tensor";
  }
  // The other stages show what `run` compiles.
  const bool exports = stage == "tensor" || !flags.standalone.empty();
  const BoundModel model = load_model(flags.model, exports ? Binding::Use::Export : Binding::Use::Compile);
  StandaloneC made;
  if (!flags.standalone.empty()) {
    made = model.to_c(std::filesystem::path(flags.standalone).filename(), flags.validate);
  } else if (flags.validate) {
    made.validation = model.validate();
  }
  Json report = {{"stage", unless_empty(stage)}};
  report_simulation(flags.model.compile, report);
  if (!stage.empty()) {
    const std::string text = stage == "spec" ? viewer::emit_specs(model, report) : model.emit(stage);
    fmt::print("{}{}", text, text.ends_with('\n') ? "" : "\n");
  }
  // A printed stage stays a file that parses.
  std::FILE* remarks = stage.empty() ? stdout : stderr;
  if (flags.explain) {
    const std::vector<FusionDecision> decisions = model.fusions();
    fmt::print(remarks, "{}", viewer::explain_fusions(decisions));
    report["fusions"] = list_of(decisions, fusion_entry);
    const std::vector<KernelNodes> kernels = model.kernels();
    fmt::print(remarks, "{}", viewer::explain_kernels(kernels));
    report["kernels"] = list_of(kernels, [](const KernelNodes& kernel) {
      return Json{{"name", kernel.name}, {"nodes", node_entries(kernel.nodes)}};
    });
  }
  const Status status = status_of(report_validation(made.validation, remarks, report));
  FileBatch written;
  if (!flags.standalone.empty() && status != Status::Wrong) {
    written.add_or_write_through(flags.standalone + ".h", made.header);
    written.add_or_write_through(flags.standalone + ".c", made.source);
  }
  commit_with_report(written, flags.model.report, report);
  return status;
}

}  // namespace tenet::cli
