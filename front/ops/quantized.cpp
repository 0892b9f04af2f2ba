#include "front/ops/quantized.h"

#include "front/ops/reduction.h"
#include "ir/core/calls.h"
#include "ir/core/traverse.h"
#include "ir/named/inlining.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::ops {
namespace {

/// The three broadcast, and the zero point is an integer.
UOp on_levels(std::string name, UOp x, UOp scale, UOp zero) {
  const Sizes sizes = broadcast_sizes(x.sizes(), broadcast_sizes(scale.sizes(), zero.sizes()));
  return call_named(std::move(name), {broadcast_to_sizes(x, sizes), broadcast_to_sizes(scale, sizes),
                                      broadcast_to_sizes(cast(zero, x.dtype()), sizes)});
}

/// Pairing pays for itself only in a sum of some length.
bool is_worth_pairing(const Size& terms) { return terms.is_fixed() && terms.constant() >= 4; }

/// What `contraction` makes of two tensors of pairs, with `dot2` in place of its product.
UOp by_pairs(UOp a, UOp b, const std::function<UOp(UOp, UOp)>& contraction) {
  Graph graph;
  const UOps operands = {make_param(graph, "a", type_of(a)), make_param(graph, "b", type_of(b))};
  NodeMap made = {{operands[0], a}, {operands[1], b}};
  const UOp whole = with_calls_inlined(contraction(operands[0], operands[1]));
  for (const UOp node : toposort(whole, [&](UOp next) { return !made.contains(next); })) {
    UOps sources;
    for (const UOp source : node.sources()) sources.push_back(made.at(source));
    const bool multiplies = node.op() == Op::Mul && node.dtype() == DType::I32;
    made[node] = a.graph().make(multiplies ? Op::Dot2 : node.op(), sources, node.arg());
  }
  return made.at(whole);
}

}  // namespace

UOp quantize(UOp x, UOp scale, UOp zero) {
  if (!is_float(scale.dtype()) || !is_machine_int(zero.dtype()))
    fail("it needs a float scale and an integer zero point, not {} and {}", scale.dtype(), zero.dtype());
  x = astype(x, scale.dtype());
  if (is_half(x.dtype()) && byte_size(zero.dtype()) > 1) {
    // A half float holds every level of a byte, but no more.
    x = widen(divide(x, scale));
    scale = scalar_like(x, 1);
  }
  return cast(on_levels("quantize", x, scale, zero), zero.dtype());
}

UOp dequantize(UOp x, UOp scale, UOp zero) {
  if (!is_float(scale.dtype())) fail("it needs a float scale, not {}", scale.dtype());
  const UOp difference = centred(x, zero);
  if (byte_size(x.dtype()) > 2) {
    // Such levels may round as floats, so they are subtracted first.
    x = difference;
    zero = scalar_like(x, 0);
  }
  return astype(on_levels("dequantize", cast(x, widen(scale).dtype()), widen(scale), zero), scale.dtype());
}

UOp centred(UOp x, UOp zero) {
  if (!is_machine_int(x.dtype()) || x.dtype() != zero.dtype())
    fail("it needs integers with a zero point of their type, not {} and {}", x.dtype(), zero.dtype());
  return subtract(astype(x, DType::I32), astype(zero, DType::I32));
}

UOp paired(UOp x, int64_t axis) {
  axis = resolve_axis(axis, rank(x));
  const int64_t size = dim(x, axis);
  const UOp halves = astype(pad(x, widths_on_axis(x, axis, 0, size % 2)), DType::I32);
  const UOp pairs = split_axis(halves, axis, {2, (size + 1) / 2});
  return (pick(pairs, axis, 0) & constant_like(halves, 0xffff)) |
         binary(Op::Shl, pick(pairs, axis, 1), constant_like(halves, 16));
}

UOp short_matmul(UOp a, UOp b) {
  const int64_t inner = rank(b) == 1 ? 0 : -2;
  if (!is_worth_pairing(size_of(a, -1)) || size_of(a, -1) != size_of(b, inner)) return matmul(a, b);
  return by_pairs(paired(a, -1), paired(b, inner), matmul);
}

UOp short_convolve(UOp x, UOp weights, const Window& window, int64_t groups) {
  const int64_t channels = dim(weights, 1);
  if (!is_worth_pairing(channels) || groups < 1 || dim(x, 1) != Wide{channels} * groups)
    return convolve(x, weights, window, groups);
  const UOp pairs = paired(split_axis(x, 1, {groups, channels}), 2);
  return by_pairs(merge_with_next(pairs, 1), paired(weights, 1),
                  [&](UOp a, UOp b) { return convolve(a, b, window, groups); });
}

}  // namespace tenet::ops
