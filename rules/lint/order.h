#pragma once

// The reduction order, and the search for its parameters.
//
// A measure maps each term to a natural number: a constant to 0, any other leaf to 1, and a node to its
// symbol's weight plus a multiple of each operand's measure. One associative op may instead multiply, as
// `(a + 2) * (b + 2) - 2`. A measure grows with each operand, so a step that lowers it does so in any
// context, and it is blind to the swaps and regroupings that the matcher makes.
//
// The order compares by a list of measures. Each must let no remaining step grow; the steps that it makes
// smaller are then done with.

#include <vector>

#include "rules/lint/steps.h"

namespace tenet::lint {

/// The steps for which no place in such an order was found. All the others have one.
std::vector<const Step*> unordered_steps(std::vector<const Step*> steps, std::span<const Symbol> symbols);

}  // namespace tenet::lint
