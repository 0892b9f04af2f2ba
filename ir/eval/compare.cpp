#include "ir/eval/compare.h"

#include <algorithm>
#include <cmath>

#include "ir/core/typing.h"

namespace tenet {

double tolerance_for(DType type) {
  switch (type) {
    case DType::BF16: return 2e-2;
    case DType::F16: return 4e-3;
    case DType::F32: return 1e-4;
    case DType::F64: return 1e-10;
    default: return 0;
  }
}

Agreement compare(const Array& actual, const Array& reference, double tolerance) {
  const bool floats = is_float(actual.dtype()) && is_float(reference.dtype());
  if (actual.shape() != reference.shape() || (!floats && actual.dtype() != reference.dtype())) {
    fail<InternalError>("a result is {} where its reference is {}", type_of(actual), type_of(reference));
  }
  Agreement result;
  double greatest_difference = 0;
  double greatest_value = 0;
  int64_t worst = 0;
  for (int64_t i = 0; i < actual.size(); ++i) {
    const Scalar a = actual.at(i);
    const Scalar b = reference.at(i);
    const bool finite = floats && std::isfinite(a.as_double()) && std::isfinite(b.as_double());
    if (finite) {
      greatest_value = std::max(greatest_value, std::abs(b.as_double()));
      if (const double difference = std::abs(a.as_double() - b.as_double());
          difference > greatest_difference) {
        greatest_difference = difference;
        worst = i;
      }
    }
    if (finite && tolerance > 0) continue;
    if (a == (floats ? Scalar::from_double(a.dtype(), b.as_double()) : b)) continue;
    if (floats && !finite) result.error = HUGE_VAL;
    if (!result.mismatch) result.mismatch = i;
  }
  if (greatest_difference > 0) result.error = std::max(result.error, greatest_difference / greatest_value);
  if (!result.mismatch && result.error > tolerance) result.mismatch = worst;
  return result;
}

Ints coordinates_of(int64_t position, const Shape& shape) {
  Ints coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
    coordinates[axis] = position % shape[axis];
  return coordinates;
}

}  // namespace tenet
