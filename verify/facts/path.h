#pragma once

// Symbolic execution: code that branches on unknowns is run once for each way through it.

#include "verify/smt/ruling.h"
#include "verify/smt/theory.h"

namespace tenet::facts_proof {

/// How a proof holds its numbers. On bit-vectors the code may add and compare, but not multiply or divide.
enum class Numbers : uint8_t { Integers, Bits };

/// One run of the code, and what is known along it.
class Path {
 public:
  /// Runs `code` along every path. It must do the same whenever `decide` gives the same answers.
  static Ruling explore(Numbers numbers, const std::function<void(Path&)>& code);

  smt::Query& query() { return query_; }
  smt::Theory& theory() { return theory_; }

  z3::expr number(Wide value) const;
  /// Any number at all.
  z3::expr unknown(std::string_view stem);
  /// The number that a bool or integer value stands for.
  z3::expr number_of(DType type, const z3::expr& value);
  /// The op on mathematical integers. A unary one ignores `b`.
  z3::expr exact(Op op, const z3::expr& a, const z3::expr& b);

  /// Picks a branch. Another run takes the other.
  bool decide(const z3::expr& condition);
  /// Adds a hypothesis of the whole obligation.
  void suppose(const z3::expr& hypothesis) { known_.push_back(hypothesis); }
  /// Adds something to be proved.
  void require(const z3::expr& claim, std::string_view what) { claims_.push_back({claim, what}); }
  /// Adds a fact that holds provided that the claims so far do, so it is not used to prove them.
  void learn(const z3::expr& fact);

  /// Records that `multiple == divisor * factor`.
  void note_multiple(const z3::expr& multiple, const z3::expr& divisor, const z3::expr& factor);
  /// A guess, from those records, at `multiple / divisor`. It serves as a witness, so it is not trusted.
  z3::expr cofactor(const z3::expr& multiple, const z3::expr& divisor) const;

 private:
  struct Claim {
    z3::expr term;
    std::string_view what;
  };
  struct Multiple {
    z3::expr multiple;
    z3::expr divisor;
    z3::expr factor;
  };
  struct Search;

  Path(Search& search, Numbers numbers);
  void settle_claims();
  z3::sort number_sort() const;

  Search& search_;
  Numbers numbers_;
  smt::Query query_;
  smt::Theory theory_;
  size_t decisions_made_ = 0;
  smt::Exprs known_;
  std::vector<Claim> claims_;
  std::vector<Multiple> multiples_;
};

}  // namespace tenet::facts_proof
