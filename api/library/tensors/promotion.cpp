#include "api/library/tensors/promotion.h"

#include <algorithm>

#include "api/library/tensors/checks.h"
#include "ir/eval/arithmetic.h"
#include "ir/ops/elementwise.h"

namespace tenet::api {
namespace {

using Type = tenet::DType;

/// Bools, then integers, then floats.
int kind_of(Type type) { return type == Type::Bool ? 0 : is_machine_int(type) ? 1 : 2; }

bool holds(Type type, Type other) {
  if (type == other || other == Type::Bool) return true;
  if (tenet::is_float(type)) return byte_size(type) > byte_size(other) || type == Type::F64;
  return kind_of(type) == 1 && kind_of(other) == 1 && min_value(type) <= min_value(other) &&
         max_value(other) <= max_value(type);
}

Type common_type(std::span<const Type> types) {
  const int kind = kind_of(*std::ranges::max_element(types, {}, kind_of));
  using enum tenet::DType;
  for (const Type type : {Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32}) {
    if (kind_of(type) >= kind && std::ranges::all_of(types, [&](Type other) { return holds(type, other); }))
      return type;
  }
  return F64;
}

std::optional<Scalar> known_number(const Tensor& x) {
  if (!Access::node(x)->is_weak()) return std::nullopt;
  const LazyNode::Definition definition = Access::node(x)->definition();
  return definition.op == Op::Const ? std::optional(std::get<Scalar>(definition.arg)) : std::nullopt;
}

}  // namespace

Tensors promoted(const Tensors& operands) {
  if (operands.empty()) return {};
  int strongest = -1;
  for (const Tensor& x : operands) {
    if (!Access::node(x)->is_weak()) strongest = std::max(strongest, kind_of(inner(x.dtype())));
  }
  std::vector<Type> types;
  for (const Tensor& x : operands) {
    const Type type = inner(x.dtype());
    if (!Access::node(x)->is_weak() || kind_of(type) > strongest)
      types.push_back(strongest == 0 && Access::node(x)->is_weak() && is_signed(type) ? Type::I64 : type);
  }
  Tensors results;
  for (const Tensor& x : operands) results.push_back(converted(x, outer(common_type(types))));
  return results;
}

bool is_known_number(const Tensor& x) { return known_number(x).has_value(); }

bool overflows(const Tensor& x, DType type) {
  const std::optional<Scalar> number = known_number(x);
  const Type to = inner(type);
  return number && is_machine_int(number->dtype()) && is_machine_int(to) &&
         (number->as_int() < min_value(to) || number->as_int() > max_value(to));
}

Tensor converted(const Tensor& x, DType type) {
  const Type to = inner(type);
  if (x.dtype() == type && !Access::node(x)->is_weak()) return x;
  const std::optional<Scalar> number = known_number(x);
  if (!number) {
    Tensor result = built(x, [&](UOp node) { return cast(node, to); });
    const Type from = inner(x.dtype());
    if (!Access::node(x)->is_weak() || kind_of(from) != 1 || kind_of(to) != 1 || holds(to, from))
      return result;
    return requiring(result, x, static_cast<int64_t>(min_value(to)),
                     static_cast<int64_t>(std::min<Wide>(max_value(to), INT64_MAX)), "the number ",
                     fmt::format(" does not fit in {}", to));
  }
  if (overflows(x, type)) refuse("the number {} does not fit in {}", *number, to);
  return built([&](Graph& graph) { return graph.constant(apply(Op::Cast, to, {&*number, 1})); });
}

Tensor adapted(const Tensor& x, DType type) {
  if (!Access::node(x)->is_weak()) return x;
  const Type from = inner(x.dtype());
  if (kind_of(from) <= kind_of(inner(type))) return converted(x, type);
  const LibraryCall call;
  const std::optional<Scalar> number = known_number(x);
  if (!number) return x;
  const Scalar narrowed = apply(Op::Cast, inner(type), {&*number, 1});
  return apply(Op::Cast, from, {&narrowed, 1}) == *number ? converted(x, type) : x;
}

Tensor as_weak_as(const Tensors& operands, const Tensor& result) {
  const bool is_weak =
      std::ranges::all_of(operands, [](const Tensor& x) { return Access::node(x)->is_weak(); });
  return is_weak ? weakened(result) : result;
}

Tensor as_float(const Tensor& x) {
  return converted(x, is_float(x) ? x.dtype() : outer(common_type(std::array{inner(x.dtype()), Type::F16})));
}

}  // namespace tenet::api
