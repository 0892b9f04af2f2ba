#include "verify/facts/symbolic.h"

namespace tenet::facts_proof {
namespace {

constexpr Wide kGreatest = static_cast<Wide>(~static_cast<unsigned __int128>(0) >> 1);

Path& path_of(const Integer& a, const Integer& b) {
  Path* path = a.path() != nullptr ? a.path() : b.path();
  if (path == nullptr) fail<InternalError>("the proof of the facts cannot compute with constants alone");
  return *path;
}

z3::expr between(Path& path, Wide lo, const z3::expr& x, Wide hi) {
  return path.number(lo) <= x && x <= path.number(hi);
}

Integer computed(Path& path, const z3::expr& result) {
  path.require(between(path, -kGreatest, result, kGreatest), "128-bit arithmetic does not overflow");
  return {path, result};
}

/// No quotient or remainder is larger than both operands, so none overflows.
Integer divided(Op op, const Integer& a, const Integer& b) {
  Path& path = path_of(a, b);
  return {path, path.exact(op, a.on(path), b.on(path))};
}

z3::expr exact_product(Path& path, const Integer& a, const Integer& b) {
  if (!a.on(path).is_int()) fail<InternalError>("the proof of the facts cannot multiply bit-vectors");
  return a.on(path) * b.on(path);
}

}  // namespace

Truth operator!(const Truth& x) { return x.term_ ? Truth(*x.path_, !*x.term_) : Truth(!x.value_); }

Truth operator&&(const Truth& a, const Truth& b) {
  if (!a.term_) return a.value_ ? b : a;
  if (!b.term_) return b.value_ ? a : b;
  return {*a.path_, *a.term_ && *b.term_};
}

Integer Integer::any(Path& path, std::string_view stem) {
  const z3::expr term = path.unknown(stem);
  path.query().define(between(path, -kGreatest, term, kGreatest));
  return {path, term};
}

Integer operator+(const Integer& a, const Integer& b) {
  Path& path = path_of(a, b);
  return computed(path, a.on(path) + b.on(path));
}

Integer operator-(const Integer& a, const Integer& b) {
  Path& path = path_of(a, b);
  return computed(path, a.on(path) - b.on(path));
}

Integer operator*(const Integer& a, const Integer& b) {
  Path& path = path_of(a, b);
  return computed(path, exact_product(path, a, b));
}

Integer operator-(const Integer& x) { return x.term_ ? Integer(*x.path_, -*x.term_) : Integer(-x.value_); }

Truth operator<(const Integer& a, const Integer& b) {
  if (!a.term_ && !b.term_) return Truth(a.value_ < b.value_);
  Path& path = path_of(a, b);
  return {path, a.on(path) < b.on(path)};
}

Truth operator==(const Integer& a, const Integer& b) {
  if (!a.term_ && !b.term_) return Truth(a.value_ == b.value_);
  Path& path = path_of(a, b);
  return {path, a.on(path) == b.on(path)};
}

Integer SymbolicMath::select(const Truth& condition, const Integer& a, const Integer& b) {
  if (condition.path() == nullptr) return condition ? a : b;
  Path& path = *condition.path();
  return {path, z3::ite(condition.on(path), a.on(path), b.on(path))};
}

Integer SymbolicMath::to_int64(const Integer& x) {
  Path& path = path_of(x, x);
  path.require(between(path, INT64_MIN, x.on(path), INT64_MAX), "a value fits in 64 bits");
  return x;
}

Integer SymbolicMath::floor_div(const Integer& a, const Integer& b) { return divided(Op::FloorDiv, a, b); }
Integer SymbolicMath::floor_mod(const Integer& a, const Integer& b) { return divided(Op::FloorMod, a, b); }

Integer SymbolicMath::trunc_div(const Integer& a, const Integer& b) {
  Path& path = path_of(a, b);
  path.require(b.on(path) > 0, "a divisor is positive");
  return divided(Op::TruncDiv, a, b);
}

// Soundness needs no more than that it is a common divisor.
Integer SymbolicMath::gcd(const Integer& a, const Integer& b) {
  Path& path = path_of(a, b);
  Integer divisor = Integer::any(path, "gcd");
  path.query().define(divisor.on(path) >= 0);
  for (const z3::expr& multiple : {a.on(path), b.on(path)}) {
    const z3::expr factor = path.unknown("factor");
    path.query().define(multiple == divisor.on(path) * factor);
    path.note_multiple(multiple, divisor.on(path), factor);
  }
  return divisor;
}

Integer SymbolicMath::capped_product(const Integer& a, const Integer& b) {
  Path& path = path_of(a, b);
  const z3::expr cap = path.number(Facts::kUnbounded);
  return {path, z3::min(z3::max(exact_product(path, a, b), -cap), cap)};
}

Integer SymbolicMath::power_of_two(const Integer& exponent) {
  Path& path = path_of(exponent, exponent);
  path.require(between(path, 0, exponent.on(path), 63), "an exponent is from 0 to 63");
  Integer power = 1;
  for (int k = 1; k < 64; ++k) power = select(exponent >= k, Wide{1} << k, power);
  return power;
}

Integer SymbolicMath::all_ones(const Integer& x) {
  Path& path = path_of(x, x);
  path.require(between(path, 0, x.on(path), UINT64_MAX), "a value fits in 64 unsigned bits");
  z3::expr ones = x.on(path);
  for (int by = 1; by < 64; by *= 2) ones = ones | z3::lshr(ones, by);
  return {path, ones};
}

}  // namespace tenet::facts_proof
