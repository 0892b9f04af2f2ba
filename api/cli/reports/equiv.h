#pragma once

// The forms in which `tenet equiv` reports on each output. docs/equiv.md describes them.

#include "api/cli/reports/json.h"
#include "api/cli/status.h"

namespace tenet::cli {

/// The two files' names.
struct ComparedFiles {
  std::string first;
  std::string second;
};

/// Its lines, as the command prints them.
std::string verdict_text(const Equivalence::OutputVerdict& output, const ComparedFiles& files);
Json verdict_entry(const Equivalence::OutputVerdict& output);

std::string junit_report(const Equivalence& result, const ComparedFiles& files);
Json sarif_report(const Equivalence& result, const ComparedFiles& files);

}  // namespace tenet::cli
