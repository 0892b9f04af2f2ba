#pragma once

// What the parts of the default chooser of loop actions share. Costs are rough counts of processor cycles.

#include "passes/opt/actions.h"
#include "passes/opt/heuristics/decisions.h"

namespace tenet {

inline constexpr double kTranscendentalCycles = 15;
inline constexpr double kGatherCyclesPerLane = 1.5;
inline constexpr double kTransposeCyclesPerLane = 0.5;
/// An imbalance that is not worth any cost to remove.
inline constexpr double kSlightImbalance = 1.05;
inline constexpr int64_t kNoLoop = -1;

/// What the parts share while they work on one kernel.
struct Tuning {
  KernelEditor& editor;
  const std::vector<bool>& constant;
  Decisions& decisions;
  /// Loops that have a tail. They are peeled last, because peeling copies the code inside them.
  Ints ragged;
  /// They wait for the other actions, which they would hinder.
  std::vector<Action> prefetches;
  /// Whether it may split a fold between groups. A kernel that came of that may not do so again.
  bool may_add_kernels = true;

  const Target& target() const { return editor.context().target(); }

  // These edit loops by their ids. Where there is no such loop, or the edit is not legal, nothing happens.

  /// 1 if there is no such loop.
  int64_t extent(int64_t id) const;
  /// Gives a new inner loop of `amount` trips, or kNoLoop if that is 1.
  int64_t try_split(int64_t id, int64_t amount);
  /// Splits, and applies the action to the inner loop, which takes fewer trips if the loop has no more.
  void split_off(int64_t id, int64_t amount, Action::Kind kind);
  void assign(int64_t id, Action::Kind kind);
  /// Of neighbours, outermost first. Gives the loop that is left.
  int64_t merge(const Ints& ids);
  /// Moves these loops of one binder, in this order, outside its others or inside them.
  void move_outside(const Ints& ids) { move(ids, true); }
  void move_inside(const Ints& ids) { move(ids, false); }

 private:
  void move(Ints ids, bool outside);
};

/// Of the nodes, for all their runs.
double estimated_cycles(const UOps& nodes);

/// The most work that any core does, over the mean. A fraction of a task stands for a short last one.
double imbalance(double tasks, const Target& target);

/// Whether a kernel of this cost is worth sharing between the Target's cores.
bool worth_sharing(double cycles, const Target& target);

/// How many values of the widest type among the nodes fill a vector register.
int64_t lanes_for(const UOps& nodes, const Target& target);

/// Splits `id` into a loop over groups of `count` vectors, and gives the new inner loops, outermost first.
Ints split_into_vectors(Tuning& tuning, int64_t id, int64_t lanes, int64_t count);

/// Splits a loop by `amount`, noting if that leaves a tail, and gives the inner loop.
int64_t split_noting_tail(Tuning& tuning, int64_t id, int64_t amount);

/// Whether an Index reads one of the kernel's constant arguments.
bool reads_constant(UOp access, const std::vector<bool>& constant);

/// Stages the load of `access` over those of `loops` that it uses, in their order.
void pack_operand(KernelEditor& editor, UOp access, const Ints& loops);

Ints ids_of(std::span<const UOp> ranges);

/// One loop of each End or Fold, which names it through the edits to the others.
Ints first_loops(UOp kernel, Op binder);

}  // namespace tenet
