#include "api/cli/run.h"

#include <filesystem>

#include "api/cli/agreement.h"
#include "api/cli/arrays.h"
#include "api/cli/backends.h"
#include "api/cli/overwrites.h"
#include "api/cli/report.h"
#include "api/cli/validation.h"
#include "front/names.h"
#include "front/npy.h"
#include "ir/evaluator.h"
#include "ir/file_batch.h"
#include "ir/traverse.h"

namespace tenet::cli {

Status run_model(const RunOptions& options) {
  const Compilation compilation(options.model);
  Bindings bindings = read_bindings(options.model);
  auto graph = std::make_unique<Graph>();
  const LoadedModel model = load_model(*graph, options.model, compilation, bindings);
  check_output_files(options, model);
  const UOp sink = model.sink;
  UOps audited;
  for (size_t i = 0; options.check && i < model.products.size(); ++i)
    audited.push_back(model.products[i].quantized);
  ValidatedCompilation validated(compilation.options(), options.validate);
  const std::unique_ptr<Executable> executable =
      compile_checked(with_extra_results(sink, audited), model.checks, validated.options());
  Json::Object report;
  report_simulation(compilation.options(), report);
  Status status = validated.finish(stdout, report);
  if (status == Status::Wrong) {
    // Code that is known to be wrong may write anywhere, so it is not run.
    report.emplace_back("outputs", Json::List());
    write_report(options.model.report, std::move(report));
    return status;
  }
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): they outlive the Graph
  const Names names = sink.arg_as<Names>();
  // The Graph would keep every weight beside its packed copy.
  if (!options.check && !options.validate) graph.reset();
  const std::span<const Array> values = executable->run(bindings.inputs);
  const std::span<const Array> results = values.first(names.size());

  const Names files = file_names(names);
  const bool writes = !options.output_dir.empty();
  for (size_t i = 0; !writes && i < results.size(); ++i)
    fmt::print("{}: {} = {}\n", shown_name(names[i]), type_of(results[i]), first_values(results[i]));

  std::vector<fuzz::OutputCheck> checks;
  if (options.check) {
    const UOp compiled = with_findings(with_extra_results(sink, audited), model.checks);
    checks = check_results(compiled, bindings.inputs, results, compilation.options());
  }
  Json::Object quantization = {{"products", model.products.size()}, {"bound", kQuantizationBound}};
  if (!audited.empty()) {
    const std::vector<double> shares =
        audit_quantization(model.unquantized, model.products, values.subspan(names.size()), bindings.inputs);
    if (!keeps_bound(shares, model.products, quantization)) status = Status::Wrong;
    print_drift(model.unquantized, bindings.inputs, results);
  }
  if (!options.model.quantize.empty()) report.emplace_back("quantization", std::move(quantization));
  Json::List outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    const Shape& shape = results[i].shape();
    Json::Object fields = {{"name", names[i]},
                           {"file", writes ? Json(files[i]) : Json()},
                           {"dtype", name_of(results[i].dtype())},
                           {"shape", Json::List(shape.begin(), shape.end())}};
    if (options.check) {
      fields.emplace_back("check", json_of(checks[i]));
      status = worst(status, status_of(checks[i]));
    }
    outputs.emplace_back(std::move(fields));
  }
  report.emplace(report.begin(), "outputs", std::move(outputs));

  // Nothing is written until all that can fail has been done.
  const auto path_of = [&](size_t i) {
    return (std::filesystem::path(options.output_dir) / files[i]).string();
  };
  FileBatch written;
  for (size_t i = 0; writes && i < results.size(); ++i)
    written.add(path_of(i), {npy_header(results[i]), bytes_of(results[i])});
  commit_with_report(written, options.model.report, std::move(report));
  for (size_t i = 0; writes && i < results.size(); ++i)
    fmt::print("{}: {} in {}\n", shown_name(names[i]), type_of(results[i]), path_of(i));
  return status;
}

}  // namespace tenet::cli
