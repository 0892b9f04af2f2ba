#include "fuzz/judge/enclosure.h"

#include "ir/eval/arithmetic.h"

namespace tenet::fuzz::bounds {
namespace {

UOp chosen(UOp condition, UOp a, UOp b) {
  if (!condition.is_const()) return a == b ? a : where(condition, a, b);
  return condition.value().bits() != 0 ? a : b;
}

}  // namespace

double Allowance::least(DType type) const {
  const uint64_t bits = standard == Standard::Foreign ? uint64_t{1} << fraction_bits(type) : 1;
  return Scalar::from_bits(type, bits).as_double();
}

double term_count(UOp reduce) {
  double count = 1;
  for (const int64_t axis : reduce.arg_as<ReduceArg>().axes)
    count *= static_cast<double>(reduce[0].shape()[axis]);
  return count;
}

UOp both(UOp a, UOp b) {
  if (a.is_const()) return chosen(a, b, a);
  return b.is_const() ? chosen(b, a, b) : a & b;
}

UOp either(UOp a, UOp b) {
  if (a.is_const()) return chosen(a, a, b);
  return b.is_const() ? chosen(b, b, a) : a | b;
}

UOp negated(UOp a) { return a.is_const() ? a.graph().boolean(a.value().bits() == 0) : unary(Op::Not, a); }

UOp is_point(const Enclosure& x) {
  if (x.is_exact()) return x.low.graph().boolean(true);
  const DType type = x.low.dtype();
  if (!is_float(type)) return is_equal(x.low, x.high);
  const DType bits = is_half(type) ? DType::U16 : type == DType::F32 ? DType::U32 : DType::U64;
  return is_equal(x.low.graph().make(Op::Bitcast, {x.low}, bits),
                  x.low.graph().make(Op::Bitcast, {x.high}, bits));
}

UOp is_ordered(const Enclosure& x, const Allowance& allowance) {
  const UOp always = x.low.graph().boolean(true);
  if (!is_float(x.low.dtype())) return always;
  // Fast math may assume that there are no NaNs.
  const UOp is_allowed = allowance.regroups() ? negated(is_nan(x.low)) : always;
  if (x.is_exact()) return is_allowed;
  return both(is_allowed, binary(Op::Ne, x.low, number(x.low, -HUGE_VAL)) |
                              binary(Op::Ne, x.high, number(x.high, HUGE_VAL)));
}

UOp finite_size(const Enclosure& x) {
  const auto finite = [](UOp end) {
    const UOp value = wide(end);
    return where(is_finite(value), size_of(value), number(value, 0));
  };
  return larger(finite(x.low), finite(x.high));
}

Enclosure between(UOp low, UOp high) {
  const UOp never = low.graph().boolean(false);
  Enclosure made{low, high, never, never};
  if (is_float(low.dtype())) made.is_fractional = binary(Op::Ne, low, unary(Op::Trunc, low));
  made.magnitude = made.reach = finite_size(made);
  return made;
}

Enclosure only_if(UOp holds, UOp low, UOp high) {
  const auto end = [&](UOp value, ReduceKind kind) {
    const UOp extreme = value.graph().constant(identity(kind, value.dtype()));
    return broadcast_to(chosen(holds, value, extreme), value.shape());
  };
  return between(end(low, ReduceKind::Maximum), end(high, ReduceKind::Minimum));
}

Enclosure settled(UOp is_settled, UOp value, const Enclosure& rest) {
  return between(chosen(is_settled, value, rest.low), chosen(is_settled, value, rest.high));
}

}  // namespace tenet::fuzz::bounds
