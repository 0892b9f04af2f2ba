#include "verify/smt/algebra/branch.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "verify/smt/algebra/polynomial.h"

namespace tenet::smt {
namespace {

bool is_choice(const z3::expr& term) { return term.is_ite() && term.is_int(); }
bool is_integer_equation(const z3::expr& term) { return term.is_eq() && term.arg(0).is_int(); }
bool is_integer_unknown(const z3::expr& term) {
  return term.is_const() && term.is_int() && has_kind(term, Z3_OP_UNINTERPRETED);
}

Exprs unknowns_of(const z3::expr& term) {
  Exprs unknowns = subterms_of(term);
  std::erase_if(unknowns, std::not_fn(is_integer_unknown));
  return unknowns;
}

bool uses(const Exprs& terms, const Division& division) {
  return contains(terms, division.quotient) || contains(terms, division.remainder);
}

z3::expr atom_of(z3::expr condition) {
  while (condition.is_not() || condition.is_and() || condition.is_or()) condition = condition.arg(0);
  return condition;
}

z3::expr replaced(z3::expr whole, const z3::expr& term, const z3::expr& replacement) {
  z3::expr_vector from(term.ctx());
  z3::expr_vector to(term.ctx());
  from.push_back(term);
  to.push_back(replacement);
  return whole.substitute(from, to);
}

/// The dividend less a multiple of `zero`, so that more of it is a multiple of the divisor.
z3::expr reduced_by(const z3::expr& zero, const z3::expr& dividend, const z3::expr& divisor) {
  const auto is_multiple = [&](const z3::expr& term) { return !whole_part(term, divisor).is_numeral(); };
  Exprs others = monomials_of(zero);
  if (std::erase_if(others, is_multiple) == 0) return dividend;
  const auto product = std::ranges::find_if(others, is_nonlinear);
  return product == others.end() ? dividend : expanded(dividend - whole_part(dividend, *product) * zero);
}

}  // namespace

Branch::Branch(const z3::expr& formula, std::vector<Division> divisions)
    : formula_(formula), values_(unknowns_of(formula)), pending_(std::move(divisions)) {
  std::erase_if(values_, [&](const z3::expr& unknown) { return is_pending(unknown); });
  for (Division& division : pending_) {
    formula_ = replaced(formula_, division.definition, formula.ctx().bool_val(true));
    division.dividend = expanded(division.dividend);
    division.divisor = expanded(division.divisor);
    division.definition = expanded(division.definition);
  }
  formula_ = expanded(formula_);
}

void Branch::replace(const z3::expr& term, const z3::expr& replacement) {
  const auto update = [&](z3::expr& whole) {
    const z3::expr changed = replaced(whole, term, replacement);
    if (!z3::eq(changed, whole)) whole = expanded(changed);
  };
  update(formula_);
  std::ranges::for_each(values_, update);
  std::ranges::for_each(divisors_, update);
  for (Division& division : pending_) {
    update(division.dividend);
    update(division.divisor);
    update(division.definition);
  }
}

void Branch::decide(const z3::expr& condition, bool holds) {
  replace(condition, condition.ctx().bool_val(holds));
  formula_ = expanded(formula_ && (holds ? condition : !condition));
}

bool Branch::is_pending(const z3::expr& term) const {
  const Exprs unknowns = unknowns_of(term);
  return std::ranges::any_of(pending_, [&](const Division& division) { return uses(unknowns, division); });
}

Exprs Branch::equations() const {
  Exprs zeros;
  for (const z3::expr& conjunct : conjuncts_of(formula_)) {
    if (is_integer_equation(conjunct)) zeros.push_back(expanded(conjunct.arg(0) - conjunct.arg(1)));
  }
  return zeros;
}

void Branch::substitute() {
  // Each round removes a variable.
  while (substitute_one()) {
  }
}

// Replaces the oldest variable, but keeps those of divisors if it can, so that each dividend ends up written
// in multiples of the divisors, like the digits of a mixed-radix number.
bool Branch::substitute_one() {
  z3::expr all_divisors = formula_.ctx().int_val(0);
  for (const z3::expr& divisor : divisors_) all_divisors = all_divisors + divisor;
  for (const Division& division : pending_) all_divisors = all_divisors + division.divisor;
  const Exprs in_divisors = unknowns_of(all_divisors);
  for (const z3::expr& zero : equations()) {
    const std::vector<Pivot> pivots = pivots_of(zero);
    if (pivots.empty() || is_pending(zero)) continue;
    const auto& [variable, sign] = *std::ranges::min_element(pivots, {}, [&](const Pivot& pivot) {
      const auto taken = std::ranges::find(taken_, pivot.variable.id(), &z3::expr::id);
      const ptrdiff_t age = taken == taken_.end() ? -1 : taken - taken_.begin();
      return std::tuple(taken != taken_.end() && taken + 1 == taken_.end(),
                        contains(in_divisors, pivot.variable), age);
    });
    replace(variable, expanded(variable - sign * zero));
    return true;
  }
  return false;
}

std::vector<Division> Branch::needed() const {
  Exprs unknowns = unknowns_of(formula_);
  std::vector<Division> found;
  for (const Division& division : std::views::reverse(pending_)) {
    if (!uses(unknowns, division)) continue;
    found.insert(found.begin(), division);
    std::ranges::move(unknowns_of(division.definition), std::back_inserter(unknowns));
  }
  return found;
}

// Divisibility guards go first, since they remove a remainder. Then come small divisors, so that a division
// by their product finds its dividend already in digits.
std::optional<size_t> Branch::next_division() const {
  Exprs in_equations;
  for (const z3::expr& zero : equations())
    std::ranges::move(unknowns_of(zero), std::back_inserter(in_equations));
  std::vector<Division> ready = needed();
  std::erase_if(ready, [&](const Division& one) { return is_pending(one.dividend + one.divisor); });
  if (ready.empty()) return std::nullopt;
  const Division& first = *std::ranges::min_element(ready, {}, [&](const Division& one) {
    return std::tuple(!uses(in_equations, one), unknowns_of(one.divisor).size(),
                      subterms_of(one.dividend).size());
  });
  const auto is_first = [&](const Division& one) { return z3::eq(one.quotient, first.quotient); };
  return std::ranges::find_if(pending_, is_first) - pending_.begin();
}

std::optional<z3::expr> Branch::condition_within(const z3::expr& term) const {
  for (const z3::expr& part : subterms_of(term)) {
    if (!is_choice(part)) continue;
    z3::expr atom = atom_of(part.arg(0));
    if (!is_pending(atom) && std::ranges::none_of(subterms_of(atom), is_choice)) return atom;
  }
  return std::nullopt;
}

// A divisibility guard that is one of several alternatives is of use only once it is taken.
std::optional<z3::expr> Branch::alternative_equation() const {
  for (const z3::expr& conjunct : conjuncts_of(formula_)) {
    for (const z3::expr& alternative : conjunct.is_or() ? operands_of(conjunct) : Exprs()) {
      if (is_integer_equation(alternative) && is_pending(alternative)) return alternative;
    }
  }
  return std::nullopt;
}

std::optional<z3::expr> Branch::next_condition() {
  if (std::optional<z3::expr> equation = alternative_equation()) return equation;
  Exprs obscured = equations();
  const std::optional<size_t> next = next_division();
  if (next) {
    const Division& division = pending_[*next];
    if (!division.divisor.is_numeral() && !contains(tested_, division.quotient) &&
        !condition_within(division.divisor)) {
      tested_.push_back(division.quotient);
      return expanded(division.divisor == 0);
    }
    obscured.insert(obscured.end(), {division.divisor, division.dividend});
    // A choice by the divisor's sign, as another compiler's division is spelt, may not need this one at all.
    const Exprs in_divisor = unknowns_of(division.divisor);
    for (const z3::expr& term : subterms_of(formula_)) {
      if (!is_choice(term) || !uses(unknowns_of(term), division)) continue;
      const Exprs tested = unknowns_of(term.arg(0));
      const auto is_in_divisor = [&](const z3::expr& unknown) { return contains(in_divisor, unknown); };
      if (!tested.empty() && std::ranges::all_of(tested, is_in_divisor)) obscured.push_back(term);
    }
  } else {
    std::ranges::copy_if(subterms_of(formula_), std::back_inserter(obscured), is_nonlinear);
  }
  for (const z3::expr& term : obscured) {
    if (std::optional<z3::expr> condition = condition_within(term)) return condition;
  }
  return std::nullopt;
}

std::optional<z3::expr> Branch::take_division() {
  const std::optional<size_t> next = next_division();
  if (!next) return std::nullopt;
  const auto [dividend, divisor, quotient, remainder, definition] = pending_[*next];
  pending_.erase(pending_.begin() + static_cast<ptrdiff_t>(*next));
  z3::expr reduced = dividend;
  for (const z3::expr& zero : equations()) reduced = reduced_by(zero, reduced, divisor);
  // The reduced equation goes first, to be the one that is solved.
  formula_ = expanded(reduced == quotient * divisor + remainder && formula_ && definition);
  // From here on, the quotient's variable stands for the carry. A shift by a term that held it would lose
  // values.
  const z3::expr whole = whole_part(reduced, divisor);
  if (!contains(unknowns_of(whole), quotient)) replace(quotient, whole + quotient);
  divisors_.push_back(divisor);
  taken_.insert(taken_.end(), {quotient, remainder});
  return quotient;
}

}  // namespace tenet::smt
