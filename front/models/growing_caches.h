#pragma once

// A decoder takes its KV cache as an input, and gives it back a row longer. This spares it the copies.

#include "backends/driver/engine.h"

namespace tenet {

/// As `compile`, but on a CPU each result that only appends to an input, along a symbolic axis, is kept in
/// the program's memory. If it is passed back as that input, the next run writes only the new rows. Such a
/// result never changes, and becomes a row-major array only if something reads it. A run must be given each
/// size by name.
std::unique_ptr<Executable> compile_with_growing_caches(UOp sink, const CompileOptions& options);

}  // namespace tenet
