#include "verify/facts/contracts.h"

namespace tenet::facts_proof {
namespace {

constexpr Wide kUnbounded = Facts::kUnbounded;

Truth is_between(const Integer& lo, const Integer& x, const Integer& hi) { return lo <= x && x <= hi; }

Truth lies_within(const Bounds& x, Wide lo, Wide hi) { return x.lo >= lo && x.hi <= hi; }

}  // namespace

z3::expr Contracts::bounded(const Bounds& bounds, const z3::expr& value) {
  const auto& [lo, hi] = bounds;
  return (is_between(-kUnbounded, lo, kUnbounded - 1) && is_between(-kUnbounded + 1, hi, kUnbounded))
             .on(path_) &&
         ((lo == -kUnbounded).on(path_) || lo.on(path_) <= value) &&
         ((hi == kUnbounded).on(path_) || value <= hi.on(path_));
}

z3::expr Contracts::bounded_facts(const Known& facts, const z3::expr& value) {
  const Bounds bounds = {facts.lo, facts.hi};
  const DType type = facts.dtype;
  const Truth in_type =
      type == DType::Index ? Truth(true) : lies_within(bounds, min_value(type), max_value(type));
  const Truth reduced = facts.remainder >= 0 && facts.remainder < facts.modulus;
  return bounded(bounds, value) && (in_type && reduced && facts.modulus <= Facts::kMaxModulus).on(path_);
}

z3::expr Contracts::given_facts(const Known& facts, const z3::expr& value) {
  return bounded_facts(facts, value) && given({facts.modulus, facts.remainder}, value);
}

z3::expr Contracts::shown_facts(const Known& facts, const z3::expr& value) {
  return bounded_facts(facts, value) && shown({facts.modulus, facts.remainder}, value);
}

z3::expr Contracts::is_small(const Residue& residue) {
  constexpr Wide kMost = Facts::kMaxModulus;
  return (is_between(0, residue.modulus, kMost) && is_between(-kMost, residue.remainder, kMost)).on(path_);
}

Contract Contracts::of_bounds(Op op, const Bounds& a, const Bounds& b, const Bounds& result,
                              const Pair& values) {
  return {bounded(a, values.x) && bounded(b, values.y), bounded(result, path_.exact(op, values.x, values.y))};
}

Contract Contracts::of_high_product(const Bounds& a, const Bounds& b, int width, const Bounds& result,
                                    const Pair& values) {
  const Truth are_machine_values =
      lies_within(a, INT64_MIN, UINT64_MAX) && lies_within(b, INT64_MIN, UINT64_MAX);
  const z3::expr product = path_.exact(Op::Mul, values.x, values.y);
  return {bounded(a, values.x) && bounded(b, values.y) && are_machine_values.on(path_),
          bounded(result, path_.exact(Op::FloorDiv, product, path_.number(Wide{1} << width)))};
}

Contract Contracts::of_residue_of(const Known& facts, const Residue& result, const z3::expr& value) {
  Known as_index = facts;
  as_index.dtype = DType::Index;
  return {given_facts(as_index, value), is_small(result) && shown(result, value)};
}

Contract Contracts::of_exact_residue(Op op, const Residue& a, const Residue& b, const Residue& result,
                                     const Pair& values) {
  // Of an op that has no meaning on mathematical integers, nothing may be said.
  return {is_small(a) && is_small(b) && given(a, values.x) && given(b, values.y),
          accepts(op, DType::Index)
              ? (result.modulus >= 0).on(path_) && shown(result, path_.exact(op, values.x, values.y))
              : (result.modulus == 1).on(path_)};
}

Contract Contracts::of_shared_residue(const Residue& a, const Residue& b, const Residue& held,
                                      const Residue& result, const z3::expr& value) {
  return {is_small(a) && is_small(b) && given(held, value),
          (result.modulus >= 0).on(path_) && shown(result, value)};
}

Contract Contracts::of_excludes_zero(const Residue& residue, const Truth& result) {
  return {(residue.modulus >= 0).on(path_), !(given(residue, path_.number(0)) && result.on(path_))};
}

Contract Contracts::of_wrapped(DType type, const Bounds& bounds, const Residue& residue, const Known& result,
                               const z3::expr& exact, const z3::expr& value) {
  z3::expr wraps = exact == value;
  if (type != DType::Index) {
    if (!z3::eq(exact, value)) wraps = z3::mod(exact - value, path_.number(Wide{1} << bit_width(type))) == 0;
    wraps = wraps && path_.number(min_value(type)) <= value && value <= path_.number(max_value(type));
  }
  return {bounded(bounds, exact) && (residue.modulus >= 0).on(path_) && given(residue, exact) && wraps,
          shown_facts(result, value) && path_.query().truth(result.dtype == type)};
}

Bounds Contracts::any_bounds() { return {Integer::any(path_, "lo"), Integer::any(path_, "hi")}; }

Residue Contracts::any_residue() {
  return {Integer::any(path_, "modulus"), Integer::any(path_, "remainder")};
}

Known Contracts::any_facts(DType type) {
  const auto [lo, hi] = any_bounds();
  const auto [modulus, remainder] = any_residue();
  return {.lo = lo, .hi = hi, .modulus = modulus, .remainder = remainder, .dtype = type};
}

}  // namespace tenet::facts_proof
