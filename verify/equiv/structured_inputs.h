#pragma once

// Values with the structure that brings out an optimiser's faults, which random values seldom have.

#include "verify/equiv/claim.h"

namespace tenet::equiv {

class StructuredValues {
 public:
  static constexpr size_t kStructures = 14;

  explicit StructuredValues(const Claim& claim);

  /// Number 0 is ordinary. After kStructures numbers the structures repeat, with other values. `turn` tells
  /// the inputs of one run apart.
  Array values(UOp param, const Shape& shape, size_t number, uint64_t turn) const;

 private:
  Scalar ordinary(UOp param, uint64_t seed, int64_t step) const;
  Scalar near_constant(DType type, double largest, uint64_t seed) const;

  std::unordered_map<UOp, int64_t> tables_;  ///< for an input that holds positions, how many there are
  std::vector<double> floats_;               ///< the programs' scalars
  std::vector<Wide> integers_;
};

}  // namespace tenet::equiv
