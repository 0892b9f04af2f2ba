#pragma once

#include "api/cli/model.h"
#include "api/cli/status.h"

namespace tenet::cli {

struct BenchOptions {
  ModelOptions model;
  double seconds = 1;
  int runs = 0;  ///< 0 is as many as fit in `seconds`
  bool profile = false;
};

Status bench_model(const BenchOptions& options);

}  // namespace tenet::cli
