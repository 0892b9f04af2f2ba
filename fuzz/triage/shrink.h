#pragma once

#include "fuzz/campaign/subject.h"

namespace tenet::fuzz {

struct FailingCase {
  Case sample;
  Fault fault;
};

/// A case with fewer ops, smaller shapes, plainer values and fewer loop actions, which fails in the same kind
/// of way. The work is bounded by a count of trials, so the result repeats.
FailingCase shrink(const FailingCase& failing, const Trials& trials);

}  // namespace tenet::fuzz
