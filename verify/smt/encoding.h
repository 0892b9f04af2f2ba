#pragma once

#include <vector>

#include "verify/prover/plan.h"
#include "verify/prover/reading.h"

namespace tenet::smt {

/// One way of putting a claim to the solver. All are sound; each is quick on claims that others are not.
struct Encoding {
  enum class Division : uint8_t {
    Witnesses,   ///< a fresh quotient and remainder with `a == q * b + r`
    Euclidean,   ///< the solver's own `div`, corrected
    Eliminated,  ///< witnesses, which algebra/elimination.h then removes
  };

  /// Machine integers are mathematical integers that wrap, rather than bit-vectors.
  bool wrapped_integers = false;
  Division division = Division::Witnesses;
  /// Float ops that round are unknown functions. This can prove a claim, but its solutions mean little.
  bool opaque_floats = false;
  /// Elements are integers whatever their type, and ops on them are unknown functions, so that one proof
  /// serves every type.
  bool opaque_elements = false;
  /// The products and quotients of sizes within named ops are unknown functions.
  bool opaque_indices = false;
  /// Some tensors are units, as verify/prover/linearity.h plans. With opaque elements, those are its counts.
  bool units = false;
  /// The products and quotients of bit-vectors are unknown functions, under the laws of products.cpp.
  bool opaque_products = false;
  /// The sides are compared as one_bit.h says. It is only for a rule with no tensors or reductions.
  bool one_bit = false;
  /// `x << n` is `x` times an unknown function of `n`, which the solver can multiply out.
  bool shifts_as_products = false;

  /// Whether a solution may be no solution of the claim itself, and is not worth replaying.
  bool has_spurious_solutions() const {
    return opaque_floats || opaque_indices || opaque_products || one_bit || shifts_as_products;
  }
};

/// The encodings worth trying, likeliest first. For a case with a limit, only those whose solutions can be
/// read.
std::vector<Encoding> encodings_for(const Reading& reading, const Case& part);

/// For people, as in "wrapped integers by cases and substitution".
std::string describe(Encoding encoding, const Reading& reading);

}  // namespace tenet::smt
