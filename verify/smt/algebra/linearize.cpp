#include "verify/smt/algebra/linearize.h"

#include <algorithm>

#include "verify/smt/algebra/polynomial.h"

namespace tenet::smt {
namespace {

/// A multiple of a factor is compared with the multiples by -kSmall to kSmall.
constexpr int kSmall = 2;
/// Pairs are formed among this many multiples of a factor.
constexpr size_t kMaxPaired = 10;

void add_once(Exprs& terms, const z3::expr& term) {
  if (!contains(terms, term)) terms.push_back(term);
}

/// The polynomial that a literal compares with zero, at the point where its truth changes.
std::optional<z3::expr> slack_of(const z3::expr& literal) {
  const z3::expr atom = literal.is_not() ? literal.arg(0) : literal;
  const bool is_at_most = has_kind(atom, Z3_OP_LE);
  if (!(is_at_most || has_kind(atom, Z3_OP_GE) || literal.is_eq()) || !atom.arg(0).is_int())
    return std::nullopt;
  const z3::expr slack = is_at_most ? atom.arg(1) - atom.arg(0) : atom.arg(0) - atom.arg(1);
  return literal.is_not() ? slack + 1 : slack;
}

/// `product` is `cofactor` times some factor.
struct Multiple {
  z3::expr cofactor;
  z3::expr product;
};

/// Compares a multiple of `b` with those from `-most * b` to `most * b`. This is the one law that the file
/// trusts. The simplifier must not see these comparisons, or it would apply the law and leave nothing to say.
void add_signs(const Multiple& multiple, const z3::expr& b, int most, z3::expr_vector& laws) {
  for (int small = -most; small <= most; ++small) {
    const z3::expr a = multiple.cofactor - small;
    const z3::expr product = multiple.product - small * b;
    laws.push_back(z3::implies((a >= 0 && b >= 0) || (a <= 0 && b <= 0), product >= 0));
    laws.push_back(z3::implies((a >= 0 && b <= 0) || (a <= 0 && b >= 0), product <= 0));
  }
}

/// Compares the multiples of `factor` with one another, by their differences and their sums.
void add_pairs(std::span<const Multiple> multiples, const z3::expr& factor, z3::expr_vector& laws) {
  for (size_t i = 0; i < std::min(multiples.size(), kMaxPaired); ++i) {
    const Multiple& one = multiples[i];
    for (const Multiple& other : multiples.first(i)) {
      add_signs({one.cofactor - other.cofactor, one.product - other.product}, factor, 1, laws);
      add_signs({one.cofactor + other.cofactor, one.product + other.product}, factor, 1, laws);
    }
  }
}

/// What multiplies `factor` in each of the polynomials, where that is not a number.
Exprs cofactors_of(const Exprs& polynomials, const z3::expr& factor) {
  Exprs cofactors;
  for (const z3::expr& polynomial : polynomials) {
    const z3::expr cofactor = whole_part(polynomial, factor);
    if (cofactor.is_numeral() || contains(cofactors, cofactor)) continue;
    if (!contains(cofactors, expanded(-cofactor))) cofactors.push_back(cofactor);
  }
  return cofactors;
}

z3::expr without_products(const z3::expr& formula) {
  z3::context& context = formula.ctx();
  z3::expr_vector products(context);
  z3::expr_vector unknowns(context);
  for (const z3::expr& term : subterms_of(formula)) {
    if (!is_nonlinear(term)) continue;
    // Named by its factors, which `formula` keeps alive, so that equal products are one unknown.
    std::vector<unsigned> ids;
    for (const z3::expr& factor : factors_of(term)) ids.push_back(factor.id());
    std::ranges::sort(ids);
    std::string name = "product";
    for (const unsigned id : ids) name += "!" + std::to_string(id);
    products.push_back(term);
    unknowns.push_back(coefficient_of(term) * context.int_const(name.c_str()));
  }
  return z3::expr(formula).substitute(products, unknowns);
}

}  // namespace

z3::expr linearized(const z3::expr& formula, const Exprs& divisors, Products products) {
  Exprs factors;
  Exprs polynomials;
  for (const z3::expr& term : subterms_of(formula)) {
    if (is_nonlinear(term)) {
      polynomials.push_back(term);
      for (const z3::expr& factor : factors_of(term)) add_once(factors, factor);
    } else if (has_kind(term, Z3_OP_ADD) && std::ranges::any_of(monomials_of(term), is_nonlinear)) {
      polynomials.push_back(term);
    }
  }
  if (polynomials.empty()) return formula;
  for (const z3::expr& divisor : divisors) {
    if (!divisor.is_numeral()) add_once(factors, divisor);
  }

  z3::expr_vector all(formula.ctx());
  all.push_back(formula);
  for (const z3::expr& factor : factors) {
    std::vector<Multiple> multiples;
    for (const z3::expr& cofactor : cofactors_of(polynomials, factor)) {
      multiples.push_back({cofactor, expanded(cofactor * factor)});
      add_signs(multiples.back(), factor, products == Products::Singly ? 1 : kSmall, all);
    }
    if (products == Products::Singly) continue;
    add_pairs(multiples, factor, all);
    for (const z3::expr& conjunct : conjuncts_of(formula)) {
      if (const std::optional<z3::expr> slack = slack_of(conjunct))
        add_signs({*slack, expanded(*slack * factor)}, factor, 0, all);
    }
  }
  return without_products(z3::mk_and(all));
}

}  // namespace tenet::smt
