#pragma once

// What `run --check` does with a run's results. Each prints what it finds.

#include "api/cli/report.h"
#include "api/cli/status.h"
#include "front/quantize.h"
#include "fuzz/judge/run_check.h"

namespace tenet::cli {

/// As `fuzz::check_run`, with progress on the standard error.
std::vector<fuzz::OutputCheck> check_results(UOp sink, const Inputs& inputs, std::span<const Array> results,
                                             const CompileOptions& options);

Status status_of(const fuzz::OutputCheck& check);
Json json_of(const fuzz::OutputCheck& check);

/// Adds the field `check` to the report.
bool keeps_bound(std::span<const double> shares, std::span<const QuantizedProduct> products,
                 Json::Object& report);

/// How far the results are from those of the program before it was quantised. No bound is stated for this.
void print_drift(UOp unquantized, const Inputs& inputs, std::span<const Array> results);

}  // namespace tenet::cli
