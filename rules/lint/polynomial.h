#pragma once

#include <cstdint>
#include <vector>

namespace tenet::lint {

/// A polynomial with integer coefficients, in variables that stand for natural numbers.
class Polynomial {
 public:
  /// One prime for each variable, multiplied together. So 1 is the constant term's.
  using Monomial = uint64_t;

  struct Entry {
    Monomial monomial;
    int64_t coefficient;
  };

  explicit Polynomial(int64_t constant = 0);
  static Polynomial variable(size_t number);

  /// Adds `scale * other`.
  void add(const Polynomial& other, int64_t scale = 1);
  Polynomial times(const Polynomial& other) const;

  int64_t coefficient(Monomial monomial) const;
  const std::vector<Entry>& entries() const { return entries_; }
  /// Whether some number outgrew 64 bits, which leaves the coefficients meaningless.
  bool overflowed() const { return overflowed_; }

 private:
  void add_product(Monomial monomial, int64_t a, int64_t b);

  std::vector<Entry> entries_;
  bool overflowed_ = false;
};

}  // namespace tenet::lint
