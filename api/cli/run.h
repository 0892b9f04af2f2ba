#pragma once

#include "api/cli/model.h"
#include "api/cli/status.h"

namespace tenet::cli {

struct RunOptions {
  ModelOptions model;
  std::string output_dir;  ///< if empty, the first values of each output are printed instead
  bool check = false;
  bool validate = false;
};

Status run_model(const RunOptions& options);

}  // namespace tenet::cli
