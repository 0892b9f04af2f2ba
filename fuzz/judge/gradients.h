#pragma once

// A program's derivative, held against central differences. Both are evaluated in f64.

#include "fuzz/generate/generator.h"
#include "fuzz/judge/differential.h"

namespace tenet::fuzz {

/// `with_vjp` of the case, with random cotangents among its inputs. Gives nothing if it has no derivative.
std::optional<Case> derivative_of(const Case& sample, Observer* observer = nullptr);

/// A gradient that is NaN in the program's own types is a fault if every output that depends on its element
/// is finite and smooth there, unless the way to one is singular (fuzz/judge/dependence.h) or a cotangent
/// overflows. Then the two are compared along one random direction. That leaves out, as unjudged, each output
/// element whose differences from either side disagree, as at a kink, and each input element whose gradient
/// is not finite. Throws Declined if values are so large that a step would be lost in them.
std::optional<Fault> gradient_fault(const Case& sample, const Case& derivative,
                                    ElementCounts* counts = nullptr);

}  // namespace tenet::fuzz
