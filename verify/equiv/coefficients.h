#pragma once

// Compares the constants of two normal forms by their values, at every index.

#include "verify/equiv/constants.h"
#include "verify/equiv/equiv.h"
#include "verify/equiv/normal_form.h"

namespace tenet::equiv {

/// `scale` times the factors, summed over the Ranges `counters`.
struct Product {
  double scale = 1;
  std::vector<Factor> factors;
  UOps counters;
};

/// What multiplies one product of atoms: the sum of these.
using Coefficient = std::vector<Product>;

struct Closeness {
  bool is_close = false;
  std::optional<Rounding> rounding;  ///< if they are close but not equal
  std::string detail;                ///< if they are not close
};

/// Whether it is a float constant, other than a scalar such as 3 or 0.125, whose fraction ends in many zeros.
bool may_be_rounded(UOp node);
/// How many roundings a folded constant of this type may be from its exact value.
double rounding_limit(DType type);
/// The greatest relative error of one rounding.
double unit_roundoff(DType type);

/// The factors are real numbers. Places at which one is out of range are passed over.
Closeness compare_coefficients(Coefficient first, Coefficient second, ConstantFolder& constants);

/// Whether two elements of constants have the same bits wherever both are in range.
bool are_same_constants(const Factor& first, const Factor& second);

}  // namespace tenet::equiv
