#pragma once

// The claims that are made of a traced program. Each function records its obligations.

#include "verify/validate/safety/trace.h"
#include "verify/validate/validator.h"

namespace tenet::safety {

struct Subject {
  const Trace& trace;
  Symbols& symbols;
  Ledger& ledger;
  const std::string& name;

  /// `answer` is that of a search for a fault, which `fault` describes. It is not called if there is none.
  void record(Check check, const Answer& answer, const std::function<std::string()>& fault) const;
};

// accesses.cpp
void check_bounds(const Subject& subject);
void check_overflow(const Subject& subject, const IndexTypes& index_type);

// races.cpp
void check_races(const Subject& subject);

// coverage.cpp
/// That every task with work is launched, and that the program stores to each element that `kernel` does.
void check_coverage(const Subject& subject, UOp kernel);

}  // namespace tenet::safety
