#include "ir/core/size.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "ir/eval/arithmetic.h"
#include "support/error.h"

namespace tenet {
namespace {

using Term = Size::Term;

constexpr size_t kMostTerms = 256;
constexpr size_t kMostFactors = 64;

/// Graded, so that the last monomial of a product is the product of the last monomials.
bool comes_before(const Term& a, const Term& b) {
  return a.factors.size() != b.factors.size() ? a.factors.size() < b.factors.size() : a.factors < b.factors;
}

using Speller = std::string (*)(std::string_view);

/// `is_alone` says that it is a whole term, and so needs no brackets.
std::string spelt_factor(const Size::Factor& x, bool is_alone, Speller spell) {
  if (!x.operation) return spell(x.name);
  const auto& [op, left, right, depth] = *x.operation;
  if (op == Op::Max) return fmt::format("max({}, 0)", spelt(left, spell));
  const auto operand = [&](const Size& size) {
    const bool is_word = size.is_fixed() || (size.constant() == 0 && size.terms().size() == 1 &&
                                             size.terms()[0].coefficient == 1 &&
                                             size.terms()[0].factors.size() == 1 && size.is_polynomial());
    return is_word ? spelt(size, spell) : fmt::format("({})", spelt(size, spell));
  };
  const std::string text = fmt::format("{} {} {}", operand(left), info(op).symbol, operand(right));
  return is_alone ? text : fmt::format("({})", text);
}

}  // namespace

int64_t checked_size(Wide value) {
  constexpr Wide kLimit = Wide{1} << 62;
  if (value > kLimit || value < -kLimit) fail("a size is too large");
  return static_cast<int64_t>(value);
}

int64_t size_arithmetic(Op op, int64_t a, int64_t b) {
  switch (op) {
    case Op::Add: return checked_size(Wide{a} + b);
    case Op::Mul: return checked_size(Wide{a} * b);
    case Op::FloorDiv: return static_cast<int64_t>(floor_div(Wide{a}, b));
    case Op::FloorMod: return static_cast<int64_t>(floor_mod(Wide{a}, b));
    default: return std::max(a, b);
  }
}

std::strong_ordering Size::Factor::operator<=>(const Factor& other) const {
  if (const auto order = static_cast<const SizeVar&>(*this) <=> static_cast<const SizeVar&>(other);
      order != 0 || operation == other.operation)
    return order;
  if (!operation || !other.operation)
    return operation ? std::strong_ordering::greater : std::strong_ordering::less;
  return std::tie(operation->op, operation->left, operation->right) <=>
         std::tie(other.operation->op, other.operation->left, other.operation->right);
}

Size::Size(SizeVar variable) : constant_(0) {
  if (variable.least < 0 || variable.least > variable.greatest || variable.greatest > kMaxElements) {
    fail("the size `{}` cannot run from {} to {}", variable.name, variable.least, variable.greatest);
  }
  terms_.push_back({{Factor{std::move(variable)}}, 1});
}

bool Size::is_polynomial() const {
  return std::ranges::none_of(factors(), [](const Factor& x) { return x.operation != nullptr; });
}

std::vector<Size::Factor> Size::factors() const {
  std::set<Factor> found;
  for (const Term& term : terms_) found.insert(term.factors.begin(), term.factors.end());
  return {found.begin(), found.end()};
}

std::vector<SizeVar> Size::variables() const {
  std::set<SizeVar> found;
  folded<bool>([](int64_t /*number*/) { return true; },
               [&](const SizeVar& x) { return found.insert(x).second; },
               [](Op /*op*/, bool /*a*/, bool /*b*/) { return true; });
  return {found.begin(), found.end()};
}

int64_t Size::at(const SizeValues& values) const {
  const auto value_of = [&](const SizeVar& x) {
    const auto found = values.find(x.name);
    if (found == values.end()) fail("the size `{}` has no value", x.name);
    if (found->second < x.least || found->second > x.greatest) {
      fail("the size `{}` is {}, but it must be from {} to {}", x.name, found->second, x.least, x.greatest);
    }
    return found->second;
  };
  return folded<int64_t>(std::identity(), value_of, size_arithmetic);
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
      sum.constant_ = checked_size(Wide{sum.constant_} + term.coefficient);
    } else if (!sum.terms_.empty() && sum.terms_.back().factors == term.factors) {
      sum.terms_.back().coefficient = checked_size(Wide{sum.terms_.back().coefficient} + term.coefficient);
    } else {
      sum.terms_.push_back(std::move(term));
    }
  }
  std::erase_if(sum.terms_, [](const Term& term) { return term.coefficient == 0; });
  if (sum.terms_.size() > kMostTerms) fail("a size has too many terms");
  return sum;
}

Size operator+(const Size& a, const Size& b) {
  if (a.is_fixed() && b.is_fixed()) return checked_size(Wide{a.constant_} + b.constant_);
  std::vector<Term> all = a.monomials();
  std::ranges::move(b.monomials(), std::back_inserter(all));
  return Size::sum_of(std::move(all));
}

Size operator*(const Size& a, const Size& b) {
  if (a.is_fixed() && b.is_fixed()) return checked_size(Wide{a.constant_} * b.constant_);
  std::vector<Term> all;
  for (const Term& left : a.monomials()) {
    for (const Term& right : b.monomials()) {
      Term& product = all.emplace_back(Term{{}, checked_size(Wide{left.coefficient} * right.coefficient)});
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

Size unbounded_size(std::string name) {
  return Size::sum_of({{{Size::Factor{{std::move(name), 0, kNoBound}}}, 1}});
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

std::string spelt(const Size& size, Speller spell) {
  std::string text;
  const auto append = [&](int64_t coefficient, std::span<const Size::Factor> factors) {
    std::vector<std::string> parts;
    const Wide magnitude = std::max(Wide{coefficient}, -Wide{coefficient});
    if (magnitude != 1 || factors.empty()) parts.push_back(fmt::to_string(magnitude));
    // A leading minus binds more tightly than `//`.
    const bool is_alone = factors.size() == 1 && magnitude == 1 && (coefficient > 0 || !text.empty());
    for (const Size::Factor& factor : factors) parts.push_back(spelt_factor(factor, is_alone, spell));
    const char* sign = coefficient < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
    text += fmt::format("{}{}", sign, fmt::join(parts, " * "));
  };
  for (const Term& term : size.terms()) append(term.coefficient, term.factors);
  if (size.constant() != 0 || text.empty()) append(size.constant(), {});
  return text;
}

std::string format_as(const Size& size) {
  return spelt(size, [](std::string_view name) { return std::string(name); });
}

std::string to_string(std::span<const Size> sizes) { return fmt::format("[{}]", fmt::join(sizes, ", ")); }

}  // namespace tenet
