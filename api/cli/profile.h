#pragma once

#include "api/cli/report.h"
#include "backends/engine.h"

namespace tenet::cli {

/// All the calls of one kernel in a run.
struct KernelTotal {
  KernelTime kernel;
  int calls = 0;
  double seconds = 0;
};

/// The slowest first. Each call counts with its median time over the runs, of which there is at least one.
std::vector<KernelTotal> time_kernels(Executable& executable, const Inputs& inputs, size_t runs);

/// Times each kernel over `runs` runs, prints how near it comes to the machine's roofline, and gives the same
/// as a field of the report.
Json profile_kernels(Executable& executable, const Inputs& inputs, size_t runs,
                     const CompileOptions& options);

/// Of values that are not empty.
double median_of(std::vector<double> values);

}  // namespace tenet::cli
