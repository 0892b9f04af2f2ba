#pragma once

// A program with loops, branches or computed sizes, cut into pieces that have none at their top level. Each
// piece is compiled as a program of its own, and the host decides how often to run it. Values pass between
// them by name, and a computed size is the result that has its name.

#include "ir/core/typing.h"

namespace tenet {

struct ControlPlan {
  /// The piece is a loop's step.
  struct Loop {
    std::optional<Size> steps;
    bool stops_early;  ///< as soon as the first carried tensor is false
    /// For each carried tensor, its first value, and then the name by which the step reads it.
    std::vector<std::pair<std::string, std::string>> carried;
    /// For each sequence, likewise the whole and its row.
    std::vector<std::pair<std::string, std::string>> sequences;
    std::vector<TensorType> result_types;
  };

  /// The piece is one side of a branch. The other side's results have the same names.
  struct Side {
    std::string condition;
    bool runs_if;
  };

  struct Piece {
    /// Its inputs are the program's, none as a state, and earlier results. Its results are named for the
    /// values that they are or, in a loop, that they end as.
    UOp sink;
    std::optional<Loop> loop;
    std::optional<Side> side;
    bool computes_size = false;  ///< as its last result
  };

  /// In order. The last runs once, and gives the program's results.
  std::vector<Piece> pieces;
};

/// Constants and views are computed by each piece that uses them, so weights are packed for a loop's step.
ControlPlan plan_control(UOp sink);

}  // namespace tenet
