#include "rules/lint/polynomial.h"

#include <algorithm>
#include <array>

namespace tenet::lint {
namespace {

constexpr std::array<Polynomial::Monomial, 24> kPrimes = {2,  3,  5,  7,  11, 13, 17, 19, 23, 29, 31, 37,
                                                          41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83, 89};

/// A product of sums can have exponentially many terms.
constexpr size_t kMostEntries = 256;

}  // namespace

Polynomial::Polynomial(int64_t constant) {
  if (constant != 0) entries_.push_back({1, constant});
}

Polynomial Polynomial::variable(size_t number) {
  Polynomial result;
  result.overflowed_ = number >= kPrimes.size();
  if (!result.overflowed_) result.entries_.push_back({kPrimes[number], 1});
  return result;
}

void Polynomial::add_product(Monomial monomial, int64_t a, int64_t b) {
  int64_t amount = 0;
  overflowed_ |= __builtin_mul_overflow(a, b, &amount) || entries_.size() > kMostEntries;
  if (overflowed_) return;
  const auto entry = std::ranges::find(entries_, monomial, &Entry::monomial);
  if (entry == entries_.end()) return entries_.push_back({monomial, amount});
  overflowed_ |= __builtin_add_overflow(entry->coefficient, amount, &entry->coefficient);
}

void Polynomial::add(const Polynomial& other, int64_t scale) {
  overflowed_ |= other.overflowed_;
  for (const auto& [monomial, coefficient] : other.entries_) add_product(monomial, coefficient, scale);
}

Polynomial Polynomial::times(const Polynomial& other) const {
  Polynomial result;
  result.overflowed_ = overflowed_ || other.overflowed_;
  for (const Entry& a : entries_) {
    for (const Entry& b : other.entries_) {
      Monomial monomial = 0;
      result.overflowed_ |= __builtin_mul_overflow(a.monomial, b.monomial, &monomial);
      result.add_product(monomial, a.coefficient, b.coefficient);
    }
  }
  return result;
}

int64_t Polynomial::coefficient(Monomial monomial) const {
  const auto entry = std::ranges::find(entries_, monomial, &Entry::monomial);
  return entry == entries_.end() ? 0 : entry->coefficient;
}

}  // namespace tenet::lint
