#pragma once

#include <string>
#include <vector>

#include "api/cli/status.h"
#include "ir/licence.h"

namespace tenet::cli {

struct SimplifyOptions {
  std::string expression;
  std::vector<std::string> variables;  ///< each NAME[:TYPE][=MIN..MAX]
  std::vector<std::string> rule_files;
  std::vector<std::string> disabled;
  MathMode math = MathMode::Default;
  bool lower = false;
  bool trace = false;
  bool profile = false;
  std::string report;
};

/// `tenet simplify`.
Status simplify(const SimplifyOptions& options);

}  // namespace tenet::cli
