#pragma once

// Chooses conditions that tell the examples on which a rule holds from those on which it fails.

#include <llvm/ADT/BitVector.h>

#include <functional>
#include <span>
#include <vector>

namespace tenet::infer {

/// A subset of some numbered examples. Sets that are combined must be of the same examples.
using Bits = llvm::BitVector;

/// A condition, by the examples that it admits.
struct Option {
  size_t condition;
  int cost;
  const Bits* holding;
  const Bits* failing;
};

/// Conditions that must all hold, in ascending order.
using Conjunction = std::vector<size_t>;

struct Search {
  std::vector<Option> options;
  Bits wanted;  ///< the holding examples that count
  size_t most_conditions;
  /// Is given a conjunction and the wanted examples that it admits.
  std::function<bool(const Conjunction&, const Bits& admitted)> is_acceptable;
};

/// The acceptable conjunction that admits no failing example and the most wanted ones, less a little for its
/// cost. It has no condition that could be dropped. The search is exhaustive up to two conditions, and
/// follows the most promising ones beyond that. Empty if it finds none.
Conjunction best_conjunction(const Search& search);

}  // namespace tenet::infer
