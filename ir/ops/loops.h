#pragma once

// Loops over the first axis of some tensors.

#include <functional>

#include "ir/core/node.h"

namespace tenet::ops {

/// From the carried tensors and a row of each sequence, the next carried tensors and then a row of each
/// collected one. It may use any other tensor too.
using ScanStep = std::function<UOps(const UOps& carried, const UOps& rows)>;

/// The last carried tensors and then the collected ones, as an Op::Scan. `step` is called once, on stand-ins.
UOps scan(const UOps& initial, const UOps& sequences, const ScanStep& step);

/// The same values, with `step` called for each row. Throws InputError unless their number is fixed.
UOps unrolled_scan(const UOps& initial, const UOps& sequences, const ScanStep& step);

/// The value of an Op::Scan whose function calls no other, with its steps written out.
UOp unrolled(UOp scan);

}  // namespace tenet::ops
