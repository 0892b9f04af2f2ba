#pragma once

#include "api/cli/model.h"
#include "api/cli/status.h"

namespace tenet::cli {

struct ViewOptions {
  ModelOptions model;
  std::string output = "trace.html";
  bool no_run = false;
  bool no_validate = false;
};

/// `tenet view`. If the compilation or the run fails, it writes the page as far as it got, and then throws.
Status view_model(const ViewOptions& options);

}  // namespace tenet::cli
