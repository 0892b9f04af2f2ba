#include "passes/opt/banks.h"

#include <algorithm>
#include <numeric>

#include "ir/core/build.h"
#include "passes/codegen/threads.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

constexpr int64_t kChunkBytes = 16;
constexpr int64_t kChunksInLine = 8;

/// Where the element at these indices is kept within its row or, with `sign` -1, which one is kept there.
UOp rotated(UOp stage, std::span<const UOp> indices, int64_t sign) {
  const int64_t chunk = kChunkBytes / byte_size(stage.dtype());
  const int64_t chunks = stage.shape().back() / chunk;
  // Unrotated, this many of any 8 rows would start at the same place.
  const int64_t clashes = std::gcd(chunks, kChunksInLine);
  const UOp row = indices[indices.size() - 2];
  const UOp column = indices.back();
  const UOp turn = floor_mod(floor_div(row, kChunksInLine / clashes), clashes);
  return floor_mod(floor_div(column, chunk) + turn * sign + chunks, chunks) * chunk +
         floor_mod(column, chunk);
}

}  // namespace

bool has_bank_conflicts(const TensorType& stage) {
  return stage.shape.size() >= 2 && element_count(stage.shape) > 0 &&
         stage.shape.back() * byte_size(stage.dtype) % (2 * kChunkBytes) == 0;
}

UOp swizzle_stage(UOp kernel, UOp stage) {
  const UOp written = stage[1][0];
  const std::span<const UOp> own = written[0].sources().subspan(1);
  const UOp value = substitute(written[1], {{own.back(), rotated(stage, own, -1)}});
  const UOp buffer = FreshIds(kernel).buffer(Space::Local, type_of(stage));
  const UOp swizzled =
      stage.with_sources(UOps{buffer, loop(store(element(buffer, own), value), stage[1].bound_ranges())});
  return transform(kernel, [&](UOp node, std::span<const UOp> sources) {
    if (node.op() != Op::Load || node[0][0] != stage) return node.with_sources(sources);
    UOps indices(sources[0].sources().begin() + 1, sources[0].sources().end());
    for (UOp& index : indices) index = index.dtype() == DType::Index ? index : cast(index, DType::Index);
    // A read beyond a row must still give 0.
    const UOp gate = sources[1] & within(indices.back(), stage.shape().back());
    indices.back() = rotated(stage, indices, 1);
    return node.with_sources(UOps{element(swizzled, indices), gate});
  });
}

UOp pad_stage(UOp kernel, UOp stage) {
  const int64_t padding = std::max(kPadding, kChunkBytes / byte_size(stage.dtype()));
  return substitute(kernel, {{stage, with_layout(stage, slots_of(stage), padding)}});
}

}  // namespace tenet
