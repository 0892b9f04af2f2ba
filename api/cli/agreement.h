#pragma once

// What `run --check` does with a run's results. Each prints what it finds.

#include "api/cli/report.h"
#include "front/quantize.h"
#include "ir/compare.h"
#include "ir/licence.h"

namespace tenet::cli {

/// Compares each result with the evaluator's.
std::vector<Agreement> check_results(UOp sink, const Inputs& inputs, std::span<const Array> results,
                                     MathMode math);

/// Adds the field `check` to the report.
bool keeps_bound(const QuantizationAudit& audit, std::span<const QuantizedProduct> products,
                 Json::Object& report);

/// How far the results are from those of the program before it was quantised. No bound is stated for this.
void print_drift(UOp unquantized, const Inputs& inputs, std::span<const Array> results);

}  // namespace tenet::cli
