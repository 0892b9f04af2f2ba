// Rounding is monotone, so an op that is monotone in each operand has its extremes at the corners of their
// intervals. They are computed in the op's own type, and so a cast or a comparison loses nothing.

#include <algorithm>

#include "fuzz/judge/enclosure.h"

namespace tenet::fuzz::bounds {
namespace {

/// A defined function is within 4 ULP, which is 8 roundings. The others are for working the bound out.
constexpr double kFunctionRoundings = 10;
/// Two for a reciprocal and its product, and those of the corner and of the bound.
constexpr double kRegroupedRoundings = 4;
constexpr double kForeignRelativeError = 1e-4;
constexpr double kForeignAbsoluteError = 1e-6;

bool adds(Op op) { return op == Op::Add || op == Op::Sub || op == Op::Fma; }
bool is_arithmetic(Op op) { return adds(op) || op == Op::Mul || op == Op::Div; }
bool gives_whole(Op op) { return op == Op::Floor || op == Op::Ceil || op == Op::Trunc || op == Op::Round; }

UOp excludes_zero(const Enclosure& x) {
  return is_below(number(x.low, 0), x.low) | is_below(x.high, number(x.high, 0));
}
UOp nearest_zero(const Enclosure& x) { return larger(x.low, smaller(x.high, number(x.high, 0))); }
UOp width_of(const Enclosure& x) { return wide(x.high) - wide(x.low); }
UOp at_least_one(UOp x) { return larger(x, number(x, 1)); }

class ElementwiseBounds {
 public:
  ElementwiseBounds(UOp node, const Enclosures& known, const Allowance& allowance)
      : node_(node), op_(node.op()), type_(node.dtype()), allowance_(allowance) {
    for (const UOp source : node.sources()) operands_.push_back(known.at(source));
  }

  Enclosure result() const {
    if (op_ == Op::Where) return selected();
    const UOp value = applied(corners().front());
    const bool regroups = allowance_.regroups();
    Enclosure made = regroups ? regrouped(value) : settled(is_settled(), value, enclosed());
    if (!is_float(type_)) return made;
    for (const Enclosure& operand : operands_) {
      if (!gives_whole(op_)) made.is_fractional = either(made.is_fractional, operand.is_fractional);
      made.has_overflowed = either(made.has_overflowed, operand.has_overflowed);
    }
    if (is_arithmetic(op_)) {
      const UOp is_new = both(has_finite_operands(), negated(is_finite(value)));
      made.has_overflowed =
          either(made.has_overflowed, op_ == Op::Div ? both(is_new, excludes_zero(b())) : is_new);
    }
    if (const UOp size = regroups ? magnitude() : UOp()) {
      made.magnitude = larger(made.magnitude, size);
      made.reach = larger(made.reach, reach());
    }
    return made;
  }

 private:
  const Enclosure& a() const { return operands_[0]; }
  const Enclosure& b() const { return operands_[1]; }
  UOp truth(bool value) const { return node_.graph().boolean(value); }
  UOp applied(const UOps& operands) const { return node_.with_sources(operands); }

  UOp every(const auto& test) const {
    UOp holds = truth(true);
    for (const Enclosure& operand : operands_) holds = both(holds, test(operand));
    return holds;
  }

  UOp has_finite_operands() const {
    return every([](const Enclosure& x) { return both(is_finite(x.low), is_finite(x.high)); });
  }
  UOp has_ordered_operands() const {
    return every([&](const Enclosure& x) { return is_ordered(x, allowance_); });
  }

  /// Whether the op has one possible value: that at the first corner.
  UOp is_settled() const {
    const UOp has_points = every(is_point);
    if (op_ == Op::Pow || !is_float(node_[0].dtype())) return has_points;
    return either(has_points, negated(every([](const Enclosure& x) { return negated(is_nan(x.low)); })));
  }

  /// The operands at which the op may have an extreme. The first has all the low ends.
  std::vector<UOps> corners() const {
    const bool repeats = (op_ == Op::Mul || op_ == Op::Eq || op_ == Op::Ne) && node_[0] == node_[1];
    std::vector<UOps> found(1);
    for (const Enclosure& operand : std::span(operands_).first(repeats ? 1 : operands_.size())) {
      UOps ends{operand.low};
      if (!operand.is_exact()) ends.push_back(operand.high);
      const bool turns =
          op_ == Op::Abs || (op_ == Op::Pow && &operand == &a()) || (op_ == Op::Mul && repeats);
      if (turns && !operand.is_exact()) ends.push_back(nearest_zero(operand));
      std::vector<UOps> longer;
      for (const UOps& corner : found) {
        for (const UOp end : ends) longer.push_back(concatenated(corner, UOps(repeats ? 2 : 1, end)));
      }
      found = std::move(longer);
    }
    return found;
  }

