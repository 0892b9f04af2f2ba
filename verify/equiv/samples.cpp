#include "verify/equiv/samples.h"

#include <array>
#include <cmath>

#include "ir/core/arg.h"

namespace tenet::equiv {
namespace {

Scalar edge(DType type, uint64_t choice) {
  if (!is_float(type)) {
    const std::array<Wide, 6> edges = {
        0, -1, min_value(type), max_value(type), min_value(type) + 1, bit_width(type)};
    return Scalar::from_int(type, edges[choice % edges.size()]);
  }
  const uint64_t infinity = Scalar::from_double(type, INFINITY).bits();
  const uint64_t one = Scalar::from_double(type, 1).bits();
  const std::array<uint64_t, 7> magnitudes = {0, 0, 1, one, infinity - 1, infinity, infinity + 1};
  const uint64_t sign = (choice & 1) << (bit_width(type) - 1);
  return Scalar::from_bits(type, sign | magnitudes[choice / 2 % magnitudes.size()]);
}

}  // namespace

uint64_t scrambled(uint64_t seed, uint64_t number) {
  return hash_combine(hash_combine(hash_combine(1, seed), number), 1);
}

Scalar sample(DType type, Distribution distribution, uint64_t seed) {
  const uint64_t bits = scrambled(seed, 0);
  const uint64_t choice = bits >> 32;
  if (type == DType::Bool) return Scalar::from_bool(choice % 2 != 0);
  if (distribution == Distribution::Bits) return Scalar::from_bits(type, bits);
  if (distribution == Distribution::Whole) return Scalar::from_int(type, static_cast<int>(choice % 9) - 4);
  if (distribution == Distribution::Edges && choice % 2 == 0) return edge(type, choice / 2);
  if (!is_float(type)) return Scalar::from_int(type, choice / 2 % 2 == 0 ? choice / 4 % 2 : choice / 4 % 16);
  return Scalar::from_double(type, std::ldexp(static_cast<double>(bits >> 11), -51) - 2);
}

}  // namespace tenet::equiv
