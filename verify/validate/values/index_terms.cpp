// The normal form of indices: a weighted sum of symbols, products and quotients. A remainder is spelt with
// its quotient, so the digits of a number add up to that number with no further rule.

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>
#include <set>

#include "ir/eval/arithmetic.h"
#include "verify/validate/values/terms.h"

namespace tenet::values {
namespace {

/// A product of two numbers below this is far from leaving a Wide.
constexpr Wide kLarge = Wide{1} << 60;
constexpr size_t kMostMonomials = 64;

Wide magnitude(Wide x) { return x < 0 ? -x : x; }

int64_t narrowed(Wide x) {
  if (magnitude(x) > INT64_MAX) throw IndexOverflow();
  return static_cast<int64_t>(x);
}

Bounds checked(Bounds bounds) { return bounds.is_finite() ? bounds : Bounds(); }

Bounds operator+(Bounds a, Bounds b) {
  return a.is_finite() && b.is_finite() ? checked({a.lo + b.lo, a.hi + b.hi}) : Bounds();
}

Bounds operator*(Bounds a, Bounds b) {
  if (!a.is_finite() || !b.is_finite()) return {};
  std::array<Wide, 4> corners{};
  for (size_t i = 0; i < corners.size(); ++i) {
    if (__builtin_mul_overflow(i < 2 ? a.lo : a.hi, i % 2 == 0 ? b.lo : b.hi, &corners[i])) return {};
  }
  return checked({std::ranges::min(corners), std::ranges::max(corners)});
}

Bounds exactly(Wide value) { return {value, value}; }

/// The divisor, if the term is a quotient by a positive constant; otherwise 0.
Wide divisor_of(Term term) {
  const bool divides = term->is(Op::FloorDiv) && term->operands[1]->is_constant();
  return divides ? std::max<Wide>(term->operands[1]->value.as_int(), 0) : 0;
}

/// The quotient by `divisor`, if all values within the bounds have the same one.
std::optional<Wide> only_quotient(Bounds bounds, Wide divisor) {
  const Wide least = floor_div(bounds.lo, divisor);
  return bounds.is_finite() && least == floor_div(bounds.hi, divisor) ? std::optional(least) : std::nullopt;
}

/// They may be wider than the type, and then the op may have wrapped.
Bounds bounds_of_op(const TermNode& node) {
  const Bounds a = node.operands.front()->bounds;
  const Bounds b = node.operands.back()->bounds;
  switch (node.op) {
    case Op::Cast: return a;
    case Op::Max: return checked({std::max(a.lo, b.lo), std::max(a.hi, b.hi)});
    case Op::Min: return checked({std::min(a.lo, b.lo), std::min(a.hi, b.hi)});
    case Op::Where:
      return checked(
          {std::min(node.operands[1]->bounds.lo, b.lo), std::max(node.operands[1]->bounds.hi, b.hi)});
    case Op::Add: return a + b;
    case Op::Mul: {
      Bounds total = exactly(1);
      for (const Term factor : node.operands) total = total * factor->bounds;
      return total;
    }
    case Op::FloorDiv:
      if (!a.is_finite() || b.lo != b.hi || b.lo <= 0) return {};
      return {floor_div(a.lo, b.lo), floor_div(a.hi, b.lo)};
    default: return {};
  }
}

}  // namespace

void Terms::Sum::add(Term term, Wide scale) {
  const auto add_atom = [&](Term atom, Wide weight) {
    const Wide total = narrowed(weights[atom] += weight);
    if (total == 0) weights.erase(atom);
  };
  const Wide factor = narrowed(scale);
  if (term->is_constant()) {
    constant = narrowed(constant + factor * term->value.as_int());
  } else if (term->kind == Kind::Linear) {
    for (size_t i = 0; i < term->operands.size(); ++i) add_atom(term->operands[i], factor * term->weights[i]);
    constant = narrowed(constant + factor * term->weights.back());
  } else {
    add_atom(term, factor);
  }
}

Bounds Terms::bounds_of(const TermNode& node) {
  if (!is_integer(node.dtype)) return {};
  if (node.is_constant()) return exactly(node.value.as_int());
  if (node.kind == Kind::Symbol) return {node.weights[0], node.weights[1]};
  if (node.kind == Kind::Linear) {
    Sum sum;
    sum.add(&node, 1);
    return bounds_of(sum);
  }
  const Bounds found = node.kind == Kind::Apply ? bounds_of_op(node) : Bounds();
  if (node.dtype == DType::Index) return found;
  const Bounds whole{min_value(node.dtype), max_value(node.dtype)};
  return found.lies_in(whole) ? found : whole;
}

/// Takes the quotients out one by one, by `c * (x // c) == x - r`, which shows what cancels.
Bounds Terms::bounds_of(Sum sum) {
  Bounds best;
  Bounds remainders = exactly(0);
  Wide scale = 1;  // the value is (sum + remainders) / scale
  for (;;) {
    Bounds total = remainders + exactly(sum.constant);
    Term newest = nullptr;
    Wide largest = std::max(scale, magnitude(sum.constant));
    for (const auto& [atom, weight] : sum.weights) {
      total = total + atom->bounds * exactly(weight);
      largest = std::max(largest, magnitude(weight));
      if (divisor_of(atom) > 0) newest = atom;
    }
    if (total.is_finite())
      best = {std::max(best.lo, -floor_div(-total.lo, scale)), std::min(best.hi, floor_div(total.hi, scale))};
    if (newest == nullptr || largest >= kLarge) return best;

    const Wide divisor = divisor_of(newest);
    const Term dividend = newest->operands[0];
    Wide growth = divisor;
    for (const int64_t weight : dividend->weights) growth = std::max(growth, magnitude(weight));
    if (largest * growth >= kLarge) return best;
    const Wide weight = sum.weights.extract(newest).mapped();
    const Wide common = std::gcd(narrowed(weight), narrowed(divisor));
    for (Wide& other : std::views::values(sum.weights)) other *= divisor / common;
    sum.constant *= divisor / common;
    scale *= divisor / common;
    sum.add(dividend, weight / common);
    remainders = remainders * exactly(divisor / common) + Bounds{0, divisor - 1} * exactly(-weight / common);
  }
}

Term Terms::term_of(const Sum& sum) {
  if (sum.weights.empty()) return index(sum.constant);
  if (sum.weights.size() == 1 && sum.weights.begin()->second == 1 && sum.constant == 0)
    return sum.weights.begin()->first;
  TermNode node{.kind = Kind::Linear, .dtype = DType::Index};
  for (const auto& [atom, weight] : sum.weights) {
    node.operands.push_back(atom);
    node.weights.push_back(narrowed(weight));
  }
  node.weights.push_back(narrowed(sum.constant));
  return intern(std::move(node));
}

Term Terms::product(Term a, Term b) {
  Sum left;
  Sum right;
  left.add(a, 1);
  right.add(b, 1);
  if (left.weights.size() * right.weights.size() > kMostMonomials)
    return plain(Op::Mul, DType::Index, {a, b});
  const auto factors_of = [](Term x) { return x->is(Op::Mul) ? x->operands : TermList{x}; };
  Sum total;
  total.add(b, left.constant);
  for (const auto& [x, x_weight] : left.weights) {
    total.add(x, x_weight * right.constant);
    for (const auto& [y, y_weight] : right.weights) {
      TermList factors = factors_of(x);
      std::ranges::copy(factors_of(y), std::back_inserter(factors));
      std::ranges::sort(factors, ByAge());
      total.add(plain(Op::Mul, DType::Index, std::move(factors)), x_weight * y_weight);
    }
  }
  return term_of(total);
}

/// `(g * q + r) // (g * c)` is `q // c` if `r` is too small to carry. Gives null if no `g` is found.
Term Terms::coarser_quotient(const Sum& dividend, Wide divisor) {
  std::set<Wide, std::greater<>> factors;
  for (const Wide weight : std::views::values(dividend.weights))
    factors.insert(std::gcd(narrowed(weight), narrowed(divisor)));
  factors.erase(1);
  for (const Wide factor : factors) {
    Sum high;
    Sum low{.constant = dividend.constant};
    for (const auto& [atom, weight] : dividend.weights)
      weight % factor == 0 ? high.add(atom, weight / factor) : low.add(atom, weight);
    if (const std::optional<Wide> carry = only_quotient(bounds_of(low), factor)) {
      high.constant = *carry;
      return quotient(term_of(high), divisor / factor);
    }
  }
  return nullptr;
}

Term Terms::quotient(Term dividend, Wide divisor) {
  if (const std::optional<Wide> only = only_quotient(dividend->bounds, divisor)) return index(*only);
  Sum all;
  all.add(dividend, 1);
  Sum whole{.constant = floor_div(all.constant, divisor)};
  Sum rest{.constant = floor_mod(all.constant, divisor)};
  Term inner = nullptr;
  for (const auto& [atom, weight] : all.weights) {
    weight % divisor == 0 ? whole.add(atom, weight / divisor) : rest.add(atom, weight);
    if (weight == 1 && divisor > 1 && divisor_of(atom) > 0 && divisor_of(atom) * divisor < (Wide{1} << 40))
      inner = atom;
  }
  if (const std::optional<Wide> only = only_quotient(bounds_of(rest), divisor)) {
    whole.constant += *only;
  } else if (const Term coarser = coarser_quotient(rest, divisor)) {
    whole.add(coarser, 1);
  } else if (inner != nullptr) {
    // (y // a + w) // c is (y + a * w) // (a * c).
    rest.add(inner, -1);
    Sum merged;
    merged.add(inner->operands[0], 1);
    merged.add(term_of(rest), divisor_of(inner));
    whole.add(quotient(term_of(merged), divisor_of(inner) * divisor), 1);
  } else {
    whole.add(plain(Op::FloorDiv, DType::Index, {term_of(rest), index(divisor)}), 1);
  }
  return term_of(whole);
}

Term Terms::not_negative(Sum sum) {
  int64_t common = 0;
  for (const Wide weight : std::views::values(sum.weights)) common = std::gcd(common, narrowed(weight));
  if (common > 1) {
    for (Wide& weight : std::views::values(sum.weights)) weight /= common;
    sum.constant = floor_div(sum.constant, common);
  }
  const Term x = term_of(sum);
  if (x->bounds.lo >= 0 || x->bounds.hi < 0) return truth(x->bounds.lo >= 0);
  return plain(Op::Le, DType::Bool, {index(0), x});
}

Term Terms::simple_index_op(Op op, const TermList& operands) {
  const Term a = operands.front();
  const Term b = operands.back();
  const auto combined = [](Term x, Wide x_scale, Term y, Wide y_scale, Wide constant = 0) {
    Sum sum{.constant = constant};
    sum.add(x, x_scale);
    sum.add(y, y_scale);
    return sum;
  };
  const Wide divisor = b->is_constant() ? b->value.as_int() : 0;
  switch (op) {
    case Op::Neg: return term_of(combined(a, -1, a, 0));
    case Op::Add: return term_of(combined(a, 1, b, 1));
    case Op::Sub: return term_of(combined(a, 1, b, -1));
    case Op::Mul:
      return std::accumulate(operands.begin() + 1, operands.end(), a,
                             [&](Term total, Term factor) { return product(total, factor); });
    case Op::FloorDiv: return divisor > 0 ? quotient(a, divisor) : nullptr;
    // This holds for a divisor of 0 too.
    case Op::FloorMod: return term_of(combined(a, 1, product(apply(Op::FloorDiv, a, b), b), -1));
    case Op::Le: return not_negative(combined(b, 1, a, -1));
    case Op::Lt: return not_negative(combined(b, 1, a, -1, -1));
    case Op::Eq: return both(not_negative(combined(a, 1, b, -1)), not_negative(combined(b, 1, a, -1)));
    case Op::Ne: return negated(apply(Op::Eq, DType::Bool, operands));
    case Op::Max:
    case Op::Min: {
      const Bounds gap = bounds_of(combined(a, 1, b, -1));
      if (gap.lo < 0 && gap.hi > 0) return nullptr;
      return (gap.lo >= 0) == (op == Op::Max) ? a : b;
    }
    default: return nullptr;
  }
}

}  // namespace tenet::values
