#pragma once

#include "fuzz/generate/generator.h"
#include "fuzz/judge/differential.h"

namespace tenet::fuzz {

/// Judges what an optimiser made of a case's model, as `tenet equiv --math fast` does. A pair that is neither
/// proved nor further apart than `tolerance` counts as unjudged. If they differ on other inputs than the
/// case's, `witness` gets those. Throws Declined if Tenet cannot read the result.
std::optional<Fault> optimizer_fault(const Case& sample, const std::string& optimized, double tolerance,
                                     ElementCounts* counts, Inputs* witness);

}  // namespace tenet::fuzz
