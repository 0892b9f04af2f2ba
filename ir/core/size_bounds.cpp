// Bounds on a Size. Types are checked against them, so one that is too tight would admit a wrong program.

#include <algorithm>

#include "ir/core/size.h"
#include "ir/eval/arithmetic.h"

namespace tenet {
namespace {

using Factor = Size::Factor;
using Term = Size::Term;

/// How many corners or Bernstein coefficients a bound may look at.
constexpr double kMostPoints = 256;
/// How many times a bound may put an operation's definition in its place.
constexpr int kMostExpansions = 64;

int64_t value_at_corner(const Size& size, const auto& is_at_greatest) {
  int64_t total = size.constant();
  for (const Term& term : size.terms()) {
    int64_t product = term.coefficient;
    for (const Factor& x : term.factors)
      product = checked_size(Wide{product} * (is_at_greatest(term, x) ? x.greatest : x.least));
    total = checked_size(Wide{total} + product);
  }
  return total;
}

bool has_one_sign(const Size& size) {
  const auto positive = std::ranges::count_if(size.terms(), [](const Term& t) { return t.coefficient > 0; });
  return positive == 0 || positive == std::ssize(size.terms());
}

/// The coefficient of each power of `x`, from the power 0 up.
Sizes by_powers_of(const Size& size, const Factor& x) {
  Sizes parts(1);
  for (Term term : size.monomials()) {
    const size_t power = std::erase(term.factors, x);
    parts.resize(std::max(parts.size(), power + 1));
    parts[power] = parts[power] + Size::sum_of({std::move(term)});
  }
  return parts;
}

int64_t degree_in(const Size& size, const Factor& x) {
  int64_t degree = 0;
  for (const Term& term : size.terms()) degree = std::max(degree, std::ranges::count(term.factors, x));
  return degree;
}

/// A size is whole, so a bound on a multiple of it rounds up.
int64_t unscaled(int64_t least, int64_t scale) {
  return static_cast<int64_t>(-floor_div(-Wide{least}, scale));
}

/// The coefficients of `(least + greatest * t)^power * (1 + t)^(degree - power)`.
Ints bernstein_weights(const Factor& x, int64_t power, int64_t degree) {
  Ints weights(degree + 1);
  weights[0] = 1;
  for (int64_t factor = 0; factor < degree; ++factor) {
    const Wide low = factor < power ? x.least : 1;
    const Wide high = factor < power ? x.greatest : 1;
    for (int64_t k = degree; k >= 0; --k)
      weights[k] = checked_size(low * weights[k] + (k > 0 ? high * weights[k - 1] : 0));
  }
  return weights;
}

int64_t least_in_box(const Size& size);

/// A polynomial is at least its least Bernstein coefficient, and a product of sizes has no negative one.
int64_t least_bernstein_coefficient(const Size& size, const Factor& x) {
  const Sizes parts = by_powers_of(size, x);
  const int64_t degree = std::ssize(parts) - 1;
  const Ints binomials = bernstein_weights(x, 0, degree);
  int64_t least = INT64_MAX;
  for (int64_t k = 0; k <= degree; ++k) {
    Size scaled;
    for (int64_t power = 0; power <= degree; ++power)
      scaled = scaled + parts[power] * bernstein_weights(x, power, degree)[k];
    least = std::min(least, unscaled(least_in_box(scaled), binomials[k]));
  }
  return least;
}

/// As if each factor could take any value within its bounds, whatever the others are.
int64_t least_in_box(const Size& size) {
  const auto term_by_term = [&] {
    return value_at_corner(size, [](const Term& term, const Factor& /*x*/) { return term.coefficient < 0; });
  };
  if (has_one_sign(size)) return term_by_term();
  const std::vector<Factor> all = size.factors();
  double points = 1;
  for (const Factor& x : all) points *= static_cast<double>(degree_in(size, x) + 1);
  if (points > kMostPoints) return term_by_term();
  for (const Factor& x : all) {
    if (degree_in(size, x) > 1) return least_bernstein_coefficient(size, x);
  }
  // It is linear in each factor, so it is least at a corner of their box.
  int64_t least = INT64_MAX;
  for (unsigned corner = 0; corner < 1U << all.size(); ++corner) {
    least = std::min(least, value_at_corner(size, [&](const Term& /*term*/, const Factor& x) {
                       return (corner >> (std::ranges::find(all, x) - all.begin()) & 1) != 0;
                     }));
  }
  return least;
}

/// Ties the operations in a size to their operands, so that it sees that `n - 2 * (n // 2)` is never
/// negative.
class Expander {
 public:
  int64_t least(const Size& size) {
    const int64_t loose = least_in_box(size);
    const std::optional<Factor> x = has_one_sign(size) ? std::nullopt : next_to_expand(size);
    if (!x || --expansions_left_ < 0) return loose;
    const Sizes parts = by_powers_of(size, *x);
    try {
      return std::max(loose, x->operation->op == Op::Max ? by_cases(parts, *x) : by_remainder(parts, *x));
    } catch (const InputError&) {
      return loose;  // the expansion is too large
    }
  }

