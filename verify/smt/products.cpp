// Products of bit-vectors as an unknown function that obeys a few laws. A multiplier's circuit hides from the
// solver that an odd factor can be cancelled.

#include <algorithm>
#include <set>

#include "verify/smt/theory.h"

namespace tenet::smt {
namespace {

/// The laws relate each pair.
constexpr size_t kMaxRelatedProducts = 12;

unsigned width_of(const z3::expr& bits) { return bits.get_sort().bv_size(); }

}  // namespace

z3::expr Theory::opaque_product(const z3::expr& a, const z3::expr& b) {
  if (a.simplify().is_numeral() || b.simplify().is_numeral()) return a * b;
  return query_.remember("product", {a, b}, [&] {
    const std::string name = fmt::format("product.{}", width_of(a));
    const z3::expr product = products_.emplace_back(query_.call(name, Exprs{a, b}, a.get_sort()));
    query_.define(product == query_.call(name, Exprs{b, a}, a.get_sort()) &&
                  z3::implies(a == 0 || b == 1, product == a) && z3::implies(b == 0 || a == 1, product == b));
    return Exprs{product};
  })[0];
}

/// The quotient, rounded toward zero, and the remainder. They mean nothing where the divisor is zero.
Exprs Theory::opaque_division(const z3::expr& a, const z3::expr& b, bool has_sign) {
  return query_.remember(has_sign ? "signed division" : "unsigned division", {a, b}, [&] {
    const std::string suffix = fmt::format("{}{}", has_sign ? 'i' : 'u', width_of(a));
    const z3::expr quotient = query_.call("quotient." + suffix, Exprs{a, b}, a.get_sort());
    const z3::expr remainder = query_.call("remainder." + suffix, Exprs{a, b}, a.get_sort());
    query_.define(a == opaque_product(quotient, b) + remainder);
    query_.define(b == 0 || (has_sign ? remainder != b && remainder != -b
                                      : z3::ult(remainder, b) && z3::ule(quotient, a)));
    return Exprs{quotient, remainder};
  });
}

void Theory::add_product_laws() {
  std::set<unsigned> widths;
  for (const z3::expr& product : products_) widths.insert(width_of(product));
  // The low bits of a product are the product of the low bits.
  for (const z3::expr& product : Exprs(products_)) {
    for (const unsigned width : widths) {
      const auto low = [&](const z3::expr& bits) { return bits.extract(width - 1, 0).simplify(); };
      if (width < width_of(product))
        query_.define(low(product) == opaque_product(low(product.arg(0)), low(product.arg(1))));
    }
  }
  const size_t count = std::min(products_.size(), kMaxRelatedProducts);
  for (size_t i = 0; i < count; ++i) {
    for (const z3::expr& other : std::span(products_).first(i)) {
      const z3::expr& one = products_[i];
      for (unsigned way = 0; way < 4 && width_of(one) == width_of(other); ++way) {
        const z3::expr factor = one.arg(way % 2);
        query_.define(z3::implies(factor == other.arg(way / 2) && factor.extract(0, 0) == 1,
                                  (one == other) == (one.arg(1 - way % 2) == other.arg(1 - way / 2))));
      }
    }
  }
}

}  // namespace tenet::smt
