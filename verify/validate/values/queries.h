#pragma once

// Puts terms to the solver. A Closure is an unknown function of its operands, and so is a float op.

#include "verify/smt/deadline.h"
#include "verify/smt/solver.h"
#include "verify/validate/values/terms.h"

namespace tenet::values {

/// Values of symbols.
using Point = std::unordered_map<Term, int64_t>;

/// Whether the ops of machine integers, other than casts, comparisons and extremes, have their meaning. The
/// solver is much quicker if they are unknown functions, and few proofs need more.
enum class Integers : uint8_t { Opaque, Exact };

bool has_integer_arithmetic(const TermList& roots);

class Queries {
 public:
  explicit Queries(const Deadline* deadline = nullptr) : deadline_(deadline) {}

  /// Looks for a point at which `given` holds and `a` and `b` may differ. It is bounded by work, and by time
  /// only if there is a deadline.
  smt::Answer<Point> find_difference(Term a, Term b, Term given, Integers integers);
  /// The same question in SMT-LIB.
  std::string script(Term a, Term b, Term given, Integers integers);

 private:
  /// Made on first use, since most claims need no solver.
  z3::context& context() { return context_ ? *context_ : context_.emplace(); }

  const Deadline* deadline_;
  std::optional<z3::context> context_;
};

}  // namespace tenet::values
