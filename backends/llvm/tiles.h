#pragma once

// Loads and stores that transpose a tile of memory in registers.

#include <vector>

#include "backends/llvm/builder.h"

namespace tenet::llvm_ir {

/// One row for each lane of `vector`, which are a power of two. A row has at most that many elements.
struct MemoryTile {
  Value corner;    ///< a pointer
  int64_t stride;  ///< from row to row, in elements
  Type vector;
  int alignment;
};

/// Gives `count` columns.
std::vector<Value> load_columns(Builder& out, const MemoryTile& tile, int64_t count);
void store_columns(Builder& out, const MemoryTile& tile, std::vector<Value> columns);

}  // namespace tenet::llvm_ir
