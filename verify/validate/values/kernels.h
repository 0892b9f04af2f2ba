#pragma once

// What the checks of loop nests and kernels share.

#include "passes/schedule/nests.h"
#include "verify/validate/ledger.h"
#include "verify/validate/values/decide.h"

namespace tenet::values {

/// Leaves one obligation for the ledger to settle, and then also records the reductions that its proof
/// matched.
void defer(Ledger& ledger, Check check, const std::string& subject,
           const std::function<ValueRuling()>& decide);

/// Of a Buffer, Param or Data, as in "buffer 7 (f32[2, 3])".
std::string name_of_buffer(UOp buffer);

/// The nests that write each buffer, in order.
std::unordered_map<UOp, UOps> nests_by_buffer(const Nests& program);
/// That all the nests of each Buffer have run before it is read or given as a result.
Ruling check_writes_come_first(const Nests& program);

/// The Local buffers of the Stages that `root` reaches.
NodeSet staged_buffers(UOp root);
/// Those that both reach.
NodeSet staged_in_both(UOp a, UOp b);

/// A kernel's argument 0. Null if it does not use it.
UOp first_argument(UOp kernel);
/// What the Loads that `root` reaches index into.
NodeSet buffers_read(UOp root);

}  // namespace tenet::values
