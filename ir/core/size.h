#pragma once

// Sizes that are known only when a program runs.

#include <compare>
#include <map>
#include <memory>
#include <optional>

#include "ir/core/op.h"
#include "ir/core/scalar.h"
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

/// A polynomial in SizeVars, and in quotients, remainders and maxima of other Sizes. Sizes that compare equal
/// have one value. The converse holds for polynomials in SizeVars alone. Arithmetic throws InputError if a
/// value could leave 62 bits.
class Size {
 public:
  struct Operation;

  /// A variable, or else the value of an `operation`, which has bounds and no name. Neither is ever negative.
  struct Factor : SizeVar {
    std::shared_ptr<const Operation> operation;
    std::strong_ordering operator<=>(const Factor& other) const;
    bool operator==(const Factor& other) const { return (*this <=> other) == 0; }
  };

  struct Term {
    std::vector<Factor> factors;  ///< ascending, and at least one
    int64_t coefficient;          ///< never 0
    auto operator<=>(const Term&) const = default;
  };

  Size(int64_t value = 0) : constant_(value) {}  // NOLINT(google-explicit-constructor): a number is a size
  /// Throws InputError if the bounds are not valid.
  explicit Size(SizeVar variable);

  bool is_fixed() const { return terms_.empty(); }
  /// Whether it has no Operation.
  bool is_polynomial() const;
  int64_t constant() const { return constant_; }
  const std::vector<Term>& terms() const { return terms_; }
  /// Ascending, each once. The variables include those within operations.
  std::vector<Factor> factors() const;
  std::vector<SizeVar> variables() const;

  /// Bounds on the value. A polynomial attains them, unless a variable is squared or there are more than
  /// eight.
  int64_t least() const;
  int64_t greatest() const;
  /// Throws InputError if a variable has no value, or one outside its bounds.
  int64_t at(const SizeValues& values) const;

  /// Computes it in another kind of value. `apply` takes an op of an Operation, or Add or Mul, and two
  /// values.
  template <class T>
  T folded(const auto& of_number, const auto& of_variable, const auto& apply) const;

  friend Size operator+(const Size& a, const Size& b);
  friend Size operator-(const Size& a, const Size& b) { return a + b * -1; }
  friend Size operator*(const Size& a, const Size& b);
  /// The size that gives this one when multiplied by `divisor`, if its factors show one.
  std::optional<Size> divided_by(const Size& divisor) const;

  auto operator<=>(const Size&) const = default;

  /// Its terms and its constant, which has no factors, from the lowest degree up.
  std::vector<Term> monomials() const;
  /// The monomials may come in any order, and may repeat.
  static Size sum_of(std::vector<Term> monomials);
  /// One factor, which is not simplified. Others should call `size_operation`.
  static Size of_operation(Op op, const Size& left, const Size& right);

 private:
  std::vector<Term> terms_;
  int64_t constant_;
};

struct Size::Operation {
  Op op;  ///< FloorDiv or FloorMod, of no negative size by a positive one; or Max, with 0 on the right
  Size left;
  Size right;
  int depth;  ///< 1 if its operands hold no operation
};

template <class T>
T Size::folded(const auto& of_number, const auto& of_variable, const auto& apply) const {
  const auto value_of = [&](const Factor& x) -> T {
    if (!x.operation) return of_variable(x);
    const T left = x.operation->left.folded<T>(of_number, of_variable, apply);
    return apply(x.operation->op, left, x.operation->right.folded<T>(of_number, of_variable, apply));
  };
  const auto product_in = [&](const Term& term) -> T {
    T product = value_of(term.factors[0]);
    for (size_t i = 1; i < term.factors.size(); ++i)
      product = apply(Op::Mul, product, value_of(term.factors[i]));
    return term.coefficient == 1 ? product : apply(Op::Mul, product, of_number(term.coefficient));
  };
  if (terms_.empty()) return of_number(constant_);
  T total = product_in(terms_[0]);
  for (size_t i = 1; i < terms_.size(); ++i) total = apply(Op::Add, total, product_in(terms_[i]));
  return constant_ == 0 ? total : apply(Op::Add, total, of_number(constant_));
}

using Sizes = std::vector<Size>;

/// Throws InputError if the value is outside 62 bits.
int64_t checked_size(Wide value);
/// An op that `Size::folded` gives, on two values.
int64_t size_arithmetic(Op op, int64_t a, int64_t b);

/// These round down. They throw InputError unless the divisor is positive and, if that is symbolic, the
/// dividend is not negative.
Size floor_quotient(const Size& dividend, const Size& divisor);
Size floor_remainder(const Size& dividend, const Size& divisor);
inline Size ceil_quotient(const Size& dividend, int64_t divisor) {
  return floor_quotient(dividend + (divisor - 1), divisor);
}
Size larger(const Size& a, const Size& b);
Size smaller(const Size& a, const Size& b);
/// Any of those but `ceil_quotient`, or a sum, a difference or a product. Throws InputError for another op.
Size size_operation(Op op, const Size& a, const Size& b);

/// The `greatest` of a factor that has none.
inline constexpr int64_t kNoBound = INT64_MAX;

/// A size that may be any number from 0 on. It serves to reason about a model at all its sizes, and a program
/// that has one cannot be compiled. Its `greatest` is kMaxElements, and so is that of whatever grows with it.
Size unbounded_size(std::string name);
bool is_unbounded(const Size& size);

/// Whether the bounds show that `a <= b` at all values. Either may be any i64.
bool never_exceeds(const Size& a, const Size& b);
/// Whether `a <= b`, and whether `a == b`, if the bounds show that the answer is the same at all values.
std::optional<bool> compare_at_most(const Size& a, const Size& b);
std::optional<bool> compare_equal(const Size& a, const Size& b);

/// What an operation asks of two sizes, at all values of their variables.
struct SizeNeed {
  enum Relation : uint8_t {
    Equal,
    AtMost,   ///< `left <= right`
    Ordered,  ///< that, or else `left > right`
    Fixed,    ///< `left` has one value
  };

  Relation relation;
  Size left;
  Size right;
};

/// An error that may not arise if the variables take fewer values.
class SizeError : public InputError {
 public:
  SizeError(SizeNeed need, const std::string& message)
      : InputError(message), need_(std::make_shared<const SizeNeed>(std::move(need))) {}
  const SizeNeed& need() const { return *need_; }

 private:
  std::shared_ptr<const SizeNeed> need_;  ///< shared, so that copying the error cannot throw
};

template <class... Args>
[[noreturn]] void fail_for_want_of(SizeNeed need, fmt::format_string<Args...> format, Args&&... args) {
  throw SizeError(std::move(need), fmt::format(format, std::forward<Args>(args)...));
}

Sizes sizes_of(std::span<const int64_t> shape);
Sizes with_size(Sizes sizes, int64_t axis, const Size& size);
bool all_fixed(std::span<const Size> sizes);
/// The greatest value of each.
Shape bounds_of(std::span<const Size> sizes);
Size product_of(std::span<const Size> sizes);

/// As in "2 * batch * (length // 4) + 1". `spell` writes a variable's name.
std::string spelt(const Size& size, std::string (*spell)(std::string_view name));
std::string format_as(const Size& size);
/// As in "[batch, 3]".
std::string to_string(std::span<const Size> sizes);

}  // namespace tenet
