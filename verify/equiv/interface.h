#pragma once

// Matches the inputs of two programs, and turns the ways of calling them into claims.

#include "verify/equiv/claim.h"
#include "verify/equiv/equiv.h"

namespace tenet::equiv {

/// One way to call both programs.
struct Call {
  Claim claim;
  /// If the second program refuses such a call, why. The claim is then about the first alone.
  std::string refusal;
  /// The sizes at which it does so.
  SizeValues sizes;
  /// Unless it is empty, why a proof of the claim would not be enough.
  std::string gap;
};

/// The programs are equivalent if the claims of all these calls hold, and none has a refusal or a gap. Throws
/// InputError if they cannot be matched.
std::vector<Call> calls_of(const ComparedProgram& first, const ComparedProgram& second, Licences licences);

}  // namespace tenet::equiv
