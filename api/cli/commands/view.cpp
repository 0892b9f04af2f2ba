#include <filesystem>

#include "api/cli/model.h"
#include "api/cli/progress.h"
#include "api/cli/reports/compilation.h"
#include "api/viewer/inspection.h"
#include "support/file_batch.h"

namespace tenet::cli {

Status view_model(const ViewFlags& flags) {
  if (flags.model.compile.backend == "eval")
    fail("view shows a compilation, and the back end `eval` runs a program as written");
  if (flags.output.empty()) fail("-o needs the name of a file");
  ModelFlags loading = flags.model;
  loading.random_inputs = true;
  const BoundModel model = load_model(loading, flags.no_run ? Binding::Use::Compile : Binding::Use::Run);

  Json report = {{"page", flags.output}};
  report_simulation(flags.model.compile, report);
  Status status = Status::Ok;
  viewer::ViewOptions options{std::filesystem::path(flags.model.path).filename(), !flags.no_run,
                              !flags.no_validate};
  options.on_compiled = [&](const std::optional<Validation>& validation) {
    status = status_of(report_validation(validation, stdout, report));
  };
  options.prove = [&](const Rules& rules) {
    Progress progress(rules.size());
    return rules.prove({.on_proof = [&](const Proof& proof) {
      status = worst(status, status_of(proof.verdict));
      progress.finish_one(proof.verdict > Verdict::Bounded ? proof.text : "");
    }});
  };
  const auto [html, kernels, rewrites, rules, failure] = viewer::view(model, options);

  report.update({{"kernels", kernels}, {"rewrites", rewrites}});
  FileBatch written;
  written.add_or_write_through(flags.output, html);
  commit_with_report(written, failure ? "" : flags.model.report, report);
  fmt::print("{}: {} kernel(s), and {} rewrite(s) by {} rule(s){}\n", flags.output, kernels, rewrites, rules,
             failure ? ", up to the error" : "");
  if (failure) std::rethrow_exception(failure);
  return status;
}

}  // namespace tenet::cli
