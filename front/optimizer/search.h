#pragma once

// Gives each value the cheapest definition that is found for its normal form.

#include "front/optimizer/importer.h"
#include "front/optimizer/network.h"
#include "front/optimizer/optimize.h"

namespace tenet::optimizer {

struct SearchStage {
  std::vector<const Rule*> rules;
  std::vector<const Rule*> insisted;  ///< where one has fired, its result is written whatever it costs
  Licences licences;
  /// Whether normalisations are inlined, and so have the form of those that a model writes out. No rule can
  /// say that, since their definitions count elements.
  bool unfolds_norms = false;
};

/// Brings each value to its normal form under the rules, and then changes definitions while that lowers the
/// cost.
///
/// A value gets only a definition whose own import has the same normal form. So every change is a chain of
/// proved firings, some of them read backwards.
void improve(Network& network, NodeImporter& importer, const SearchStage& stage, Changes& changes);

}  // namespace tenet::optimizer
