#pragma once

#include "api/cli/model.h"
#include "api/cli/status.h"

namespace tenet::cli {

struct EmitOptions {
  ModelOptions model;
  std::string stage;       ///< if empty, none is printed
  std::string standalone;  ///< the path of a .c and a .h file to write, less the extension
  bool explain = false;
  bool validate = false;
};

/// What `--emit` takes: `emit_stages`, `dot`, and `dot:STAGE` for each of `graph_stages`.
std::vector<std::string> emit_choices();

Status emit_model(const EmitOptions& given);

}  // namespace tenet::cli
