#pragma once

// Building loops and branches from code that builds their bodies, and writing them out again.

#include <functional>
#include <unordered_set>

#include "ir/core/computed_sizes.h"
#include "ir/core/typing.h"
#include "ir/program/checks.h"

namespace tenet::ops {

/// Up to so many, a loop's steps are better written out: they fuse with their neighbours, and pass through no
/// host.
inline constexpr int64_t kMostUnrolledSteps = 16;

/// From the carried tensors and a row of each sequence, the next carried tensors and then a row of each
/// collected one. It may use any other tensor too.
using LoopStep = std::function<UOps(const UOps& carried, const UOps& rows)>;

/// What a step or a side gives, or a whole loop or branch.
struct Block {
  UOps results;
  std::vector<DataCheck> checks;  ///< that it makes
  ComputedSizes sizes;            ///< that it computes, which end with it
};

/// A loop whose step is being built, on stand-ins for what it carries and for its rows.
class LoopBuilder {
 public:
  /// Throws InputError if there is no tensor in either list.
  LoopBuilder(const UOps& initial, const UOps& sequences);

  const UOps& carried() const { return carried_; }
  const UOps& rows() const { return rows_; }

  /// An Op::Scan or Op::While with this step. Each of its checks gives the first finding of any step, and a
  /// While ends at one. What does not vary from step to step is computed before the loop. But if the step
  /// may have built a loop that never ends, say which tensors are `outer` to it: such a loop then stays
  /// inside.
  Block finish(Op op, Block step, const std::unordered_set<UOp>* outer = nullptr);

 private:
  UOp carry(UOp first);
  UOps outlined(Op op, const UOps& results, const ComputedSizes& own, std::unordered_set<UOp> varying) const;

  UOps initial_;
  UOps sequences_;
  UOps carried_;
  UOps rows_;
};

/// The last carried tensors and then the collected ones (ir/core/control.h). `step` is called once.
UOps scan(const UOps& initial, const UOps& sequences, const LoopStep& step);
UOps while_loop(const UOps& initial, const UOps& sequences, const LoopStep& step);

/// The values of `scan`, with `step` called for each row. Throws InputError unless their number is fixed.
UOps unrolled_scan(const UOps& initial, const UOps& sequences, const LoopStep& step);

/// An Op::Branch. The `outer` tensors and the inputs are passed to it, and whatever else a side needs is
/// computed only if that side is taken.
Block branch(UOp condition, Block if_true, Block if_false, const std::unordered_set<UOp>& outer);

/// The function that has these parameters, which are inputs, and these results, which use no other input.
UOp function_of(const UOps& parameters, const UOps& results, std::string_view name);
/// An input that the graph does not have yet.
UOp stand_in(Graph& graph, const TensorType& type);

/// All the results of a While that has sequences, by a Scan whose step is a Branch.
UOps while_as_scan(UOp loop);

/// All the results of a loop or a branch, with each step and both sides computed in place. What those call
/// stays as it is. Throws InputError unless a loop has a fixed number of rows.
UOps written_out(UOp call);

}  // namespace tenet::ops
