#pragma once

#include <optional>

#include "verify/smt/query.h"

namespace tenet::smt {

/// One case of a formula, on its way to having no division and no choice within a product.
///
/// If the case has a solution then so does `formula()`, after any step. A step may hold back a division's
/// definition, shift a quotient by a term, add a multiple of one equation to another, or replace a variable
/// by what an equation says it is. Which step is taken is a heuristic, on which no proof rests.
class Branch {
 public:
  /// `formula` is a conjunction that includes the definitions of the divisions.
  Branch(const z3::expr& formula, std::vector<Division> divisions);

  const z3::expr& formula() const { return formula_; }
  /// Of the divisions that have been taken.
  const Exprs& divisors() const { return divisors_; }
  /// What has become of each integer variable of the first formula, apart from quotients and remainders.
  const Exprs& values() const { return values_; }

  /// Replaces each variable that an equation determines.
  void substitute();

  /// A condition to `decide` both ways, if one is needed before `take_division`.
  std::optional<z3::expr> next_condition();
  /// Narrows the case.
  void decide(const z3::expr& condition, bool holds);

  /// Adds the definition of the next division that the formula needs, with its quotient as the part that long
  /// division finds plus a carry. Gives the carry, which is a variable, or nothing if no division is left.
  std::optional<z3::expr> take_division();

 private:
  void replace(const z3::expr& term, const z3::expr& replacement);
  bool substitute_one();
  /// The `e` of each conjunct `e == 0`.
  Exprs equations() const;
  /// The divisions on which the formula depends, directly or through others.
  std::vector<Division> needed() const;
  std::optional<size_t> next_division() const;
  bool is_pending(const z3::expr& term) const;
  std::optional<z3::expr> alternative_equation() const;
  /// The first atom of a choice within the term that has no choice or pending division in its condition.
  std::optional<z3::expr> condition_within(const z3::expr& term) const;

  z3::expr formula_;
  Exprs values_;
  Exprs divisors_;
  std::vector<Division> pending_;  ///< whose definitions are held back, innermost first
  Exprs taken_;                    ///< the carry and the remainder of each of the others, in order
  Exprs tested_;                   ///< the quotients whose divisors have been compared with zero
};

}  // namespace tenet::smt
