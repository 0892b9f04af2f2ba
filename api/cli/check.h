#pragma once

#include <string>

#include "api/cli/status.h"

namespace tenet::cli {

struct CheckOptions {
  bool no_cache = false;
  std::string report;
};

/// `tenet check`.
Status check_installation(const CheckOptions& options);

}  // namespace tenet::cli
