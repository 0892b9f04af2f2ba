#pragma once

// Decides whether two normal forms are the same, up to the order of terms and the names of counters.

#include "verify/equiv/coefficients.h"
#include "verify/smt/deadline.h"

namespace tenet::equiv {

class FormMatcher {
 public:
  /// `free` has the counters of the element itself.
  FormMatcher(ElementComparer& comparer, Elements& elements, ConstantFolder& constants,
              std::span<const Counter> free, const Deadline& deadline);

  /// `second` is the second program's. Throws InputError if it takes too many steps.
  Closeness compare(const Polynomial& first, const Polynomial& second);

 private:
  /// Gives the counters of one side the names that both share. Each depth has names of its own.
  struct Scope {
    NodeMap names;
    size_t depth = 0;

    UOp renamed(UOp index) const;
    Factor renamed(Factor factor) const;
  };

  /// The terms that have the same atoms as `model`.
  struct LikeTerms {
    const Term* model;
    std::vector<Counter> counters;  ///< those of its counters that like terms must have too
    Scope scope;
    std::array<Coefficient, 2> coefficients;
  };

  Scope entered(Scope scope, std::span<const Counter> counters);
  Product product_of(const Term& term, std::span<const Counter> paired, const Scope& scope);
  bool join(LikeTerms& like, size_t side, const Term& term, const Scope& scope);

  bool same(const Polynomial& a, const Scope& left, const Polynomial& b, const Scope& right);
  bool same_terms(const Polynomial& a, const Scope& left, const Polynomial& b, const Scope& right);
  bool same(const Atom& a, const Scope& left, const Atom& b, const Scope& right);
  bool same_operands(const Atom& a, const Scope& left, const Atom& b, const Scope& right);
  bool same_index(UOp a, UOp b);

  ElementComparer& comparer_;
  Elements& elements_;
  ConstantFolder& constants_;
  const Deadline& deadline_;
  std::map<std::pair<size_t, Size>, UOp> names_;
  std::unordered_map<UOp, Size> sizes_;  ///< of the free counters and the shared names
  std::map<std::tuple<const Polynomial*, const Polynomial*, bool, UOps>, bool> known_;
  bool allows_rounding_ = true;  ///< not in an exponent, or between two terms of the first program
  int steps_ = 0;
  Closeness closeness_;
};

}  // namespace tenet::equiv
