#include "fuzz/rules/real_interval.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "ir/eval/arithmetic.h"
#include "ir/ops/elementwise.h"

namespace tenet::fuzz {
namespace {

using Operands = std::span<const RealInterval>;

/// In units in the last place. Each also covers the error of working out the bound in f64.
constexpr double kRoundingUlps = 2;
constexpr double kTranscendentalUlps = 16;

Scalar as_f64(double value) { return Scalar::from_double(DType::F64, value); }
bool is_point(const RealInterval& x) { return !(x.lo < x.hi); }
bool holds_zero(const RealInterval& x) { return x.lo <= 0 && 0 <= x.hi; }
bool is_exact_zero(const RealInterval& x) { return x.lo == 0 && x.hi == 0; }

void allow_rounding(RealInterval& x, double ulps) {
  const DType type = x.value.dtype();
  const double least = Scalar::from_bits(type, 1).as_double();
  const double greatest = ops::greatest_finite(type);
  x.lo -= ulps * (std::ldexp(std::abs(x.lo), -fraction_bits(type)) + least);
  x.hi += ulps * (std::ldexp(std::abs(x.hi), -fraction_bits(type)) + least);
  x.is_known = -greatest <= x.lo && x.hi <= greatest;
}

/// Whether the op takes its extremes at the corners of the operands' box.
bool has_extremes_at_corners(Op op, Operands operands) {
  using enum Op;
  if (op == Div) return !holds_zero(operands[1]) || (is_point(operands[1]) && operands[0].is_finite());
  if (op == Pow) return operands[0].lo > 0 || (operands[0].hi < 0 && is_point(operands[1]));
  constexpr std::array kMonotone = {Neg,  Abs, Sqrt, Floor, Ceil, Trunc, Round, Exp, Log,
                                    Tanh, Erf, Cast, Add,   Sub,  Mul,   Max,   Min};
  return std::ranges::count(kMonotone, op) != 0;
}

double rounding_of(Op op, Operands operands, const RealInterval& result) {
  using enum Op;
  constexpr std::array kExact = {Neg, Abs, Floor, Ceil, Trunc, Round, Max, Min};
  if (has_flag(op, Transcendental)) return kTranscendentalUlps;
  const bool stays_zero =
      is_exact_zero(result) && (op == Add || op == Sub || std::ranges::any_of(operands, is_exact_zero));
  return stays_zero || std::ranges::count(kExact, op) != 0 ? 0 : kRoundingUlps;
}

void bound_by_corners(Op op, Operands operands, RealInterval& result) {
  std::vector<double> corners;
  for (unsigned corner = 0; corner < 1U << operands.size(); ++corner) {
    std::array<Scalar, 2> ends;
    for (size_t i = 0; i < operands.size(); ++i)
      ends[i] = as_f64((corner >> i & 1) != 0 ? operands[i].hi : operands[i].lo);
    corners.push_back(apply(op, DType::F64, std::span(ends).first(operands.size())).as_double());
  }
  if (op == Op::Abs && holds_zero(operands[0])) corners.push_back(0);
  if (std::ranges::all_of(corners, [](double x) { return std::isfinite(x); })) {
    result.lo = std::ranges::min(corners);
    result.hi = std::ranges::max(corners);
    if (const double ulps = rounding_of(op, operands, result); ulps > 0) allow_rounding(result, ulps);
    return;
  }
  const bool is_pole = (op == Op::Div || op == Op::Log) && is_exact_zero(operands.back());
  const bool overflows = std::isinf(corners[0]) && std::ranges::all_of(operands, &RealInterval::is_finite);
  const auto is_the_value = [&](double x) { return as_f64(x) == as_f64(result.value.as_double()); };
  result.is_known =
      !result.is_finite() && (is_pole || (!overflows && std::ranges::all_of(corners, is_the_value)));
}

/// Of an op that takes a float and gives something else, or its bits.
bool is_decided(Op op, DType result, Operands operands) {
  const RealInterval& a = operands.front();
  const RealInterval& b = operands.back();
  if (op == Op::Bitcast) return is_point(a) && !holds_zero(a);
  if (std::ranges::all_of(operands, is_point)) return true;
  if (op != Op::Cast) return !(a.lo <= b.hi && b.lo <= a.hi);
  return result == DType::Bool ? !holds_zero(a)
                               : converted(as_f64(a.lo), result) == converted(as_f64(a.hi), result);
}

}  // namespace

RealInterval RealInterval::exactly(Scalar value) {
  const double x = is_float(value.dtype()) ? value.as_double() : 0;
  return {.value = value, .lo = x, .hi = x, .meets_nan = std::isnan(x)};
}

bool RealInterval::is_finite() const { return !is_float(value.dtype()) || std::isfinite(value.as_double()); }

void RealInterval::widen_to(const RealInterval& other) {
  is_known &= other.is_known;
  lo = std::min(lo, other.lo);
  hi = std::max(hi, other.hi);
}

bool RealInterval::overlaps(const RealInterval& other) const {
  if (!is_float(value.dtype()) || !is_finite() || !other.is_finite()) return value == other.value;
  return lo <= other.hi && other.lo <= hi;
}

RealInterval enclose(Op op, DType result_type, Operands operands) {
  if (op == Op::Where) {
    RealInterval chosen = operands[operands[0].value.bits() != 0 ? 1 : 2];
    chosen.is_known &= operands[0].is_known;
    chosen.meets_nan |= operands[0].meets_nan;
    return chosen;
  }
  std::array<Scalar, 3> values;
  std::ranges::transform(operands, values.begin(), &RealInterval::value);
  RealInterval result =
      RealInterval::exactly(apply(op, result_type, std::span(values).first(operands.size())));
  result.meets_nan |= std::ranges::any_of(operands, &RealInterval::meets_nan);
  result.is_known = std::ranges::all_of(operands, &RealInterval::is_known);
  if (!result.is_known) return result;

  const RealInterval& first = operands[0];
  if (!is_float(first.value.dtype())) {
    const bool rounds = op == Op::Cast && is_float(result_type) &&
                        (!result.is_finite() || static_cast<Wide>(result.lo) != first.value.as_int());
    if (rounds) allow_rounding(result, kRoundingUlps);
  } else if (!is_float(result_type) || op == Op::Bitcast) {
    result.is_known = is_decided(op, result_type, operands);
  } else if (op == Op::Fma) {
    const std::array terms = {enclose(Op::Mul, result_type, operands.first(2)), operands[2]};
    result.widen_to(enclose(Op::Add, result_type, terms));
  } else if (op == Op::Sin || op == Op::Cos) {
    if (!first.is_finite()) return result;
    allow_rounding(result, kTranscendentalUlps);
    result.lo -= first.hi - first.lo;
    result.hi += first.hi - first.lo;
  } else if (has_extremes_at_corners(op, operands)) {
    bound_by_corners(op, operands, result);
  } else {
    result.is_known = false;
  }
  return result;
}

}  // namespace tenet::fuzz
