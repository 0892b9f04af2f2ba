#pragma once

#include "api/cli/report.h"
#include "backends/engine.h"

namespace tenet::cli {

/// Times each kernel over `runs` runs, prints how near it comes to the machine's roofline, and gives the same
/// as a field of the report.
Json profile_kernels(Executable& executable, const Inputs& inputs, size_t runs,
                     const CompileOptions& options);

/// Of values that are not empty.
double median_of(std::vector<double> values);

}  // namespace tenet::cli
