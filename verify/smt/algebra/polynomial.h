#pragma once

// Reads the solver's integer terms as polynomials. All arithmetic on them is left to its simplifier.

#include <optional>

#include "verify/smt/query.h"

namespace tenet::smt {

/// The same term, with each integer sum multiplied out and each comparison's unknowns on its left.
z3::expr expanded(const z3::expr& term);

inline bool has_kind(const z3::expr& term, Z3_decl_kind kind) {
  return term.is_app() && term.decl().decl_kind() == kind;
}

bool contains(const Exprs& terms, const z3::expr& term);
Exprs operands_of(const z3::expr& term);
Exprs conjuncts_of(const z3::expr& formula);
/// Each distinct subterm, operands first.
Exprs subterms_of(const z3::expr& term);

// The functions below take expanded terms.

Exprs monomials_of(const z3::expr& polynomial);
/// Those that are not numbers, with repeats.
Exprs factors_of(const z3::expr& monomial);
z3::expr coefficient_of(const z3::expr& monomial);
/// Whether the term is an integer product of several unknowns.
bool is_nonlinear(const z3::expr& term);

/// A polynomial `q` for which `dividend - q * divisor` is as simple as long division makes it.
z3::expr whole_part(const z3::expr& dividend, const z3::expr& divisor);

/// Of `polynomial == 0`: `polynomial` is `sign * variable` plus terms that do not mention the variable.
struct Pivot {
  z3::expr variable;
  int sign;
};
std::vector<Pivot> pivots_of(const z3::expr& polynomial);

}  // namespace tenet::smt
