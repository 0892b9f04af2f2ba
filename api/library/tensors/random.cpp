#include "front/ops/random.h"

#include <tenet/ops.h>

#include "api/library/tensors/promotion.h"

namespace tenet::api::random {
namespace {

void check_float(DType type) {
  if (!tenet::is_float(inner(type))) refuse("a random real number cannot be {}", inner(type));
}

}  // namespace

// It holds its element, so that a program on it is compiled once for all seeds.
Tensor key(uint64_t seed) { return Tensor::from_bytes(DType::U64, {}, std::as_bytes(std::span(&seed, 1))); }

Tensor bits(const Tensor& key, const Shape& shape) {
  if (key.dtype() != DType::U64 || key.rank() != 0)
    refuse("a key is u64[], not {}", Access::node(key)->type());
  return built(key, [&](UOp node) { return ops::random_bits(node, inner(shape)); });
}

Tensor split(const Tensor& key, int64_t count) { return bits(key, {count}); }

Tensor uniform(const Tensor& key, const Shape& shape, DType type) {
  check_float(type);
  return built(bits(key, shape), [&](UOp node) { return ops::unit_interval(node, inner(type)); });
}

Tensor normal(const Tensor& key, const Shape& shape, DType type) {
  check_float(type);
  if (type != DType::F64)
    return converted(built(bits(key, shape), [](UOp node) { return ops::standard_normal(node); }), type);
  const Tensor keys = split(key);
  return built({uniform(keys[0], shape, type), uniform(keys[1], shape, type)},
               [](const UOps& halves) { return ops::standard_normal(halves[0], halves[1]); });
}

Tensor randint(const Tensor& key, const Shape& shape, int64_t low, int64_t high) {
  if (low >= high) refuse("no integer is from {} up to {}", low, high);
  return built(bits(key, shape), [&](UOp node) {
    return cast(binary(Op::MulHi, node, constant_like(node, Wide{high} - low)), tenet::DType::I64) + low;
  });
}

Tensor permutation(const Tensor& key, int64_t count) { return argsort(bits(key, {count})); }

}  // namespace tenet::api::random
