#pragma once

// What size variables say about where a kernel has work to do.

#include "ir/core/traverse.h"
#include "rules/engine/linear_form.h"

namespace tenet {

/// Stands for `form < 0`. It uses a size variable, and reads no memory.
using LoopGuard = LinearForm;
/// All of them hold.
using LoopGuards = std::vector<LoopGuard>;

/// Guards that hold wherever the bool is true.
LoopGuards guards_of(UOp condition);
/// Guards that hold wherever an effect stores anything.
LoopGuards guards_of_effect(UOp effect);
/// Guards that hold wherever a step of the Fold can change its total.
LoopGuards guards_of_steps(UOp fold);

/// Guards that hold wherever either list does.
LoopGuards shared(const LoopGuards& a, const LoopGuards& b);
bool implies(const LoopGuards& known, const LoopGuard& guard);

/// What the guards imply whatever the lane, and whatever the values of the ranges that `keeps` rejects.
LoopGuards relaxed(const LoopGuards& guards, const NodePredicate& keeps);

/// The bool that is true exactly where they all hold. There must be at least one.
UOp condition_of(Graph& graph, const LoopGuards& guards);
/// A gate without the parts that `known` implies.
UOp gate_given(UOp gate, const LoopGuards& known);
/// The same for the conditions of the `where`s that enclose a value.
UOp value_given(UOp value, const LoopGuards& known);

/// Whether the guard holds of the first trips of `range`, and of no others.
bool ends(const LoopGuard& guard, UOp range);
/// How many trips of `range` satisfy these guards, each of which `ends` it. It is at most the extent.
UOp live_trips(UOp range, const LoopGuards& guards);
/// The same for one guard, if it `ends` the range and uses no other. It may exceed the extent.
std::optional<Size> live_size(UOp range, const LoopGuard& guard);
/// The index 1 where the guards hold, and else 0.
UOp indicator(Graph& graph, const LoopGuards& guards);

}  // namespace tenet
