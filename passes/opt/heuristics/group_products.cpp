#include "passes/opt/heuristics/group_products.h"

#include <algorithm>

#include "passes/accesses.h"
#include "passes/codegen/tensor_cores.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

constexpr int64_t kLeastSide = 4;
constexpr int64_t kLeastArea = 128;

/// The fold's loops, ending with one along which neighbours can be loaded together, or else with the longest.
/// A block of terms then lies within that loop, and needs no divisions to find its elements.
Ints ordered_terms(UOp fold, const Tuning& tuning) {
  const UOps varying = nodes_where(streamed_accesses(fold),
                                   [&](UOp access) { return !reads_constant(access, tuning.constant); });
  const auto promise = [&](UOp range) {
    const auto is_contiguous = [&](UOp access) {
      return stride_of(access, range, tuning.editor.context()) == 1;
    };
    return std::pair(range.extent() % 4 == 0 && std::ranges::any_of(varying, is_contiguous), range.extent());
  };
  UOps loops(fold.bound_ranges().begin(), fold.bound_ranges().end());
  if (may_reorder(fold, tuning.editor.context().licences())) std::ranges::stable_sort(loops, {}, promise);
  return ids_of(loops);
}

}  // namespace

std::optional<Product> product_in(UOp nest, UOp fold, const Tuning& tuning) {
  PassContext& context = tuning.editor.context();
  const UOps accesses = factors_of(fold);
  const auto users = [&](UOp range) {
    std::vector<bool> uses;
    for (const UOp access : accesses) uses.push_back(access.depends_on(range));
    return uses;
  };
  const UOps candidates =
      nodes_where(nest.bound_ranges().subspan(staging_loops(nest).size()),
                  [&](UOp range) { return std::ranges::count(users(range), true) % accesses.size() != 0; });
  if (candidates.empty() || nest[0].op() != Op::Store) return std::nullopt;
  // Neighbouring lanes take neighbouring columns, so the result should have those together.
  const UOp innermost = std::ranges::min(candidates, {}, [&](UOp range) {
    return std::abs(stride_of(nest[0][0], range, context).value_or(kMaxElements));
  });
  std::vector<bool> of_rows = users(innermost);
  of_rows.flip();

  Product product{.terms = ordered_terms(fold, tuning)};
  ProductShape& shape = product.shape;
  for (const UOp range : nest.bound_ranges()) {
    const bool is_free = std::ranges::count(candidates, range) > 0;
    const bool is_column = is_free && users(range) == users(innermost);
    const bool is_row = is_free && users(range) == of_rows;
    (is_column ? product.columns : is_row ? product.rows : product.outer).push_back(range_id(range));
    (is_column ? shape.columns : is_row ? shape.rows : shape.batch) *= range.extent();
  }
  std::ranges::stable_partition(product.columns, [&](int64_t id) { return id != range_id(innermost); });
  // Many small products fill the threads better than they would the tiles.
  const bool is_small = shape.rows * shape.columns < kLeastArea && shape.batch > kWarpLanes;
  if (is_small || std::min(shape.rows, shape.columns) < kLeastSide) return std::nullopt;
  shape.depth = element_count(extents_of(fold.bound_ranges()));
  shape.uses_mma =
      half_of_operands(fold) && is_offered(Action::Kind::TensorCore, context.target(), context.licences());
  shape.result_bytes = byte_size(fold.dtype());
  shape.operand_bytes =
      byte_size(std::ranges::max(accesses, {}, [](UOp one) { return byte_size(one.dtype()); }).dtype());
  shape.inner_depth = inner_depth_of(fold);
  shape.stores_halves = is_half(nest[0][0].dtype()) && nest.free_ranges().empty();
  shape.may_reorder = may_reorder(fold, context.licences());
  return product;
}

UOps factors_of(UOp fold) {
  const UOp product = inner_product(fold);
  const UOps within = product ? own_accesses(product) : UOps();
  UOps factors = nodes_where(streamed_accesses(fold),
                             [&](UOp access) { return std::ranges::count(within, access) == 0; });
  if (product) factors.push_back(product);
  return factors;
}

int64_t inner_depth_of(UOp fold) {
  const UOp product = inner_product(fold);
  return product ? element_count(extents_of(find_all(product, Op::Fold).back().bound_ranges())) : 0;
}

}  // namespace tenet
