#pragma once

#include <memory>

#include "ir/core/licence.h"
#include "passes/observer.h"
#include "verify/validate/ledger.h"

namespace tenet {

/// Records Check::Schedule for each tensor that a pass replaces, and for the nests that are made of the
/// tensor graph. A replacement that regroups a reduction is also a Check::Reduction.
std::unique_ptr<Observer> tensor_validator(Ledger& ledger, Licences licences);

}  // namespace tenet
