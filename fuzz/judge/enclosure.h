#pragma once

// The parts of the error analysis. It builds a tensor program, which the evaluator then runs, so only the
// tensors that a result needs are ever computed.

#include <cmath>
#include <unordered_map>

#include "fuzz/judge/error_bounds.h"
#include "ir/core/build.h"
#include "ir/ops/elementwise.h"

namespace tenet::fuzz::bounds {

/// What is known of each element of a node. Every part is right where a pad has made it zero.
struct Enclosure {
  UOp low;  ///< as in an ErrorBound
  UOp high;
  /// Unless this bool is set, the value and the floats that it was made from are whole numbers.
  UOp is_fractional;
  /// It may be an infinity made from finite values, which an fma would not have made.
  UOp has_overflowed;
  /// An f64: the finite value with every term taken as positive. It bounds the sums of any regrouping.
  UOp magnitude;
  /// An f64 that bounds the products of any regrouping.
  UOp reach;

  /// Whether the ends are the same tensor, so that no work need go into their distance.
  bool is_exact() const { return low == high; }
};

using Enclosures = std::unordered_map<UOp, Enclosure>;

/// What one node is allowed.
struct Allowance {
  Standard standard;
  int64_t most_roundings;
  /// The relative error of all the ops that the node may be regrouped with.
  double regrouped_error;

  /// Whether any identity over the reals may be used, and not only another order of a reduction.
  bool regroups() const { return standard >= Standard::Fast; }
  /// The error of an underflow.
  double least(DType type) const;
};

/// `known` has every node that this one reaches. Sizes are fixed.
Enclosure of_elementwise(UOp node, const Enclosures& known, const Allowance& allowance);
Enclosure of_reduction(UOp node, const Enclosures& known, const Allowance& allowance);

/// Of a value that is regrouped with nothing that it was made from.
Enclosure between(UOp low, UOp high);
/// The same ends where `holds`, and no promise elsewhere.
Enclosure only_if(UOp holds, UOp low, UOp high);
/// `value` where `is_settled`, and `rest` elsewhere.
Enclosure settled(UOp is_settled, UOp value, const Enclosure& rest);

/// Whether an element has one possible value.
UOp is_point(const Enclosure& x);
/// Whether the ends of an element tell how it compares: they do not if it may or may not be NaN.
UOp is_ordered(const Enclosure& x, const Allowance& allowance);
/// The greater size of the finite ends, as an f64.
UOp finite_size(const Enclosure& x);

/// The greatest relative error of one rounding.
inline double rounding_of(DType type) { return std::ldexp(1.0, -fraction_bits(type) - 1); }
/// How many terms go into each result of a Reduce.
double term_count(UOp reduce);

inline UOp number(UOp like, double value) {
  return like.graph().constant(Scalar::from_double(like.dtype(), value));
}
inline UOp as_type(UOp x, DType type) { return x.dtype() == type ? x : cast(x, type); }
inline UOp wide(UOp x) { return as_type(x, DType::F64); }
inline UOp times(UOp x, double factor) { return x * number(x, factor); }
inline UOp size_of(UOp x) { return unary(Op::Abs, x); }
inline UOp larger(UOp a, UOp b) { return a == b ? a : binary(Op::Max, a, b); }
inline UOp smaller(UOp a, UOp b) { return a == b ? a : binary(Op::Min, a, b); }
inline UOp is_below(UOp a, UOp b) { return binary(Op::Lt, a, b); }
inline UOp is_at_most(UOp x, double limit) { return binary(Op::Le, x, number(x, limit)); }
inline UOp is_equal(UOp a, UOp b) { return binary(Op::Eq, a, b); }
inline UOp is_nan(UOp x) { return binary(Op::Ne, x, x); }
inline UOp is_finite(UOp x) { return is_below(size_of(x), number(x, HUGE_VAL)); }

/// These three fold constants, which keeps what is exact in sight.
UOp both(UOp a, UOp b);
UOp negated(UOp a);
UOp either(UOp a, UOp b);

}  // namespace tenet::fuzz::bounds
