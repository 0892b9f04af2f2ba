#pragma once

#include "backends/engine.h"
#include "backends/program.h"

namespace tenet {

/// Builds the LLVM programs of a Stage::KernelGraph, given by kernel, and gives its buffers memory.
/// Calls that depend on no input run now, and never again.
std::unique_ptr<Executable> link_for_cpu(UOp kernel_graph,
                                         const std::unordered_map<UOp, ProgramSpec>& programs, int threads);

}  // namespace tenet
