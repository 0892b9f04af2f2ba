#pragma once

// The parts of the default chooser of loop actions. Costs are rough counts of processor cycles.

#include "passes/opt/actions.h"

namespace tenet {

inline constexpr double kTranscendentalCycles = 15;
inline constexpr double kGatherCyclesPerLane = 1.5;

/// Loops that have a tail. They are peeled last, because peeling copies the code inside them.
using RaggedLoops = Ints;

/// Gives a contraction a register tile, and packs its operands. Does nothing, and gives false, unless the
/// kernel is one that vectors across its results suit.
bool tile_contraction(KernelEditor& editor, const std::vector<bool>& constant, RaggedLoops& ragged);

/// Vectorises each loop nest and fold along its cheapest loop.
void vectorize_loops(KernelEditor& editor, const std::vector<bool>& constant, RaggedLoops& ragged);

/// Makes tasks of the outer loops of a kernel that is large enough to repay waking the cores.
void spread_over_cores(KernelEditor& editor);

/// Whether a kernel of this cost is worth sharing between the Target's cores.
bool worth_sharing(double cycles, const Target& target);

/// How many values of the widest type among the nodes fill a vector register.
int64_t lanes_for(const UOps& nodes, const Target& target);

/// Splits `id` into a loop over groups of `count` vectors, and gives the new inner loops, outermost first.
Ints split_into_vectors(KernelEditor& editor, int64_t id, int64_t lanes, int64_t count, RaggedLoops& ragged);

/// Splits a loop by `amount`, noting if that leaves a tail, and gives the inner loop.
int64_t split_noting_tail(KernelEditor& editor, int64_t id, int64_t amount, RaggedLoops& ragged);

/// Whether an Index reads one of the kernel's constant arguments.
bool reads_constant(UOp access, const std::vector<bool>& constant);

/// Stages the load of `access` over those of `loops` that it uses, in their order.
void pack_operand(KernelEditor& editor, UOp access, const Ints& loops);

Ints ids_of(std::span<const UOp> ranges);

}  // namespace tenet
