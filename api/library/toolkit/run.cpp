#include <algorithm>

#include "api/library/tensors/lazy.h"
#include "api/library/toolkit/bound_model.h"
#include "api/library/toolkit/validator.h"
#include "fuzz/judge/run_check.h"
#include "ir/eval/compare.h"
#include "ir/eval/evaluator.h"

namespace tenet::api {
namespace {

/// `values` are the results of `sink`: the outputs, and then each quantised product.
void add_checks(RunReport& report, const BoundState& state, UOp sink, std::span<const Array> values,
                const RunOptions& options) {
  const Inputs& inputs = state.bindings.inputs;
  const std::span<const Array> results = values.first(report.outputs.size());
  const std::vector<tenet::fuzz::OutputCheck> checks =
      tenet::fuzz::check_run(with_findings(sink, state.program.checks), inputs, results, state.compile,
                             [&](std::string_view step, int64_t done, int64_t total) {
                               tell(options.on_check_progress, step, done, total);
                             });
  for (size_t i = 0; i < results.size(); ++i)
    report.outputs[i].check = {checks[i].has_evaluators_bits, checks[i].error, checks[i].mismatch,
                               checks[i].unjudged};

  const auto& [original, products] = state.quantization;
  if (products.empty()) return;
  const std::vector<double> shares =
      audit_quantization(original, products, values.subspan(results.size()), inputs);
  for (size_t i = 0; i < products.size(); ++i)
    report.products.push_back({format_as(type_of(products[i].original)), shares[i]});
  const std::vector<Array> unquantized = evaluate(original, inputs);
  for (size_t i = 0; i < results.size(); ++i) {
    if (is_float(results[i].dtype())) report.outputs[i].drift = compare(results[i], unquantized[i], 1).error;
  }
}

}  // namespace

bool RunReport::holds() const {
  return (!validation || validation->verdict() == Verdict::Proved) &&
         std::ranges::all_of(outputs,
                             [](const Output& output) { return !output.check || output.check->agrees(); }) &&
         std::ranges::all_of(products,
                             [](const ProductAudit& product) { return product.share_of_bound <= 1; });
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the last copy lets go of the weights
RunReport run(BoundModel model, const RunOptions& options) {
  return with_state(model, [&](BoundState& state) {
    if (options.check && state.compile.backend != state.options.backend)
      refuse("a run on a registered Backend cannot be checked; fuzz it instead");
    UOps audited;
    for (const QuantizedProduct& product : state.quantization.products) {
      if (options.check) audited.push_back(product.quantized);
    }
    Validator validator(state.compile, options.validate);
    const UOp sink = with_extra_results(state.program.sink, audited);
    const std::unique_ptr<Executable> executable =
        compile_checked(sink, state.program.checks, validator.options(), compiler_for(state.options));
    RunReport report{validator.settle()};
    tell(options.on_compiled, report.validation);
    // Code that is known to be wrong may write anywhere.
    if (report.validation && report.validation->verdict() == Verdict::Refuted) return report;
    if (!options.check && !options.validate) free_graph(model);

    const std::vector<Array>& values = executable->run(state.bindings.inputs);
    for (size_t i = 0; i < state.outputs.size(); ++i)
      report.outputs.push_back({state.outputs[i], tensor_of(values[i])});
    tell(options.on_outputs, report.outputs);
    if (options.check) add_checks(report, state, sink, values, options);
    return report;
  });
}

}  // namespace tenet::api
