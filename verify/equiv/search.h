#pragma once

// Looks for an input on which two programs differ, by running them as written in the evaluator.

#include "verify/equiv/equiv.h"
#include "verify/equiv/trial_inputs.h"
#include "verify/smt/deadline.h"

namespace tenet::equiv {

struct Mismatch {
  size_t part;         ///< of the claim
  std::string detail;  ///< how a result differs
  Difference difference;
};

/// Tries an ordinary input, the leads, then random inputs, until some of the `open` parts fail. Gives the
/// first check that fails on that input, or else the results that differ. The parts are ascending.
std::vector<Mismatch> find_difference(const Claim& claim, std::span<const size_t> open,
                                      std::span<const Lead> leads, Licences licences,
                                      const Deadline& deadline);

/// Inputs with these sizes that pass the premises.
std::optional<Inputs> find_valid_inputs(const Claim& claim, const SizeValues& sizes,
                                        const Deadline& deadline);

}  // namespace tenet::equiv