  /// The least and the greatest value at the corners.
  std::pair<UOp, UOp> extremes(const auto& value_at) const {
    UOp low;
    UOp high;
    for (const UOps& corner : corners()) {
      const UOp value = value_at(corner);
      low = low ? smaller(low, value) : value;
      high = high ? larger(high, value) : value;
    }
    return {low, high};
  }

  /// The op at a corner, with nothing rounded to less than an f64.
  UOp widely(UOps corner) const {
    for (UOp& operand : corner) operand = wide(operand);
    return op_ == Op::Cast ? corner[0] : applied(corner);
  }

  /// Whether the op's corners bound it.
  UOp is_bounded_by_corners() const {
    if (op_ == Op::Eq || op_ == Op::Ne) {
      if (node_[0] == node_[1]) return truth(true);
      return is_below(a().high, b().low) | is_below(b().high, a().low) |
             every([](const Enclosure& x) { return is_equal(x.low, x.high); });
    }
    if (node_[0].dtype() == DType::Bool || op_ == Op::Lt || op_ == Op::Le) return truth(true);
    if (op_ == Op::Cast && type_ == DType::Bool) return excludes_zero(a()) | is_equal(a().low, a().high);
    if (op_ == Op::Bitcast) return truth(false);
    // These are not monotone, but change no faster than their operand. Beyond a radian that says too little.
    if (op_ == Op::Sin || op_ == Op::Cos) return is_at_most(width_of(a()), 1);
    if (op_ == Op::Div) return excludes_zero(b());
    if (op_ == Op::Pow) {
      const UOp zero = number(a().low, 0);
      const UOp is_real = binary(Op::Le, zero, a().low) | is_equal(b().low, unary(Op::Trunc, b().low));
      return either(is_below(zero, a().low),
                    both(is_point(b()), is_real & (is_below(zero, b().low) | excludes_zero(a()))));
    }
    return is_float(type_) || is_float(node_[0].dtype()) ? truth(true) : is_bounded_on_integers();
  }

  UOp is_bounded_on_integers() const {
    switch (op_) {
      case Op::Max:
      case Op::Min:
      case Op::Not: return truth(true);
      case Op::Shr: return is_point(b());
      case Op::FloorDiv:
      case Op::TruncDiv: return is_below(number(b().low, 0), b().low);
      case Op::Neg:
      case Op::Abs:
      case Op::Cast:
      case Op::Add:
      case Op::Sub:
      case Op::Mul: {
        UOp never_wraps = truth(true);
        for (const UOps& corner : corners())
          never_wraps = both(never_wraps, is_equal(wide(applied(corner)), widely(corner)));
        return never_wraps;
      }
      default: return truth(false);
    }
  }

  /// The ends that the op gives where its operands are intervals.
  Enclosure enclosed() const {
    const bool is_function = has_flag(op_, Transcendental) || (op_ == Op::Sqrt && allowance_.regroups());
    const auto [low, high] =
        is_function ? function_ends() : extremes([&](const UOps& corner) { return applied(corner); });
    const UOp holds = both(has_ordered_operands(), is_bounded_by_corners());
    return only_if(is_float(type_) ? both(holds, binary(Op::Le, low, high)) : holds, low, high);
  }

  /// A function is monotone only to within its accuracy.
  std::pair<UOp, UOp> function_ends() const {
    auto [low, high] = extremes([&](const UOps& corner) { return widely(corner); });
    const double regrouping = allowance_.regroups() ? kRegroupedRoundings * rounding_of(type_) : 0;
    if (op_ == Op::Sin || op_ == Op::Cos) {
      low = larger(low - width_of(a()), number(low, -1));
      high = smaller(high + width_of(a()), number(high, 1));
    }
    const DType working = is_half(type_) ? DType::F32 : type_;
    const bool is_loose = allowance_.standard == Standard::Foreign && op_ != Op::Sqrt;
    const double relative = kFunctionRoundings * (rounding_of(working) + rounding_of(DType::F64)) +
                            regrouping + (is_loose ? kForeignRelativeError : 0);
    const double absolute = kFunctionRoundings * allowance_.least(allowance_.regroups() ? type_ : working) +
                            (is_loose ? kForeignAbsoluteError : 0);
    const auto error_at = [&](UOp end) {
      return times(finite_size({end, end}), relative) + number(end, absolute);
    };
    UOp lowest = low - error_at(low);
    if (op_ == Op::Exp || op_ == Op::Pow || op_ == Op::Sqrt)
      lowest = larger(lowest, where(is_below(low, number(low, 0)), lowest, number(low, -0.0)));
    return {as_type(lowest, type_), as_type(high + error_at(high), type_)};
  }

