#include "ir/program/random_key.h"

#include <random>

namespace tenet {

Array new_random_key() {
  std::random_device entropy;
  Array key(DType::U64, {});
  key.set(0, Scalar::from_bits(DType::U64, std::uniform_int_distribution<uint64_t>()(entropy)));
  return key;
}

}  // namespace tenet
