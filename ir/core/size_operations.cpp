// Quotients, remainders, minima and maxima of sizes. Each is brought to a polynomial over as plain an
// operation as there is, so that sizes which models reach in different ways compare equal.

#include <algorithm>
#include <numeric>

#include "ir/core/size.h"
#include "ir/eval/arithmetic.h"

namespace tenet {
namespace {

using Term = Size::Term;

/// An operand may be used twice, so a size could otherwise double with each slice of a model.
constexpr int kMostOperations = 64;

int operations_in(const Size& size) {
  int count = 0;
  for (const Term& term : size.terms()) {
    for (const Size::Factor& x : term.factors) {
      if (x.operation) count += 1 + operations_in(x.operation->left) + operations_in(x.operation->right);
    }
  }
  return count;
}

int depth_of(const Size& size) {
  int depth = 0;
  for (const Size::Factor& x : size.factors()) depth = std::max(depth, x.operation ? x.operation->depth : 0);
  return depth;
}

int64_t common_divisor(const Size& size, int64_t start) {
  for (const Term& term : size.terms()) start = std::gcd(start, term.coefficient);
  return start;
}

/// Each coefficient, and the constant, divided and rounded down.
Size whole_part(const Size& size, int64_t divisor) {
  std::vector<Term> terms = size.monomials();
  for (Term& term : terms)
    term.coefficient = static_cast<int64_t>(floor_div(Wide{term.coefficient}, divisor));
  return Size::sum_of(std::move(terms));
}

Size quotient_by_number(const Size& dividend, int64_t divisor) {
  if (dividend.is_fixed()) return static_cast<int64_t>(floor_div(Wide{dividend.constant()}, divisor));
  if (const int64_t common = common_divisor(dividend, divisor); common > 1)
    return quotient_by_number(whole_part(dividend, common), divisor / common);
  const Size whole = whole_part(dividend, divisor);
  const Size rest = dividend - whole * divisor;
  if (rest.least() / divisor == rest.greatest() / divisor) return whole + rest.least() / divisor;
  for (const Term& term : rest.terms()) {
    const Size::Operation* inner = term.factors[0].operation.get();
    if (term.coefficient != 1 || term.factors.size() != 1 || inner == nullptr) continue;
    if (inner->op != Op::FloorDiv || !inner->right.is_fixed()) continue;
    // (a // m + b) // n is (a + m * b) // (m * n).
    const Size others = rest - Size::sum_of({term});
    return whole +
           quotient_by_number(inner->left + inner->right * others, (inner->right * divisor).constant());
  }
  return whole + Size::of_operation(Op::FloorDiv, rest, divisor);
}

void check_division(const Size& dividend, const Size& divisor) {
  if (divisor.least() < 1)
    fail_for_want_of({SizeNeed::AtMost, 1, divisor}, "a size cannot be divided by {}, which may be below 1",
                     divisor);
  if (!divisor.is_fixed() && dividend.least() < 0) {
    fail_for_want_of({SizeNeed::AtMost, 0, dividend},
                     "the size {} may be negative, so it cannot be divided by {}", dividend, divisor);
  }
}

/// max(x, 0), of a size that may be on either side of 0.
Size positive_part(const Size& x) {
  if (is_unbounded(x)) fail("the sign of the size {} varies", x);
  if (x.terms().back().coefficient < 0) return x + positive_part(x * -1);
  const int64_t common = common_divisor(x, x.constant());
  return Size::of_operation(Op::Max, whole_part(x, common), 0) * common;
}

}  // namespace

Size Size::of_operation(Op op, const Size& left, const Size& right) {
  if (operations_in(left) + operations_in(right) >= kMostOperations) fail("a size has too many operations");
  Factor x{{"", 0, std::max<int64_t>(left.greatest(), 0)},
           std::make_shared<const Operation>(op, left, right, 1 + std::max(depth_of(left), depth_of(right)))};
  if (op == Op::FloorMod) x.greatest = right.greatest() - 1;
  if (op == Op::FloorDiv) {
    x.least = std::max<int64_t>(left.least(), 0) / right.greatest();
    x.greatest /= right.least();
  }
  if (is_unbounded(left) || is_unbounded(right)) x.greatest = kNoBound;
  return sum_of({{{std::move(x)}, 1}});
}

Size floor_quotient(const Size& dividend, const Size& divisor) {
  check_division(dividend, divisor);
  if (divisor.is_fixed()) return quotient_by_number(dividend, divisor.constant());
  if (const std::optional<Size> exact = dividend.divided_by(divisor)) return *exact;
  return never_exceeds(dividend + 1, divisor) ? 0 : Size::of_operation(Op::FloorDiv, dividend, divisor);
}

Size floor_remainder(const Size& dividend, const Size& divisor) {
  if (dividend.is_fixed() && divisor.is_fixed() && divisor.constant() > 0)
    return static_cast<int64_t>(floor_mod(Wide{dividend.constant()}, divisor.constant()));
  const Size quotient = floor_quotient(dividend, divisor);
  if (divisor.is_fixed() || quotient == 0 || quotient * divisor == dividend)
    return dividend - quotient * divisor;
  return Size::of_operation(Op::FloorMod, dividend, divisor);
}

Size larger(const Size& a, const Size& b) {
  if (never_exceeds(a, b)) return b;
  return never_exceeds(b, a) ? a : b + positive_part(a - b);
}

Size smaller(const Size& a, const Size& b) {
  if (never_exceeds(a, b)) return a;
  return never_exceeds(b, a) ? b : a - positive_part(a - b);
}

Size size_operation(Op op, const Size& a, const Size& b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::FloorDiv: return floor_quotient(a, b);
    case Op::FloorMod: return floor_remainder(a, b);
    case Op::Max: return larger(a, b);
    case Op::Min: return smaller(a, b);
    default: fail("a size is made of integers, dims, `+`, `-`, `*`, `//`, `%`, `min` and `max`");
  }
}

}  // namespace tenet
