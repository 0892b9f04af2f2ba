#pragma once

// Sizes that are known only when a program runs.

#include <compare>
#include <map>
#include <optional>

#include "ir/core/shape.h"

namespace tenet {

/// A named size, such as a batch's. Its inclusive bounds are from 0 to kMaxElements.
struct SizeVar {
  std::string name;
  int64_t least;
  int64_t greatest;
  auto operator<=>(const SizeVar&) const = default;
};

using SizeValues = std::map<std::string, int64_t, std::less<>>;

/// A polynomial in SizeVars, in a normal form: two are equal exactly when they are the same polynomial.
/// Arithmetic throws InputError if a value could leave 62 bits.
class Size {
 public:
  struct Term {
    std::vector<SizeVar> factors;  ///< ascending, and at least one
    int64_t coefficient;           ///< never 0
    auto operator<=>(const Term&) const = default;
  };

  Size(int64_t value = 0) : constant_(value) {}  // NOLINT(google-explicit-constructor): a number is a size
  /// Throws InputError if the bounds are not valid.
  explicit Size(SizeVar variable);

  bool is_fixed() const { return terms_.empty(); }
  int64_t constant() const { return constant_; }
  const std::vector<Term>& terms() const { return terms_; }
  /// Ascending, each once.
  std::vector<SizeVar> variables() const;

  /// Bounds on the value. They are attained, unless a variable is squared or there are more than eight.
  int64_t least() const;
  int64_t greatest() const;
  /// Throws InputError if a variable has no value, or one outside its bounds.
  int64_t at(const SizeValues& values) const;

  friend Size operator+(const Size& a, const Size& b);
  friend Size operator-(const Size& a, const Size& b) { return a + b * -1; }
  friend Size operator*(const Size& a, const Size& b);
  /// The polynomial that gives this one when multiplied by `divisor`, if there is one.
  std::optional<Size> divided_by(const Size& divisor) const;

  auto operator<=>(const Size&) const = default;

  /// Its terms and its constant, which has no factors, from the lowest degree up.
  std::vector<Term> monomials() const;
  /// The monomials may come in any order, and may repeat.
  static Size sum_of(std::vector<Term> monomials);

 private:
  std::vector<Term> terms_;
  int64_t constant_;
};

using Sizes = std::vector<Size>;

/// A size that may be any number from 0 on. It serves to reason about a model at all its sizes, and a program
/// that has one cannot be compiled. Its `greatest` is kMaxElements, and so is that of whatever grows with it.
Size unbounded_size(std::string name);
bool is_unbounded(const Size& size);

/// Whether the bounds show that `a <= b` at all values. Either may be any i64.
bool never_exceeds(const Size& a, const Size& b);
/// Whether `a <= b`, and whether `a == b`, if the bounds show that the answer is the same at all values.
std::optional<bool> compare_at_most(const Size& a, const Size& b);
std::optional<bool> compare_equal(const Size& a, const Size& b);

Sizes sizes_of(std::span<const int64_t> shape);
Sizes with_size(Sizes sizes, int64_t axis, const Size& size);
bool all_fixed(std::span<const Size> sizes);
/// The greatest value of each.
Shape bounds_of(std::span<const Size> sizes);
Size product_of(std::span<const Size> sizes);

/// As in "2 * batch * length + 1".
std::string format_as(const Size& size);
/// As in "[batch, 3]".
std::string to_string(std::span<const Size> sizes);

}  // namespace tenet
