#pragma once

#include "fuzz/generate/generator.h"
#include "fuzz/generate/random.h"

namespace tenet::fuzz {

/// A program that computes an instance of the rule's pattern, drawn from its guard. Several are tried, until
/// the rule fires when one is compiled. Empty if not even one could be made.
std::optional<Case> case_for_rule(Graph& graph, Random& random, const Rule& rule, MathMode math);

}  // namespace tenet::fuzz
