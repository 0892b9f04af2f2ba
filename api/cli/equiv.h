#pragma once

#include <string>
#include <vector>

#include "api/cli/status.h"
#include "ir/licence.h"

namespace tenet::cli {

struct CompareOptions {
  std::string first;
  std::string second;
  std::vector<std::string> dimensions;  ///< each as for `compile`
  MathMode math = MathMode::Exact;
  double timeout = 120;
  std::string output_dir;
  std::string smt_lib;
  std::string report;
};

/// `tenet equiv`.
Status compare_programs(const CompareOptions& options);

}  // namespace tenet::cli
