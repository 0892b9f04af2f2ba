#pragma once

// Any contraction as a matrix product: the loops that one operand uses are merged into rows, those that the
// other uses into columns, and the fold's into a depth. So a convolution needs no copy of its patches.

#include "passes/opt/heuristics/group_tile_model.h"
#include "passes/opt/heuristics/tuning.h"

namespace tenet {

struct Product {
  Ints outer;  ///< of the nest, outside the rows and columns
  Ints rows;
  Ints columns;
  Ints terms;
  ProductShape shape;
};

/// Of an End and its Fold. Empty unless the operands have enough rows and columns to be worth tiles.
std::optional<Product> product_in(UOp nest, UOp fold, const Tuning& tuning);

/// What a Fold takes its terms from: Index nodes, and its inner product.
UOps factors_of(UOp fold);

/// Of the contraction within a Fold's inner product. It is 0 if there is none.
int64_t inner_depth_of(UOp fold);

}  // namespace tenet
