#pragma once

#include <string>
#include <vector>

#include "api/cli/status.h"

namespace tenet::cli {

struct InfoOptions {
  std::string path;
  std::vector<std::string> dimensions;  ///< each NAME=SIZE
  std::string report;
};

/// Describes a model. One that Tenet cannot run is described too, and gives Status::Ok.
Status describe_model(const InfoOptions& options);

}  // namespace tenet::cli