  Enclosure regrouped(UOp value) const {
    const Enclosure plain = enclosed();
    const bool from_floats = is_float(node_[0].dtype());
    const UOp has_points = both(every(is_point), has_ordered_operands());
    if (op_ == Op::Bitcast && from_floats) return settled(both(has_points, excludes_zero(a())), value, plain);
    if (!from_floats || !is_float(type_)) return settled(has_points, value, plain);
    if (op_ == Op::Pow || op_ == Op::Sqrt) return only_if(has_finite_operands(), plain.low, plain.high);
    const bool narrows = op_ == Op::Cast && (is_half(type_) || node_[0].dtype() == DType::F64);
    if (!is_arithmetic(op_) && !narrows) return plain;

    const double rounding = rounding_of(type_);
    const bool only_adds = op_ == Op::Add || op_ == Op::Sub;
    const UOp size = narrows ? finite_size(a()) : magnitude();
    const UOp farthest = narrows ? size : reach();
    const UOp error =
        times(size, kRegroupedRoundings * rounding + (adds(op_) ? allowance_.regrouped_error : 0)) +
        times(only_adds || narrows ? number(size, 1) : at_least_one(farthest), 2 * allowance_.least(type_));
    UOp holds = is_at_most(farthest, ops::greatest_finite(type_));
    if (!only_adds && !narrows) holds = both(holds, has_finite_operands());
    const Enclosure widened =
        only_if(holds, as_type(wide(plain.low) - error, type_), as_type(wide(plain.high) + error, type_));

    // Whole numbers that stay small are exact in any grouping.
    UOp is_exact = narrows ? is_equal(wide(value), wide(a().low))
                           : both(every([](const Enclosure& x) { return negated(x.is_fractional); }),
                                  is_below(size, number(size, op_ == Op::Div ? 0 : 1 / rounding)));
    // So is the difference of equal values that have no terms of their own, as in a softmax.
    if (only_adds && allowance_.regrouped_error <= rounding)
      is_exact = either(is_exact, is_equal(value, number(value, 0)));
    is_exact = both(both(is_exact, has_points), both(holds, is_finite(value)));
    return settled(is_exact, value, widened);
  }

  /// Null if the op is regrouped with nothing before it.
  UOp magnitude() const {
    switch (op_) {
      case Op::Neg:
      case Op::Abs: return a().magnitude;
      case Op::Max:
      case Op::Min: return of_winner(&Enclosure::magnitude);
      case Op::Add:
      case Op::Sub: return a().magnitude + b().magnitude;
      case Op::Mul: return a().magnitude * b().magnitude;
      case Op::Fma: return a().magnitude * b().magnitude + operands_[2].magnitude;
      case Op::Div: return a().magnitude / least_divisor();
      default: return {};
    }
  }

  UOp reach() const {
    if (op_ == Op::Neg || op_ == Op::Abs) return a().reach;
    if (op_ == Op::Max || op_ == Op::Min) return of_winner(&Enclosure::reach);
    if (op_ == Op::Add || op_ == Op::Sub) return larger(magnitude(), larger(a().reach, b().reach));
    const UOp product = at_least_one(a().reach) * at_least_one(b().reach);
    if (op_ == Op::Div) return product / smaller(least_divisor(), number(product, 1));
    return op_ == Op::Mul ? product : larger(magnitude(), larger(product, operands_[2].reach));
  }

  UOp least_divisor() const { return size_of(wide(nearest_zero(b()))); }

  /// Of whichever operands a maximum or a minimum may give.
  UOp of_winner(UOp Enclosure::* part) const {
    const UOp if_less = (op_ == Op::Min ? a() : b()).*part;
    const UOp if_greater = (op_ == Op::Min ? b() : a()).*part;
    return where(is_below(a().high, b().low), if_less,
                 where(is_below(b().high, a().low), if_greater, larger(if_less, if_greater)));
  }

  /// Where the condition may go either way, the result covers both sides.
  Enclosure selected() const {
    const Enclosure& other = operands_[2];
    const auto merged = [&](UOp Enclosure::* part, const auto& merge) {
      return merge(where(a().low, b().*part, other.*part), where(a().high, b().*part, other.*part));
    };
    const UOp low = merged(&Enclosure::low, smaller);
    const UOp high = merged(&Enclosure::high, larger);
    const UOp is_numeric = is_float(type_) ? binary(Op::Le, low, high) : truth(true);
    Enclosure made = only_if(either(is_point(a()), is_numeric), low, high);
    for (const auto part :
         {&Enclosure::is_fractional, &Enclosure::has_overflowed, &Enclosure::magnitude, &Enclosure::reach})
      made.*part = merged(part, larger);
    return made;
  }

  UOp node_;
  Op op_;
  DType type_;
  Allowance allowance_;
  std::vector<Enclosure> operands_;
};

}  // namespace

Enclosure of_elementwise(UOp node, const Enclosures& known, const Allowance& allowance) {
  return ElementwiseBounds(node, known, allowance).result();
}

}  // namespace tenet::fuzz::bounds