 private:
  /// The outermost goes first, so that its operands can cancel. So does one that is subtracted, which for a
  /// maximum loses nothing.
  static std::optional<Factor> next_to_expand(const Size& size) {
    std::optional<Factor> best;
    std::pair<int, bool> best_rank;
    for (const auto& [factors, coefficient] : size.terms()) {
      for (const Factor& x : factors) {
        if (!x.operation || x.operation->op == Op::FloorMod || !x.operation->right.is_fixed()) continue;
        const std::pair rank(x.operation->depth, coefficient < 0);
        if (!best || rank > best_rank) std::tie(best, best_rank) = std::pair(x, rank);
      }
    }
    return best;
  }

  /// `x` is either 0 or its operand.
  int64_t by_cases(const Sizes& parts, const Factor& x) {
    Size at_operand;
    for (size_t power = parts.size(); power-- > 0;)
      at_operand = at_operand * x.operation->left + parts[power];
    const int64_t first = least(parts[0]);
    const int64_t second = least(at_operand);
    // A size that grows with `x` is the greater of the two.
    const bool grows = parts.size() == 2 && least(parts[1]) >= 0;
    return grows ? std::max(first, second) : std::min(first, second);
  }

  /// `x` times its divisor is its dividend less a remainder.
  int64_t by_remainder(const Sizes& parts, const Factor& x) {
    const Size::Operation& quotient = *x.operation;
    const int64_t divisor = quotient.right.constant();
    const Size multiple = quotient.left - Size::of_operation(Op::FloorMod, quotient.left, divisor);
    Size scaled = parts.back();
    int64_t scale = 1;
    for (size_t power = parts.size() - 1; power-- > 0;) {
      scale = checked_size(Wide{scale} * divisor);
      scaled = scaled * multiple + parts[power] * scale;
    }
    return unscaled(least(scaled), scale);
  }

  int expansions_left_ = kMostExpansions;
};

bool has_no_bound(const Term& term) {
  return std::ranges::count(term.factors, kNoBound, &SizeVar::greatest) != 0;
}

}  // namespace

int64_t Size::least() const {
  if (is_fixed()) return constant_;
  if (!is_unbounded(*this)) return Expander().least(*this);
  if (std::ranges::any_of(terms_,
                          [](const Term& term) { return has_no_bound(term) && term.coefficient < 0; }))
    return -kMaxElements;
  std::vector<Term> others = monomials();
  std::erase_if(others, has_no_bound);
  return sum_of(std::move(others)).least();
}

int64_t Size::greatest() const { return is_fixed() ? constant_ : -(*this * -1).least(); }

bool is_unbounded(const Size& size) { return std::ranges::any_of(size.terms(), has_no_bound); }

bool never_exceeds(const Size& a, const Size& b) {
  // The bounds come first, since the difference from a huge number would overflow.
  if (a.greatest() <= b.least()) return true;
  return a.least() <= b.greatest() && (b - a).least() >= 0;
}

std::optional<bool> compare_at_most(const Size& a, const Size& b) {
  if (never_exceeds(a, b)) return true;
  if (a.least() > b.greatest() || never_exceeds(b + 1, a)) return false;
  return std::nullopt;
}

std::optional<bool> compare_equal(const Size& a, const Size& b) {
  const std::optional<bool> at_most = compare_at_most(a, b);
  const std::optional<bool> at_least = compare_at_most(b, a);
  if (at_most == false || at_least == false) return false;
  return at_most && at_least ? std::optional(true) : std::nullopt;
}

}  // namespace tenet
