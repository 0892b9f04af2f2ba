#pragma once

#include "verify/infer/grammar.h"
#include "verify/infer/search.h"

namespace tenet::infer {

/// Appends to each of `truths` whether its condition holds on each example. One that cannot be evaluated
/// there does not.
void append_truths(const Rule& rule, std::span<const Condition> conditions, const Examples& examples,
                   std::span<Bits> truths);

}  // namespace tenet::infer
