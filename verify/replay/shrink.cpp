#include "verify/replay/shrink.h"

#include <algorithm>
#include <cmath>

namespace tenet {
namespace {

constexpr int kMaxTrials = 5000;

/// Simpler values to try in place of `value`, simplest first. Repeating this always comes to an end.
std::vector<Scalar> simpler_than(Scalar value) {
  const DType type = value.dtype();
  std::vector<Scalar> candidates;
  const auto reaches_value = [&](Scalar candidate) {
    if (candidate != value) candidates.push_back(candidate);
    return candidate == value;
  };
  for (const int small : {0, 1, -1, 2, -2, 3, -3, 4}) {
    if ((small >= 0 || !is_unsigned(type)) && reaches_value(Scalar::from_int(type, small))) return candidates;
  }
  if (!is_float(type)) {
    const bool is_negative = !is_unsigned(type) && value.as_int() < 0;
    const WideBits magnitude = is_negative ? -static_cast<WideBits>(value.as_int()) : value.all_bits();
    for (WideBits step = magnitude / 2; step != 0; step /= 2)
      candidates.push_back(Scalar::from_bits(type, is_negative ? step - magnitude : magnitude - step));
    return candidates;
  }
  for (const double plain : {-0.0, 0.5, 0.1, HUGE_VAL, -HUGE_VAL, double{NAN}}) {
    if (reaches_value(Scalar::from_double(type, plain))) return candidates;
  }
  const double x = value.as_double();
  for (int step = std::ilogb(x); step != 0; step /= 2) {
    candidates.push_back(Scalar::from_double(type, std::ldexp(x, -step)));
  }
  for (int cleared = fraction_bits(type); cleared > 0; --cleared) {
    if (reaches_value(Scalar::from_bits(type, value.bits() >> cleared << cleared))) break;
  }
  return candidates;
}

}  // namespace

Assignment shrink(Assignment assignment, const std::function<bool(const Assignment&)>& still_fails) {
  std::vector<Scalar*> slots;
  for (Assigned& assigned : assignment.variables) {
    for (Scalar& value : assigned.values) slots.push_back(&value);
    if (assigned.lo) slots.push_back(&*assigned.lo);
    if (assigned.hi) slots.push_back(&*assigned.hi);
  }
  int trials = 0;
  const auto simplify = [&](Scalar& slot) {
    const Scalar before = slot;
    for (const Scalar candidate : simpler_than(before)) {
      slot = candidate;
      if (++trials <= kMaxTrials && still_fails(assignment)) return true;
    }
    slot = before;
    return false;
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (Scalar* slot : slots) changed |= simplify(*slot);
  }
  return assignment;
}

}  // namespace tenet
