#include <algorithm>

#include "passes/accesses.h"
#include "passes/fusion/registry.h"
#include "passes/schedule/passes.h"

namespace tenet {
namespace {

/// With this many for each multiprocessor, it and the buffers made of it would not stay in the last cache.
constexpr int64_t kLeastRecomputedElements = 32'768;
/// A group holds a tile's whole depth, and all of a reader's columns.
constexpr double kLongestRecomputedSide = 128;
/// A maximum, a sum and a product, as in attention.
constexpr size_t kMostPasses = 3;

/// A contraction's nest and the elementwise nests that follow from it, and the reductions that read those.
struct ProductUses {
  NodeMap producers;  ///< by buffer, each with those before it inside
  std::vector<size_t> reductions;
  bool fits_tiles = true;
};

/// Whether each element that the access reads is used once, by a nest's only loops or by its only fold's
/// terms.
bool walks_rows(UOp access, UOp nest) {
  const UOps loops = ranges_among(access.sources().subspan(1));
  const UOps folds = find_all(nest, Op::Fold);
  if (loops.size() != access.free_ranges().size() ||
      trip_count(loops) != static_cast<double>(element_count(access[0].shape())))
    return false;
  const double reuses = trip_count(nest.bound_ranges()) *
                        (folds.empty() ? 1 : trip_count(folds[0].bound_ranges())) / trip_count(loops);
  if (folds.empty()) return reuses == 1;
  return folds.size() == 1 && std::ranges::equal(folds[0].bound_ranges(), access.sources().last(1)) &&
         reuses <= kLongestRecomputedSide;
}

ProductUses uses_of(size_t first, const Nests& program, const NodeSet& intermediates) {
  ProductUses uses{.producers = {{written_buffer(program.nests[first]), program.nests[first]}}};
  for (size_t position = first + 1; position < program.nests.size() && uses.fits_tiles; ++position) {
    const UOp nest = program.nests[position];
    const UOps accesses =
        nodes_where(own_accesses(nest), [&](UOp access) { return uses.producers.contains(access[0]); });
    if (accesses.empty()) continue;
    const UOp whole = with_producers_inside(nest, uses.producers);
    const bool reduces = !find_all(nest, Op::Fold).empty();
    uses.fits_tiles = !has_role(nest.bound_ranges(), Role::Ordered) &&
                      std::ranges::all_of(accesses, [&](UOp access) { return walks_rows(access, nest); }) &&
                      (reduces ? static_cast<bool>(fold_of_product_in(whole))
                               : contraction_in(whole) && intermediates.contains(written_buffer(nest)));
    if (reduces) {
      uses.reductions.push_back(position);
    } else {
      uses.producers[written_buffer(nest)] = whole;
    }
  }
  return uses;
}

bool is_candidate_product(UOp nest, const Target& target) {
  const UOp buffer = written_buffer(nest);
  const Shape& shape = buffer.shape();
  if (shape.size() < 2 || element_count(shape) < kLeastRecomputedElements * target.cores ||
      shape[shape.size() - 2] < 2 * kLeastBlockRows)
    return false;
  // Rows that fit in shared memory are fused whole, and so are computed only once.
  const bool rows_fit =
      !buffer.is_symbolic() && fits_block_of_rows(shape.back() * byte_size(buffer.dtype()), target);
  const UOp fold = contraction_in(nest);
  return !rows_fit && fold && trip_count(fold.bound_ranges()) <= kLongestRecomputedSide;
}

}  // namespace

Relocations recompute_products(Nests& program, FreshIds& /*ids*/, PassContext& context) {
  // Without it, the lanes of a warp cannot share a row's sum.
  if (!context.licences().has(Licence::Reorder)) return {};
  const NodeSet intermediates = intermediate_buffers(program);
  for (size_t position = 0; position < program.nests.size();) {
    const UOp nest = program.nests[position];
    if (!intermediates.contains(written_buffer(nest)) || !is_candidate_product(nest, context.target())) {
      ++position;
      continue;
    }
    const ProductUses uses = uses_of(position, program, intermediates);
    const Judged judged = !uses.fits_tiles ? Judged{false, "it is not only reduced along its rows"}
                          : uses.reductions.size() > kMostPasses
                              ? Judged{false, "too many reductions use it"}
                              : Judged{true, "its buffer would be very large"};
    if (!decide_fusion(Fusion::Recompute, nest, {}, judged, context)) {
      ++position;
      continue;
    }
    for (const size_t reader : uses.reductions)
      program.nests[reader] = with_producers_inside(program.nests[reader], uses.producers);
    std::erase_if(program.nests, [&](UOp one) { return uses.producers.contains(written_buffer(one)); });
  }
  return {};
}

}  // namespace tenet
