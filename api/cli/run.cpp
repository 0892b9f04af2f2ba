#include "api/cli/run.h"

#include <algorithm>
#include <filesystem>

#include "api/cli/arrays.h"
#include "api/cli/backends.h"
#include "api/cli/report.h"
#include "api/cli/validation.h"
#include "front/names.h"
#include "front/npy.h"
#include "ir/compare.h"
#include "ir/evaluator.h"
#include "ir/file_batch.h"
#include "ir/traverse.h"

namespace tenet::cli {
namespace {

/// A result is no more precise than the coarsest sum or product that it comes from.
double tolerance_of(UOp result) {
  double tolerance = tolerance_for(result.dtype());
  if (tolerance == 0) return 0;
  for (const UOp reduce : find_all(result, Op::Reduce)) {
    if (is_associative(combiner(reduce.arg_as<ReduceArg>().kind), reduce.dtype())) continue;
    tolerance = std::max(tolerance, tolerance_for(reduce.dtype()));
  }
  return tolerance;
}

/// Compares each result with the evaluator's, and prints how it fares.
std::vector<Agreement> check_results(UOp sink, const Inputs& inputs, const std::vector<Array>& results,
                                     MathMode math) {
  const std::vector<Array> expected = evaluate(sink, inputs);
  std::vector<Array> precise;
  std::vector<Agreement> agreements;
  for (size_t i = 0; i < results.size(); ++i) {
    const Array& result = results[i];
    const double tolerance = math == MathMode::Exact ? 0 : tolerance_of(sink[i]);
    Agreement agreement = compare(result, expected[i], tolerance);
    std::string_view reference = "the evaluator";
    if (agreement.mismatch && tolerance > 0) {
      // A long sum in index order can itself be further from the truth than the tolerance.
      if (precise.empty()) precise = evaluate(sink, inputs, {.in_f64 = true});
      if (const Agreement second = compare(result, precise[i], tolerance); !second.mismatch) {
        agreement = second;
        reference = "the evaluator in f64";
      }
    }

    const std::string name = shown_name(sink.arg_as<Names>()[i]);
    const std::string measure = tolerance == 0
                                    ? "compared bit for bit"
                                    : fmt::format("error {:.3g}, tolerance {}", agreement.error, tolerance);
    if (const std::optional<int64_t> at = agreement.mismatch) {
      fmt::print("mismatch: {}{} is {}, and the evaluator gives {} ({})\n", name,
                 to_string(coordinates_of(*at, result.shape())), result.at(*at), expected[i].at(*at),
                 measure);
    } else {
      fmt::print("{} agrees with {} ({})\n", name, reference, measure);
    }
    agreements.push_back(agreement);
  }
  if (math != MathMode::Exact &&
      std::ranges::any_of(agreements, [](const Agreement& a) { return a.mismatch.has_value(); })) {
    fmt::print(
        stderr,
        "note: `--math {}` may round differently, which cancellation or a cast to an integer can magnify. "
        "Under `--math exact` any mismatch is a fault in Tenet.\n",
        name_of(math));
  }
  return agreements;
}

}  // namespace

Status run_model(const RunOptions& options) {
  const Compilation compilation(options.model);
  Bindings bindings = read_bindings(options.model);
  auto graph = std::make_unique<Graph>();
  const UOp sink = load_model(*graph, options.model, bindings);
  ValidatedCompilation validated(compilation.options(), options.validate);
  const std::unique_ptr<Executable> executable = compile(sink, validated.options());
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
  const std::vector<Array>& results = executable->run(bindings.inputs);

  const Names files = file_names(names);
  const bool writes = !options.output_dir.empty();
  for (size_t i = 0; !writes && i < results.size(); ++i)
    fmt::print("{}: {} = {}\n", shown_name(names[i]), type_of(results[i]), first_values(results[i]));

  std::vector<Agreement> agreements;
  if (options.check) agreements = check_results(sink, bindings.inputs, results, compilation.options().math);
  Json::List outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    const Shape& shape = results[i].shape();
    Json::Object fields = {{"name", names[i]},
                           {"file", writes ? Json(files[i]) : Json()},
                           {"dtype", name_of(results[i].dtype())},
                           {"shape", Json::List(shape.begin(), shape.end())}};
    if (options.check) {
      fields.emplace_back("check",
                          Json::Object{{"agrees", !agreements[i].mismatch}, {"error", agreements[i].error}});
      if (agreements[i].mismatch) status = Status::Wrong;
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
