#pragma once

// A program's derivative, held against central differences. Both are evaluated in f64.

#include "fuzz/generate/generator.h"
#include "fuzz/judge/differential.h"

namespace tenet::fuzz {

/// `with_vjp` of the case, with random cotangents among its inputs. Gives nothing if it has no derivative.
std::optional<Case> derivative_of(const Case& sample, Observer* observer = nullptr);

/// Compares the two along one random direction. It leaves out each output element whose differences from
/// either side disagree, as at a kink, and each input element whose gradient is not finite. Throws Declined
/// if values are so large that a step would be lost in them.
std::optional<Fault> gradient_fault(const Case& sample, const Case& derivative);

}  // namespace tenet::fuzz
