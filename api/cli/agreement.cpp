#include "api/cli/agreement.h"

#include <algorithm>

#include "front/names.h"
#include "ir/evaluator.h"
#include "ir/traverse.h"
#include "ir/typing.h"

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

}  // namespace

std::vector<Agreement> check_results(UOp sink, const Inputs& inputs, std::span<const Array> results,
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

bool keeps_bound(const QuantizationAudit& audit, std::span<const QuantizedProduct> products,
                 Json::Object& report) {
  for (size_t i = 0; i < products.size(); ++i) {
    if (audit.shares[i] <= 1) continue;
    fmt::print("mismatch: the error of quantised product {}, a {}, is {:.3g} times its bound\n", i + 1,
               type_of(products[i].original), audit.shares[i]);
  }
  const double worst = std::ranges::max(audit.shares);
  if (worst <= 1)
    fmt::print("each quantised product keeps its bound (the worst error is {:.3g} of it)\n", worst);
  report.emplace_back("check", Json::Object{{"agrees", worst <= 1}, {"share_of_bound", worst}});
  return worst <= 1;
}

void print_drift(UOp unquantized, const Inputs& inputs, std::span<const Array> results) {
  const std::vector<Array> expected = evaluate(unquantized, inputs);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!is_float(results[i].dtype())) continue;
    fmt::print("quantising changes {} by {:.3g} of its greatest value\n",
               shown_name(unquantized.arg_as<Names>()[i]), compare(results[i], expected[i], 1).error);
  }
}

}  // namespace tenet::cli
