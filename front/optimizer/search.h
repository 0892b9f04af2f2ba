#pragma once

// Gives each value the cheapest definition that is found for its normal form.

#include "front/optimizer/importer.h"
#include "front/optimizer/network.h"
#include "front/optimizer/optimize.h"

namespace tenet::optimizer {

/// Brings each value to its normal form under these rules, and then changes definitions while that lowers the
/// cost. Where one of `insisted` has fired, its result is written whatever it costs.
///
/// A value gets only a definition whose own import has the same normal form. So every change is a chain of
/// proved firings, some of them read backwards.
void improve(Network& network, NodeImporter& importer, std::span<const Rule* const> rules,
             std::span<const Rule* const> insisted, Licences licences, Changes& changes);

}  // namespace tenet::optimizer
