#include "backends/llvm/x86_passes.h"

#include <algorithm>
#include <array>

namespace tenet {
namespace {

/// In version 22 it also turns mask moves into older instructions, which then read the wrong register or lose
/// a mask that is still in use.
constexpr std::string_view kFaultyPass = "Compressing EVEX";

/// These serve what no kernel has: atomics, matrix tiles, library calls, garbage collection, exceptions,
/// debug information, instrumentation and hardening. Each would still ask for its analyses.
constexpr auto kIdlePasses = std::to_array<std::string_view>(
    {"Expand Atomic instructions",
     "Lower AMX intrinsics",
     "Lower AMX type for load/store",
     "Type-Based Alias Analysis",
     "Merge contiguous icmps into a memcmp",
     "Expand memcmp() to load/stores",
     "Lower Garbage Collection Instructions",
     "Shadow Stack GC Lowering",
     "Replace intrinsics with calls to vector library",
     "Partially inline calls to library functions",
     "Instrument function entry/exit with calls to e.g. mcount() (post inlining)",
     "Expand indirectbr instructions",
     "Exception handling preparation",
     "ObjC ARC contraction",
     "Prepare callbr",
     "Safe Stack instrumentation pass",
     "Local Dynamic TLS Access Clean-up",
     "Merge disjoint stack slots",
     "X86 speculative load hardening",
     "X86 DynAlloca Expander",
     "Tile Register Pre-configure",
     "Tile Register Configure",
     "X86 Lower Tile Copy",
     "Register Allocation Pass Scoring",
     "X86 Load Value Injection (LVI) Load Hardening",
     "Remove Redundant DEBUG_VALUE analysis",
     "Fixup Statepoint Caller Saved",
     "Insert KCFI indirect call checks",
     "Analyze Machine Code For Garbage Collection",
     "Insert fentry calls",
     "Insert XRay ops",
     "Implement the 'patchable-function' attribute",
     "X86 Indirect Branch Tracking",
     "X86 Atom pad short functions",
     "Contiguously Lay Out Funclets",
     "Remove Loads Into Fake Uses",
     "StackMap Liveness Analysis",
     "Live DEBUG_VALUE analysis",
     "Machine Sanitizer Binary Metadata",
     "Stack Frame Layout Analysis",
     "X86 Speculative Execution Side Effect Suppression",
     "X86 Indirect Thunks",
     "X86 Return Thunks",
     "X86 Load Value Injection (LVI) Ret-Hardening",
     "Pseudo Probe Inserter"});

/// These tune branchy scalar code, or simplify addresses that x86 computes for free. They take time, and make
/// no workload of `./run bench` faster.
constexpr auto kUnprofitablePasses = std::to_array<std::string_view>(
    {"Canonicalize Freeze Instructions in Loops", "Loop Strength Reduction", "Constant Hoisting",
     "Early Tail Duplication", "Early If-Conversion", "Machine InstCombiner", "X86 cmov Conversion",
     "X86 LEA Optimize", "X86 Optimize Call Frame", "X86 Avoid Store Forwarding Blocks",
     "Machine Loop Invariant Code Motion", "PostRA Machine Sink", "Shrink Wrapping analysis",
     "Tail Duplication", "Post RA top-down list latency scheduler", "Machine Late Instructions Cleanup Pass",
     "Machine code sinking", "Control Flow Optimizer", "Live Range Shrink"});

/// It is a tenth of the code generator's time. With AVX2 it gains 2% on the workload norm_gelu, and nothing
/// on the others. SSE2 needs it.
constexpr std::string_view kScheduler = "Machine Instruction Scheduler";

}  // namespace

bool is_left_out_on_x86(std::string_view pass, bool has_avx2) {
  return pass.starts_with(kFaultyPass) || (has_avx2 && pass == kScheduler) ||
         std::ranges::count(kIdlePasses, pass) > 0 || std::ranges::count(kUnprofitablePasses, pass) > 0;
}

}  // namespace tenet
