#pragma once

// What each step of ir/analysis/transfer.h promises. One statement serves both the step's own proof and its
// callers'.

#include "verify/facts/symbolic.h"

namespace tenet::facts_proof {

/// A step that is called where the premise holds does not overflow, and its result satisfies the conclusion.
struct Contract {
  z3::expr premise;
  z3::expr conclusion;
};

/// Values that a step's two operands describe.
struct Pair {
  z3::expr x;
  z3::expr y;
};

/// States contracts. Subclasses say what it is for a value to have a residue.
class Contracts {
 public:
  explicit Contracts(Path& path) : path_(path) {}
  virtual ~Contracts() = default;
  Contracts(const Contracts&) = delete;
  Contracts& operator=(const Contracts&) = delete;

  /// That the facts keep their invariant and hold of the value, as a premise and as a conclusion.
  z3::expr given_facts(const Known& facts, const z3::expr& value);
  z3::expr shown_facts(const Known& facts, const z3::expr& value);

  /// Of `product`, `quotient` and `remainder`.
  Contract of_bounds(Op op, const Bounds& a, const Bounds& b, const Bounds& result, const Pair& values);
  Contract of_high_product(const Bounds& a, const Bounds& b, int width, const Bounds& result,
                           const Pair& values);
  Contract of_residue_of(const Known& facts, const Residue& result, const z3::expr& value);
  Contract of_exact_residue(Op op, const Residue& a, const Residue& b, const Residue& result,
                            const Pair& values);
  /// For a value that has the residue `held`, which is `a` or `b`.
  Contract of_shared_residue(const Residue& a, const Residue& b, const Residue& held, const Residue& result,
                             const z3::expr& value);
  Contract of_excludes_zero(const Residue& residue, const Truth& result);
  /// For `value`, the wrapped form of `exact`.
  Contract of_wrapped(DType type, const Bounds& bounds, const Residue& residue, const Known& result,
                      const z3::expr& exact, const z3::expr& value);

  /// Any arguments or results.
  Bounds any_bounds();
  Residue any_residue();
  Known any_facts(DType type);

 protected:
  /// That `value == modulus * k + remainder` for some k. The first may be weaker than that only by what free
  /// symbols allow, and the second may be stronger.
  virtual z3::expr given(const Residue& residue, const z3::expr& value) = 0;
  virtual z3::expr shown(const Residue& residue, const z3::expr& value) = 0;

  Path& path_;

 private:
  /// That the bounds are well formed, and hold of the value.
  z3::expr bounded(const Bounds& bounds, const z3::expr& value);
  z3::expr bounded_facts(const Known& facts, const z3::expr& value);
  z3::expr is_small(const Residue& residue);
};

}  // namespace tenet::facts_proof
