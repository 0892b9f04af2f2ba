#pragma once

// Scalars to test with.

#include <ostream>
#include <random>
#include <vector>

#include "ir/core/scalar.h"

namespace tenet {

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name.
inline void PrintTo(const Scalar& value, std::ostream* out) {
  *out << fmt::format("{}({})", value.dtype(), value);
}

namespace testing {

inline constexpr std::array kFloatTypes = {DType::F16, DType::BF16, DType::F32, DType::F64};

/// The machine types, and `index`.
inline std::vector<DType> value_types() {
  std::vector<DType> types(kMachineTypes.begin(), kMachineTypes.end());
  types.push_back(DType::Index);
  return types;
}

/// The values at which a type's behaviour changes, and their neighbours, with both signs.
inline std::vector<Scalar> edge_values(DType type) {
  if (type == DType::Bool) return {Scalar::from_bool(false), Scalar::from_bool(true)};
  const uint64_t sign = uint64_t{1} << (bit_width(type) - 1);
  std::vector<uint64_t> centres{0, sign, 3, static_cast<uint64_t>(bit_width(type))};
  if (is_float(type)) {
    const uint64_t least_normal = uint64_t{1} << fraction_bits(type);
    centres = {1, least_normal, sign - least_normal};
    for (const double x : {0.5, 1.0, 2.0, 3.0}) centres.push_back(Scalar::from_double(type, x).bits());
  }
  std::vector<Scalar> values;
  for (const uint64_t centre : centres) {
    for (const uint64_t bits : {centre - 1, centre, centre + 1}) {
      values.push_back(Scalar::from_bits(type, bits));
      values.push_back(Scalar::from_bits(type, is_float(type) ? bits | sign : -bits));
    }
  }
  return values;
}

/// The same stream in every run.
class Sampler {
 public:
  explicit Sampler(uint64_t seed = std::mt19937_64::default_seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  double between(double lo, double hi) {
    return lo + (hi - lo) * 0x1p-53 * static_cast<double>(bits() >> 11);
  }
  /// Every bit pattern is as likely.
  Scalar any(DType type) { return Scalar::from_bits(type, type == DType::Bool ? bits() & 1 : bits()); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace testing
}  // namespace tenet
