#pragma once

// The numbers on which ir/analysis/transfer.h is run to prove it.

#include "ir/analysis/transfer.h"
#include "verify/facts/path.h"

namespace tenet::facts_proof {

/// A bool that may be unknown. Branching on one forks the path.
class Truth {
 public:
  explicit Truth(bool value) : value_(value) {}
  Truth(Path& path, z3::expr term) : path_(&path), term_(std::move(term)) {}

  explicit operator bool() const { return term_ ? path_->decide(*term_) : value_; }
  z3::expr on(Path& path) const { return term_ ? *term_ : path.query().truth(value_); }
  /// Null for a constant.
  Path* path() const { return path_; }

  friend Truth operator!(const Truth& x);
  friend Truth operator&&(const Truth& a, const Truth& b);
  friend Truth operator||(const Truth& a, const Truth& b) { return !(!a && !b); }
  friend Truth operator&&(bool a, const Truth& b) { return a ? b : Truth(false); }
  friend Truth operator||(bool a, const Truth& b) { return a ? Truth(true) : b; }

 private:
  Path* path_ = nullptr;
  std::optional<z3::expr> term_;
  bool value_ = false;
};

/// A 128-bit integer, other than the least, that may be unknown. Arithmetic requires that its result is one.
class Integer {
 public:
  Integer(Wide value) : value_(value) {}  // NOLINT(google-explicit-constructor): stands in for Wide
  /// The term must be in range.
  Integer(Path& path, z3::expr term) : path_(&path), term_(std::move(term)) {}
  static Integer any(Path& path, std::string_view stem);

  z3::expr on(Path& path) const { return term_ ? *term_ : path.number(value_); }
  /// Null for a constant.
  Path* path() const { return path_; }

  friend Integer operator+(const Integer& a, const Integer& b);
  friend Integer operator-(const Integer& a, const Integer& b);
  friend Integer operator*(const Integer& a, const Integer& b);
  friend Integer operator-(const Integer& x);

  friend Truth operator<(const Integer& a, const Integer& b);
  friend Truth operator==(const Integer& a, const Integer& b);
  friend Truth operator>(const Integer& a, const Integer& b) { return b < a; }
  friend Truth operator<=(const Integer& a, const Integer& b) { return !(b < a); }
  friend Truth operator>=(const Integer& a, const Integer& b) { return !(a < b); }
  friend Truth operator!=(const Integer& a, const Integer& b) { return !(a == b); }

 private:
  Path* path_ = nullptr;
  std::optional<z3::expr> term_;
  Wide value_ = 0;
};

/// Each primitive means what its namesake in ir/analysis/facts.cpp says, and requires its arguments to be in
/// its domain. Those that compute need an argument that is not a constant.
struct SymbolicMath {
  using Number = Integer;
  using Bool = Truth;

  struct Known {
    Integer lo = Facts().lo;
    Integer hi = Facts().hi;
    Integer modulus = Facts().modulus;
    Integer remainder = Facts().remainder;
    bool maybe_nan = Facts().maybe_nan;
    DType dtype = Facts().dtype;
  };

  static Integer min(const Integer& a, const Integer& b) { return select(a < b, a, b); }
  static Integer max(const Integer& a, const Integer& b) { return select(a < b, b, a); }
  static Integer select(const Truth& condition, const Integer& a, const Integer& b);
  static Integer to_int64(const Integer& x);
  static Integer floor_div(const Integer& a, const Integer& b);
  static Integer floor_mod(const Integer& a, const Integer& b);
  static Integer trunc_div(const Integer& a, const Integer& b);
  static Integer gcd(const Integer& a, const Integer& b);
  static Integer capped_product(const Integer& a, const Integer& b);
  static Integer power_of_two(const Integer& exponent);
  static Integer all_ones(const Integer& x);
};

using SymbolicTransfer = Transfer<SymbolicMath>;
using Known = SymbolicTransfer::Known;
using Bounds = SymbolicTransfer::Bounds;
using Residue = SymbolicTransfer::Residue;

}  // namespace tenet::facts_proof
