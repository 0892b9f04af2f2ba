#include "ir/core/size.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "ir/eval/arithmetic.h"
#include "support/error.h"

namespace tenet {
namespace {

using Term = Size::Term;

/// How many corners or Bernstein coefficients a bound may look at.
constexpr double kMostPoints = 256;
constexpr size_t kMostTerms = 256;
constexpr size_t kMostFactors = 64;

constexpr int64_t kNoBound = INT64_MAX;

bool has_no_bound(const Term& term) {
  return std::ranges::count(term.factors, kNoBound, &SizeVar::greatest) != 0;
}

int64_t checked(Wide value) {
  constexpr Wide kLimit = Wide{1} << 62;
  if (value > kLimit || value < -kLimit) fail("a size is too large");
  return static_cast<int64_t>(value);
}

int64_t value_of(const Size& size, const auto& value_of_factor) {
  int64_t total = size.constant();
  for (const Term& term : size.terms()) {
    int64_t product = term.coefficient;
    for (const SizeVar& factor : term.factors)
      product = checked(Wide{product} * value_of_factor(term, factor));
    total = checked(Wide{total} + product);
  }
  return total;
}

int64_t degree_in(const Size& size, const SizeVar& x) {
  int64_t degree = 0;
  for (const Term& term : size.terms()) degree = std::max(degree, std::ranges::count(term.factors, x));
  return degree;
}

/// The coefficients of `(least + greatest * t)^power * (1 + t)^(degree - power)`.
Ints bernstein_weights(const SizeVar& x, int64_t power, int64_t degree) {
  Ints weights(degree + 1);
  weights[0] = 1;
  for (int64_t factor = 0; factor < degree; ++factor) {
    const Wide low = factor < power ? x.least : 1;
    const Wide high = factor < power ? x.greatest : 1;
    for (int64_t k = degree; k >= 0; --k)
      weights[k] = checked(low * weights[k] + (k > 0 ? high * weights[k - 1] : 0));
  }
  return weights;
}

/// A polynomial is at least its least Bernstein coefficient, and a product of sizes has no negative one.
int64_t least_bernstein_coefficient(const Size& size, const SizeVar& x) {
  const int64_t degree = degree_in(size, x);
  const Ints binomials = bernstein_weights(x, 0, degree);
  int64_t least = INT64_MAX;
  for (int64_t k = 0; k <= degree; ++k) {
    Size scaled = Size(size.constant()) * binomials[k];
    for (const Term& term : size.terms()) {
      Size rest =
          Size(term.coefficient) * bernstein_weights(x, std::ranges::count(term.factors, x), degree)[k];
      for (const SizeVar& factor : term.factors) rest = factor == x ? rest : rest * Size(factor);
      scaled = scaled + rest;
    }
    // The size is whole, so its bound rounds up.
    least = std::min(least, static_cast<int64_t>(-floor_div(-Wide{scaled.least()}, binomials[k])));
  }
  return least;
}

/// Graded, so that the last monomial of a product is the product of the last monomials.
bool comes_before(const Term& a, const Term& b) {
  return a.factors.size() != b.factors.size() ? a.factors.size() < b.factors.size() : a.factors < b.factors;
}

}  // namespace

Size::Size(SizeVar variable) : constant_(0) {
  if (variable.least < 0 || variable.least > variable.greatest || variable.greatest > kMaxElements) {
    fail("the size `{}` cannot run from {} to {}", variable.name, variable.least, variable.greatest);
  }
  terms_.push_back({{std::move(variable)}, 1});
}

std::vector<SizeVar> Size::variables() const {
  std::set<SizeVar> found;
  for (const Term& term : terms_) found.insert(term.factors.begin(), term.factors.end());
  return {found.begin(), found.end()};
}

int64_t Size::least() const {
  if (is_fixed()) return constant_;
  if (is_unbounded(*this)) {
    if (std::ranges::any_of(terms_,
                            [](const Term& term) { return has_no_bound(term) && term.coefficient < 0; }))
      return -kMaxElements;
    std::vector<Term> others = monomials();
    std::erase_if(others, has_no_bound);
    return sum_of(std::move(others)).least();
  }
  const std::vector<SizeVar> all = variables();
  double points = 1;
  for (const SizeVar& x : all) points *= static_cast<double>(degree_in(*this, x) + 1);
  if (points > kMostPoints) {
    return value_of(*this, [](const Term& term, const SizeVar& x) {
      return term.coefficient > 0 ? x.least : x.greatest;
    });
  }
  for (const SizeVar& x : all) {
    if (degree_in(*this, x) > 1) return least_bernstein_coefficient(*this, x);
  }
  // It is linear in each variable, so it is least at a corner of their box.
  int64_t least = INT64_MAX;
  for (unsigned corner = 0; corner < 1U << all.size(); ++corner) {
    least = std::min(least, value_of(*this, [&](const Term& /*term*/, const SizeVar& x) {
                       return (corner >> (std::ranges::find(all, x) - all.begin()) & 1) != 0 ? x.greatest
                                                                                             : x.least;
                     }));
  }
  return least;
}

int64_t Size::greatest() const { return is_fixed() ? constant_ : -(*this * -1).least(); }

int64_t Size::at(const SizeValues& values) const {
  return value_of(*this, [&](const Term& /*term*/, const SizeVar& x) {
    const auto found = values.find(x.name);
    if (found == values.end()) fail("the size `{}` has no value", x.name);
    if (found->second < x.least || found->second > x.greatest) {
      fail("the size `{}` is {}, but it must be from {} to {}", x.name, found->second, x.least, x.greatest);
    }
    return found->second;
  });
}

std::vector<Term> Size::monomials() const {
  std::vector<Term> all = terms_;
  if (constant_ != 0) all.insert(all.begin(), {{}, constant_});
  return all;
}

Size Size::sum_of(std::vector<Term> monomials) {
  std::ranges::sort(monomials, comes_before);
  Size sum;
  for (Term& term : monomials) {
    if (term.factors.size() > kMostFactors) fail("a size has too many factors");
    if (term.factors.empty()) {
      sum.constant_ = checked(Wide{sum.constant_} + term.coefficient);
    } else if (!sum.terms_.empty() && sum.terms_.back().factors == term.factors) {
      sum.terms_.back().coefficient = checked(Wide{sum.terms_.back().coefficient} + term.coefficient);
    } else {
      sum.terms_.push_back(std::move(term));
    }
  }
  std::erase_if(sum.terms_, [](const Term& term) { return term.coefficient == 0; });
  if (sum.terms_.size() > kMostTerms) fail("a size has too many terms");
  return sum;
}

Size operator+(const Size& a, const Size& b) {
  if (a.is_fixed() && b.is_fixed()) return checked(Wide{a.constant_} + b.constant_);
  std::vector<Term> all = a.monomials();
  std::ranges::move(b.monomials(), std::back_inserter(all));
  return Size::sum_of(std::move(all));
}

Size operator*(const Size& a, const Size& b) {
  if (a.is_fixed() && b.is_fixed()) return checked(Wide{a.constant_} * b.constant_);
  std::vector<Term> all;
  for (const Term& left : a.monomials()) {
    for (const Term& right : b.monomials()) {
      Term& product = all.emplace_back(Term{{}, checked(Wide{left.coefficient} * right.coefficient)});
      std::ranges::merge(left.factors, right.factors, std::back_inserter(product.factors));
    }
  }
  return Size::sum_of(std::move(all));
}

std::optional<Size> Size::divided_by(const Size& divisor) const {
  if (divisor == Size(0)) return std::nullopt;
  const Term lead = divisor.monomials().back();
  Size quotient;
  for (Size rest = *this; rest != Size(0);) {
    const Term top = rest.monomials().back();
    if (top.coefficient % lead.coefficient != 0 || !std::ranges::includes(top.factors, lead.factors))
      return std::nullopt;
    Term part{{}, top.coefficient / lead.coefficient};
    std::ranges::set_difference(top.factors, lead.factors, std::back_inserter(part.factors));
    const Size step = sum_of({part});
    quotient = quotient + step;
    rest = rest - step * divisor;
  }
  return quotient;
}

Size unbounded_size(std::string name) { return Size::sum_of({{{{std::move(name), 0, kNoBound}}, 1}}); }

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

Sizes sizes_of(std::span<const int64_t> shape) { return {shape.begin(), shape.end()}; }

Sizes with_size(Sizes sizes, int64_t axis, const Size& size) {
  sizes[axis] = size;
  return sizes;
}

bool all_fixed(std::span<const Size> sizes) { return std::ranges::all_of(sizes, &Size::is_fixed); }

Shape bounds_of(std::span<const Size> sizes) {
  Shape bounds;
  std::ranges::transform(sizes, std::back_inserter(bounds), &Size::greatest);
  return bounds;
}

Size product_of(std::span<const Size> sizes) {
  Size product = 1;
  for (const Size& size : sizes) product = product * size;
  return product;
}

std::string format_as(const Size& size) {
  std::string text;
  const auto append = [&](int64_t coefficient, std::span<const SizeVar> factors) {
    std::vector<std::string> parts;
    const Wide magnitude = std::max(Wide{coefficient}, -Wide{coefficient});
    if (magnitude != 1 || factors.empty()) parts.push_back(fmt::to_string(magnitude));
    for (const SizeVar& factor : factors) parts.push_back(factor.name);
    const char* sign = coefficient < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
    text += fmt::format("{}{}", sign, fmt::join(parts, " * "));
  };
  for (const Term& term : size.terms()) append(term.coefficient, term.factors);
  if (size.constant() != 0 || text.empty()) append(size.constant(), {});
  return text;
}

std::string to_string(std::span<const Size> sizes) { return fmt::format("[{}]", fmt::join(sizes, ", ")); }

}  // namespace tenet
