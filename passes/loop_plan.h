#pragma once

// A program with loops, cut into pieces that have none at their top level. Each piece is compiled as a
// program of its own, and the host runs a loop's piece once for each step. Values pass between them by name.

#include "ir/core/typing.h"

namespace tenet {

struct LoopPlan {
  struct Loop {
    Size steps;
    /// For each carried tensor, its first value, and then the name by which the step reads it.
    std::vector<std::pair<std::string, std::string>> carried;
    /// For each sequence, likewise the whole and its row.
    std::vector<std::pair<std::string, std::string>> sequences;
    std::vector<TensorType> result_types;
  };

  struct Piece {
    /// Its inputs are the program's, none as a state, and earlier results. Its results are named for the
    /// values that they are or, in a loop, that they end as.
    UOp sink;
    std::optional<Loop> loop;
  };

  /// In order. The last is no loop, and gives the program's results.
  std::vector<Piece> pieces;
};

/// Whether a Stage::Tensor program holds an Op::Scan.
bool has_loops(UOp sink);

/// Constants and views are computed by each piece that uses them, so weights are packed for a loop's step.
LoopPlan plan_loops(UOp sink);

}  // namespace tenet
