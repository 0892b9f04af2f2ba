#include "front/ops/reduction.h"

#include <algorithm>

#include "ir/core/control.h"
#include "ir/eval/arithmetic.h"
#include "ir/named/inlining.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::ops {
namespace {

constexpr int64_t kLongestUnblocked = 1024;
constexpr int64_t kFloatBlock = 64;
/// Integers give the same bits in any order, so theirs can be as short as is fast.
constexpr int64_t kIntegerBlock = 16;
constexpr int64_t kLongestUnblockedIntegers = 128;
/// The host's share of a step is worth about this many additions.
constexpr int64_t kLeastWorkPerStep = 1 << 15;

UOp running_in_order(ReduceKind kind, UOp x, int64_t axis) {
  const Size size = size_of(x, axis);
  const UOp neutral = x.graph().constant(identity(kind, x.dtype()));
  if (size.is_fixed()) {
    const UOp padded = pad(x, widths_on_axis(x, axis, size - 1, 0), neutral);
    return reduce(kind, sliding_window(padded, axis, size.constant()), {axis});
  }
  const UOp places = iota(x.graph(), DType::I64, size);
  const UOp is_later =
      less_than(along_axis(places, axis + 1, rank(x) + 1), along_axis(places, axis, rank(x) + 1));
  return reduce(kind, select(is_later, neutral, unsqueeze(x, {axis + 1})), {axis});
}

UOp running_in_blocks(ReduceKind kind, UOp x, int64_t axis) {
  const Size size = size_of(x, axis);
  const UOp neutral = x.graph().constant(identity(kind, x.dtype()));
  const int64_t block = is_float(x.dtype()) ? kFloatBlock : kIntegerBlock;
  const Size count = ceil_quotient(size, block);
  const UOp padded = pad(widen(x), widths_on_axis(x, axis, 0, count * block - size));
  const UOp inner = running(kind, split_axis(padded, axis, {count, block}), axis + 1);
  const UOp earlier =
      shifted(running(kind, narrow(inner, axis + 1, block - 1, 1), axis), axis, 1, widen(neutral));
  return astype(narrow(view(elementwise(combiner(kind), {earlier, inner}), padded.sizes()), axis, 0, size),
                x.dtype());
}

}  // namespace

UOp reduce(ReduceKind kind, UOp x, const Ints& axes, bool keepdims) {
  if (axes.empty()) return x;
  Ints ascending = resolve_axes(axes, rank(x));
  std::ranges::sort(ascending);
  const UOp reduced = x.graph().make(Op::Reduce, {x}, ReduceArg{kind, ascending});
  return keepdims ? unsqueeze(reduced, ascending) : reduced;
}

UOp mean(UOp x, const Ints& axes, bool keepdims) {
  if (axes.empty()) return x;
  // A narrow integer type may hold neither the sum nor the count.
  const bool narrow_int = is_machine_int(x.dtype()) && byte_size(x.dtype()) < 8;
  const UOp total = sum(narrow_int ? astype(x, DType::I64) : widen(x), axes, keepdims);
  Size count = 1;
  for (const int64_t axis : axes) count = count * size_of(x, axis);
  return astype(divide(total, size_as(x.graph(), count, total.dtype())), x.dtype());
}

UOp p_norm(UOp x, int64_t order, const std::function<UOp(UOp)>& total) {
  // An even power is smooth at 0, where `abs` would lose its second derivative.
  const UOp sums =
      total(power(order % 2 == 0 ? x : unary(Op::Abs, x), x.graph().constant(DType::I64, order)));
  if (order == 1) return sums;
  const UOp zero = scalar_like(x, 0);
  const UOp inverse = scalar_like(x, 1 / static_cast<double>(order));
  return select(equal(sums, zero), zero, order == 2 ? unary(Op::Sqrt, sums) : power(sums, inverse));
}

