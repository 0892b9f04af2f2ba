#pragma once

#include <memory>

#include "passes/codegen/linear.h"
#include "passes/observer.h"
#include "verify/validate/ledger.h"

namespace tenet {

/// The machine type in which an instruction computes with indices.
using IndexTypes = std::function<DType(UOp instruction)>;

/// Decides Check::Bounds, Overflow, Coverage and Race, from `kernel_lowered`. By default the types are
/// those that the renderers use.
std::unique_ptr<Observer> safety_validator(Ledger& ledger, IndexTypes types = nullptr);

}  // namespace tenet
