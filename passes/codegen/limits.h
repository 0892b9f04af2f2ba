#pragma once

// What size variables say about where a kernel has work to do.

#include "ir/traverse.h"
#include "rules/linear_form.h"

namespace tenet {

/// Stands for `form < 0`. It uses a size variable, and reads no memory.
using Limit = LinearForm;
/// All of them hold.
using Limits = std::vector<Limit>;

/// Limits that hold wherever the bool is true.
Limits limits_of(UOp condition);
/// Limits that hold wherever an effect stores anything.
Limits limits_of_effect(UOp effect);
/// Limits that hold wherever a step of the Fold can change its total.
Limits limits_of_steps(UOp fold);

/// Limits that hold wherever either list does.
Limits shared(const Limits& a, const Limits& b);
bool implies(const Limits& known, const Limit& limit);

/// What the limits imply whatever the lane, and whatever the values of the ranges that `keeps` rejects.
Limits relaxed(const Limits& limits, const NodePredicate& keeps);

/// The bool that is true exactly where they all hold. There must be at least one.
UOp condition_of(Graph& graph, const Limits& limits);
/// A gate without the parts that `known` implies.
UOp gate_given(UOp gate, const Limits& known);
/// The same for the conditions of the `where`s that enclose a value.
UOp value_given(UOp value, const Limits& known);

/// Whether the limit holds of the first trips of `range`, and of no others.
bool ends(const Limit& limit, UOp range);
/// How many trips of `range` satisfy these limits, each of which `ends` it. It is at most the extent.
UOp live_trips(UOp range, const Limits& limits);
/// The index 1 where the limits hold, and else 0.
UOp indicator(Graph& graph, const Limits& limits);

}  // namespace tenet
