#pragma once

#include "verify/smt/query.h"

namespace tenet::smt {

/// How many facts about products a linear formula keeps.
enum class Products : uint8_t {
  Singly,   ///< how each multiple of a factor compares with small multiples of it
  Pairwise  ///< also how two multiples of a factor compare, and each known comparison times a factor
};

/// A formula with no products of unknowns that has a solution if the expanded `formula` has. Each product
/// becomes an unknown, about which it keeps instances of one law: the sign of `a * b` follows from the signs
/// of `a` and `b`. `divisors` are polynomials that deserve to be seen as one factor.
z3::expr linearized(const z3::expr& formula, const Exprs& divisors, Products products);

}  // namespace tenet::smt
