#pragma once

// Checks of one compilation. The passes choose, unproved; each validator checks what they chose.

#include <memory>

#include "ir/core/licence.h"
#include "passes/observer.h"
#include "verify/validate/ledger.h"

namespace tenet {

/// Records one Check::Firing for each rule that fires: its two sides have the same type, sizes and value.
std::unique_ptr<Observer> firing_validator(Ledger& ledger, Licences licences);

/// Records Check::Schedule for each tensor that a pass replaces, and for the nests that are made of the
/// tensor graph. A replacement that regroups a reduction is also a Check::Reduction.
std::unique_ptr<Observer> tensor_validator(Ledger& ledger, Licences licences);

/// The machine type in which an instruction computes with indices.
using IndexTypes = std::function<DType(UOp instruction)>;

/// Decides Check::Bounds, Overflow, Coverage and Race, from `kernel_lowered`. By default the types are
/// those that the renderers use.
std::unique_ptr<Observer> safety_validator(Ledger& ledger, IndexTypes types = nullptr);

/// Decides Check::Order and Check::Memory, from `writes_ordered` and `memory_planned`.
std::unique_ptr<Observer> order_validator(Ledger& ledger);

/// Those four and a ValueValidator, for a compilation that was granted `licences`. They, the Graph and the
/// rules must live until the ledger is settled.
std::vector<std::unique_ptr<Observer>> all_validators(Ledger& ledger, Licences licences);

}  // namespace tenet
