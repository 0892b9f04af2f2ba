#pragma once

#include <cstdint>

namespace tenet::smt {

/// One way of putting a claim to the solver. All are sound; each is quick on claims that others are not.
struct Encoding {
  enum class Division : uint8_t {
    Witnesses,  ///< a fresh quotient and remainder with `a == q * b + r`
    Hinted,     ///< the same, and for each quotient, how it compares with the others
    Euclidean,  ///< the solver's own `div`, corrected
  };

  /// Machine integers are mathematical integers that wrap, rather than bit-vectors.
  bool wrapped_integers = false;
  Division division = Division::Witnesses;
  /// Float ops that round are unknown functions. This can prove a claim, but its solutions mean little.
  bool opaque_floats = false;
};

}  // namespace tenet::smt
