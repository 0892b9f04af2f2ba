// Random values, from a counter. A node with a seed gives the same values on each run, wherever it stands.

#include <bit>

#include "front/onnx/operator.h"
#include "front/ops/random.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/program/random_key.h"

namespace tenet::onnx {
namespace {

using namespace ops;

std::optional<uint64_t> seed_of(const Call& call) {
  if (!call.node.attributes.contains("seed")) return std::nullopt;
  // Dropout's seed is an integer, and the others' a float.
  if (call.node.type == "Dropout") return call.required<int64_t>("seed");
  return std::bit_cast<uint32_t>(call.required<float>("seed"));
}

/// Each step of a loop draws new values, and no two nodes without a seed draw the same.
UOp key_for(const Call& call) {
  const auto word = [&](uint64_t value) { return call.graph.constant(DType::U64, value); };
  if (const std::optional<uint64_t> seed = seed_of(call))
    return binary(Op::Threefry, word(call.scope.step_number()), word(*seed));
  return binary(Op::Threefry, word(~call.scope.next_draw()),
                make_param(call.graph, std::string(kRandomKey), {DType::U64}));
}

/// 64 random bits for each element.
UOp random_bits(const Call& call, const Sizes& sizes) { return ops::random_bits(key_for(call), sizes); }

UOp uniform(const Call& call, const Sizes& sizes, DType type) {
  const double low = call.real("low", 0);
  return astype(
      plus(times(widen(unit_interval(random_bits(call, sizes), type)), call.real("high", 1) - low), low),
      type);
}

UOp normal(const Call& call, const Sizes& sizes, DType type) {
  if (!is_float(type)) fail("it gives floats, not {}", type);
  return astype(
      plus(times(standard_normal(random_bits(call, sizes)), call.real("scale", 1)), call.real("mean", 0)),
      type);
}

using Distribution = UOp (*)(const Call&, const Sizes&, DType);

template <Distribution draw>
UOp of_shape(const Call& call) {
  return draw(call, sizes_of(call.required<Ints>("shape")), call.type("dtype", DType::F32));
}

template <Distribution draw>
UOp like_input(const Call& call) {
  return draw(call, call[0].sizes(), call.type("dtype", call[0].dtype()));
}

UOp happens(const Call& call, UOp probability) {
  return less_than(unit_interval(random_bits(call, call[0].sizes()), widen(probability).dtype()),
                   widen(probability));
}

UOps dropout(const Call& call) {
  const UOp x = call[0];
  const DType mask = call.opset < 10 ? x.dtype() : DType::Bool;
  const bool trains = call.opset < 7 ? !call.flag("is_test") : call.optional(2) && call.scalar(2).bits() != 0;
  if (!trains) return {x, full(call.graph, x.sizes(), Scalar::from_int(mask, 1))};
  const UOp ratio =
      call.optional(1) ? astype(view(call[1], {}), x.dtype()) : scalar_like(x, call.real("ratio", 0.5));
  const UOp is_kept = unary(Op::Not, happens(call, ratio));
  return {select(is_kept, x / (-ratio + 1), scalar_like(x, 0)), astype(is_kept, mask)};
}

}  // namespace

constexpr OperatorTable kRandomOperators = {
    {"RandomUniform", 0, "dtype=TYPE high low seed shape", of_shape<uniform>},
    {"RandomUniformLike", 1, "dtype=TYPE high low seed", like_input<uniform>},
    {"RandomNormal", 0, "dtype=TYPE mean scale seed shape", of_shape<normal>},
    {"RandomNormalLike", 1, "dtype=TYPE mean scale seed", like_input<normal>},
    {"Bernoulli", 1, "dtype=TYPE seed",
     [](const Call& c) { return cast(happens(c, c[0]), c.type("dtype", c[0].dtype())); }},
    {"Dropout", 3, "ratio seed is_test<7", dropout},
};

}  // namespace tenet::onnx
