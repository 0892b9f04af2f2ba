#pragma once

// Looks for an input on which two programs differ, by running them as written in the evaluator.

#include "verify/equiv/deadline.h"
#include "verify/equiv/equiv.h"

namespace tenet::equiv {

/// The part of an input that a solver has proposed.
struct Lead {
  struct Element {
    std::string input;
    Ints index;
    Scalar value;
  };

  SizeValues sizes;
  std::vector<Element> elements;
};

struct Mismatch {
  size_t position;  ///< of the result
  Difference difference;
};

/// Tries an ordinary input, the leads, then random inputs. Gives those of the `open` results that differ on
/// the first input on which any does. The Sinks have their results in one order.
std::vector<Mismatch> find_difference(UOp first, UOp second, std::span<const size_t> open,
                                      std::span<const Lead> leads, Licences licences,
                                      const Deadline& deadline);

}  // namespace tenet::equiv
