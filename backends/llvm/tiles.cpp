// With `side` the row length rounded up to a power of two, `side` vectors hold the tile as a line of squares:
// vector v has the rows v, v + side, and so on. Transposing each square then gives the columns.

#include "backends/llvm/tiles.h"

#include <algorithm>
#include <bit>

namespace tenet::llvm_ir {
namespace {

/// Shuffles within 16 bytes are the cheapest, and a load or store can place 16 bytes by itself.
constexpr int64_t kCheapBytes = 16;

int64_t side_for(int64_t count) { return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count))); }

Value shuffle(Builder& out, const Value& a, const Value& b, int64_t lanes, const auto& source_of) {
  std::string mask;
  for (int64_t lane = 0; lane < lanes; ++lane)
    mask += fmt::format("{}i32 {}", lane == 0 ? "" : ", ", source_of(lane));
  return out.emit({a.type.element, lanes}, "shufflevector {}, {}, <{} x i32> <{}>", a, b, lanes, mask);
}

/// Each round swaps the off-diagonal blocks of one size.
void transpose_squares(Builder& out, std::vector<Value>& vectors) {
  const int64_t lanes = vectors[0].type.lanes;
  for (int64_t block = 1; block < std::ssize(vectors); block *= 2) {
    for (int64_t v = 0; v < std::ssize(vectors); ++v) {
      if ((v & block) != 0) continue;
      const Value a = vectors[v];
      const Value b = vectors[v + block];
      vectors[v] =
          shuffle(out, a, b, lanes, [&](int64_t i) { return (i & block) == 0 ? i : lanes + i - block; });
      vectors[v + block] =
          shuffle(out, a, b, lanes, [&](int64_t i) { return (i & block) == 0 ? i + block : lanes + i; });
    }
  }
}

Value row_pointer(Builder& out, const MemoryTile& tile, int64_t row, int64_t column) {
  return out.emit({"ptr"}, "getelementptr {}, {}, i64 {}", tile.vector.element, tile.corner,
                  row * tile.stride + column);
}

/// `count` is at least 2.
std::vector<Value> load_strip(Builder& out, const MemoryTile& tile, int64_t first, int64_t count) {
  const int64_t side = side_for(count);
  const Type row_type{tile.vector.element, count};
  std::vector<Value> vectors;
  for (int64_t v = 0; v < side; ++v) {
    std::vector<Value> parts;
    for (int64_t row = v; row < tile.vector.lanes; row += side) {
      const Value part = out.emit(row_type, "load {}, {}, align {}", row_type,
                                  row_pointer(out, tile, row, first), tile.alignment);
      parts.push_back(count == side ? part : shuffle(out, part, part, side, std::identity()));
    }
    for (; parts.size() > 1; parts.resize(parts.size() / 2)) {
      for (size_t i = 0; i < parts.size() / 2; ++i)
        parts[i] = shuffle(out, parts[2 * i], parts[2 * i + 1], 2 * parts[2 * i].type.lanes, std::identity());
    }
    vectors.push_back(parts[0]);
  }
  transpose_squares(out, vectors);
  vectors.resize(count);
  return vectors;
}

}  // namespace

std::vector<Value> load_columns(Builder& out, const MemoryTile& tile, int64_t count) {
  const int64_t strip = kCheapBytes / tile.alignment;
  std::vector<Value> columns;
  while (std::ssize(columns) < count) {
    const int64_t left = count - std::ssize(columns);
    const int64_t taken = left == strip + 1 ? left : std::min(left, strip);
    std::ranges::copy(load_strip(out, tile, std::ssize(columns), taken), std::back_inserter(columns));
  }
  return columns;
}

void store_columns(Builder& out, const MemoryTile& tile, std::vector<Value> columns) {
  const int64_t count = std::ssize(columns);
  const int64_t side = side_for(count);
  columns.resize(side, Value(columns.back()));
  transpose_squares(out, columns);
  for (int64_t row = 0; row < tile.vector.lanes; ++row) {
    const Value part = out.slice(columns[row % side], row - row % side, count);
    out.statement("store {}, {}, align {}", part, row_pointer(out, tile, row, 0), tile.alignment);
  }
}

}  // namespace tenet::llvm_ir
