#pragma once

#include <llvm/Analysis/TargetTransformInfo.h>

namespace tenet {

/// Writes out, lane by lane, each masked load, store, gather and scatter for which the processor has no
/// instruction. A lane that is off accesses a word on the stack. LLVM would give each lane a branch, and is
/// slow to allocate registers over so many blocks. What a load gives in such a lane must be zero.
/// A masked store that the processor is slow at gets a branch to a plain one, for when its mask is full.
void expand_masked_accesses(llvm::Function& function, const llvm::TargetTransformInfo& processor);

}  // namespace tenet
