#pragma once

#include <memory>

#include "ir/core/licence.h"
#include "passes/observer.h"
#include "verify/validate/ledger.h"

namespace tenet {

/// Records one Check::Firing for each rule that fires: its two sides have the same type, sizes and value.
std::unique_ptr<Observer> firing_validator(Ledger& ledger, Licences licences);

}  // namespace tenet