UOp position_of_extreme(ReduceKind kind, UOp x, int64_t axis, bool keepdims) {
  const Size size = size_of(x, axis);
  if (size.least() == 0) {
    fail("axis {} of {} {} empty, so no position holds its {}", axis, type_of(x),
         size.is_fixed() ? "is" : "may be", kind);
  }
  // If there is a NaN, the extreme is NaN and equals nothing.
  UOp found = equal(x, reduce(kind, x, {axis}, true));
  if (is_float(x.dtype())) found = found | is_nan(x);
  const UOp positions = places_along(x, axis);
  return amin(select(found, positions, constant_like(positions, size.greatest())), {axis}, keepdims);
}

UOp running(ReduceKind kind, UOp x, int64_t axis) {
  const Size size = size_of(x, axis);
  if (size == 0) return x;
  axis = resolve_axis(axis, rank(x));
  const bool is_real = is_float(x.dtype());
  if (size.greatest() <= (is_real ? kLongestUnblocked : kLongestUnblockedIntegers) || is_unbounded(size))
    return running_in_order(kind, x, axis);
  if (size.least() > kLongestUnblocked || !is_real) return running_in_blocks(kind, x, axis);
  // At each length, it gives the bits that it would if that were fixed. `first` is 0 for a long axis.
  const Size first = smaller(size, larger(Size(kLongestUnblocked + 1) - size, 0) * kLongestUnblocked);
  const UOp in_order = running_in_order(kind, narrow(x, axis, 0, first), axis);
  return select(less(size_as(x.graph(), size, DType::I64), kLongestUnblocked + 1),
                pad(in_order, widths_on_axis(x, axis, 0, size - first)), running_in_blocks(kind, x, axis));
}

bool suits_a_scan(UOp x, int64_t axis) {
  const Size row = product_of(with_size(x.sizes(), resolve_axis(axis, rank(x)), 1));
  const int64_t length = size_of(x, axis).greatest();
  return is_float(x.dtype()) && length <= kLongestUnblocked &&
         Wide{row.least()} * length >= kLeastWorkPerStep;
}

UOp cumsum_by_scan(UOp x, int64_t axis) {
  const UOp rows = widen(move_axis(x, axis, 0));
  const UOp zeros = full(x.graph(), row_type(rows).all_sizes(), identity(ReduceKind::Sum, rows.dtype()));
  const UOps results =
      scan({zeros}, {rows}, [](const UOps& total, const UOps& row) { return UOps(2, total[0] + row[0]); });
  return astype(move_axis(results[1], 0, axis), x.dtype());
}

UOp contract(UOp a, UOp b, int64_t count, Op product) {
  const Sizes sizes = broadcast_sizes(a.sizes(), b.sizes());
  const UOp products = binary(product, broadcast_to_sizes(a, sizes), broadcast_to_sizes(b, sizes));
  return sum(products, axis_range(rank(products) - count, rank(products)));
}

UOp matmul(UOp a, UOp b) {
  constexpr std::string_view kRefusal = "cannot take the matrix product of {} and {}";
  if (a.dtype() != b.dtype() || rank(a) == 0 || rank(b) == 0) fail(kRefusal, type_of(a), type_of(b));
  if (const Size depth = size_of(b, rank(b) == 1 ? 0 : -2); depth != size_of(a, -1))
    fail_for_want_of({SizeNeed::Equal, depth, size_of(a, -1)}, kRefusal, type_of(a), type_of(b));
  const UOp rows = rank(a) == 1 ? unsqueeze(a, {0}) : a;
  const UOp columns = rank(b) == 1 ? unsqueeze(b, {1}) : b;
  const auto batch_of = [](UOp x) {
    Sizes sizes = x.sizes();
    sizes.resize(sizes.size() - 2);
    return sizes;
  };
  const auto batched = [batch = broadcast_sizes(batch_of(rows), batch_of(columns))](UOp x) {
    Sizes sizes = batch;
    sizes.insert(sizes.end(), {size_of(x, -2), size_of(x, -1)});
    return broadcast_to_sizes(x, sizes);
  };
  Ints added;
  if (rank(a) == 1) added.push_back(-2);
  if (rank(b) == 1) added.push_back(-1);
  return squeeze(call_named("matmul", {batched(rows), batched(columns)}), added);
}

}  // namespace tenet::ops
