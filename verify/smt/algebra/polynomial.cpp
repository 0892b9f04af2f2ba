#include "verify/smt/algebra/polynomial.h"

#include <algorithm>
#include <unordered_set>

namespace tenet::smt {
namespace {

constexpr int kDivisionSteps = 4;

/// The leaves of a tree of one op.
Exprs leaves_of(const z3::expr& term, Z3_decl_kind kind) {
  if (!has_kind(term, kind)) return {term};
  Exprs leaves;
  for (const z3::expr& operand : operands_of(term))
    std::ranges::move(leaves_of(operand, kind), std::back_inserter(leaves));
  return leaves;
}

/// The quotient of two monomials, with its coefficient rounded toward zero, unless a factor is missing.
std::optional<z3::expr> monomial_quotient(const z3::expr& dividend, const z3::expr& divisor) {
  Exprs left = factors_of(dividend);
  for (const z3::expr& factor : factors_of(divisor)) {
    const auto found = std::ranges::find(left, factor.id(), &z3::expr::id);
    if (found == left.end()) return std::nullopt;
    left.erase(found);
  }
  const z3::expr top = coefficient_of(dividend);
  const z3::expr bottom = coefficient_of(divisor);
  z3::expr quotient =
      z3::eq(bottom, bottom.ctx().int_val(1)) ? top : z3::ite(top >= 0, top / bottom, -(-top / bottom));
  for (const z3::expr& factor : left) quotient = quotient * factor;
  return quotient;
}

void gather(const z3::expr& term, std::unordered_set<unsigned>& seen, Exprs& found) {
  if (!seen.insert(term.id()).second) return;
  for (const z3::expr& operand : operands_of(term)) gather(operand, seen, found);
  found.push_back(term);
}

}  // namespace

z3::expr expanded(const z3::expr& term) {
  z3::params options(term.ctx());
  options.set("som", true);
  options.set("som_blowup", 100U);
  options.set("sort_sums", true);
  options.set("arith_lhs", true);
  return term.simplify(options);
}

bool contains(const Exprs& terms, const z3::expr& term) {
  return std::ranges::count(terms, term.id(), &z3::expr::id) != 0;
}

Exprs operands_of(const z3::expr& term) {
  Exprs operands;
  for (unsigned position = 0; term.is_app() && position < term.num_args(); ++position)
    operands.push_back(term.arg(position));
  return operands;
}

Exprs conjuncts_of(const z3::expr& formula) { return leaves_of(formula, Z3_OP_AND); }

Exprs subterms_of(const z3::expr& term) {
  std::unordered_set<unsigned> seen;
  Exprs found;
  gather(term, seen, found);
  return found;
}

Exprs monomials_of(const z3::expr& polynomial) { return leaves_of(polynomial, Z3_OP_ADD); }

Exprs factors_of(const z3::expr& monomial) {
  Exprs factors = leaves_of(monomial, Z3_OP_MUL);
  std::erase_if(factors, [](const z3::expr& factor) { return factor.is_numeral(); });
  return factors;
}

z3::expr coefficient_of(const z3::expr& monomial) {
  std::optional<z3::expr> coefficient;
  for (const z3::expr& leaf : leaves_of(monomial, Z3_OP_MUL)) {
    if (leaf.is_numeral()) coefficient = coefficient ? (*coefficient * leaf).simplify() : leaf;
  }
  return coefficient.value_or(monomial.ctx().int_val(1));
}

bool is_nonlinear(const z3::expr& term) {
  return has_kind(term, Z3_OP_MUL) && term.is_int() && factors_of(term).size() > 1;
}

z3::expr whole_part(const z3::expr& dividend, const z3::expr& divisor) {
  const Exprs terms = monomials_of(divisor);
  const z3::expr leading =
      *std::ranges::max_element(terms, {}, [](const z3::expr& term) { return factors_of(term).size(); });
  const z3::expr zero = dividend.ctx().int_val(0);
  z3::expr quotient = zero;
  for (int step = 0; !z3::eq(leading, zero) && step < (terms.size() == 1 ? 1 : kDivisionSteps); ++step) {
    const z3::expr before = quotient;
    for (const z3::expr& term :
         monomials_of(step == 0 ? dividend : expanded(dividend - quotient * divisor))) {
      if (const std::optional<z3::expr> part = monomial_quotient(term, leading)) quotient = quotient + *part;
    }
    if (z3::eq(quotient, before)) break;
  }
  return z3::eq(quotient, zero) ? zero : expanded(quotient);
}

std::vector<Pivot> pivots_of(const z3::expr& polynomial) {
  const Exprs terms = monomials_of(polynomial);
  std::vector<Pivot> pivots;
  for (const z3::expr& term : terms) {
    const Exprs factors = factors_of(term);
    int sign = 0;
    if (factors.size() != 1 || !factors[0].is_const() || !coefficient_of(term).is_numeral_i(sign)) continue;
    const auto uses_it = [&](const z3::expr& other) { return contains(subterms_of(other), factors[0]); };
    if ((sign == 1 || sign == -1) && std::ranges::count_if(terms, uses_it) == 1)
      pivots.push_back({factors[0], sign});
  }
  return pivots;
}

}  // namespace tenet::smt
