#pragma once

#include <memory>

#include "passes/observer.h"
#include "verify/validate/ledger.h"

namespace tenet {

/// Decides Check::Order and Check::Memory, from `writes_ordered` and `memory_planned`.
std::unique_ptr<Observer> order_validator(Ledger& ledger);

}  // namespace tenet
