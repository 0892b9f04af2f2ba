#include <algorithm>
#include <cmath>
#include <numbers>

#include "front/onnx/operator.h"
#include "front/ops/functions.h"
#include "front/ops/neural.h"
#include "ir/named/inlining.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

template <Op op>
UOp of_one(const Call& call) {
  return unary(op, call[0]);
}

/// `x` with axes added at its end, so that it broadcasts with the first input from `axis` on.
UOp aligned_at(const Call& call, UOp x, int64_t axis) {
  return unsqueeze(x, axis_range(rank(x), rank(call[0]) - resolve_axis(axis, rank(call[0]))));
}

/// Before opset 7, a node says where its second input lies against its first.
UOp second(const Call& call) {
  const std::optional<int64_t> axis = call.attribute<int64_t>("axis");
  return axis && call.flag("broadcast") ? aligned_at(call, call[1], *axis) : call[1];
}

template <Op op>
UOp of_two(const Call& call) {
  return elementwise(op, {call[0], second(call)});
}

template <Op op>
UOp of_two_swapped(const Call& call) {
  return elementwise(op, {second(call), call[0]});
}

template <Op op>
UOp of_all(const Call& call) {
  UOp result;
  for (const UOp input : call.all()) result = result ? elementwise(op, {result, input}) : input;
  return result;
}

template <UOp (*function)(UOp)>
UOp calling(const Call& call) {
  return function(call[0]);
}

template <UOp (*function)(UOp)>
UOp of_float(const Call& call) {
  return at_own_type(call[0], function);
}

/// A float attribute, as a constant of the first input's type.
UOp coefficient(const Call& call, std::string_view name, double otherwise) {
  return scalar_like(call[0], call.real(name, otherwise));
}

/// The result has the base's type, whatever the exponent's.
UOp power_node(const Call& call) {
  const UOp base = call[0];
  const UOp exponent = second(call);
  const bool in_f64 =
      exponent.dtype() == DType::F64 || (!is_float(base.dtype()) && is_float(exponent.dtype()));
  return astype(power(in_f64 ? astype(base, DType::F64) : widen(base), exponent), base.dtype());
}

/// Python's `%`: exact, and with the sign of `b` even if it is zero.
UOp floored_remainder(UOp a, UOp b) {
  const UOp rest = float_remainder(a, b);
  const UOp zero = scalar_like(a, 0);
  // Adding +0 clears a zero's sign, and unlike choosing a constant it keeps the slope.
  const UOp signed_zero = select(is_negative(b), -(-rest + zero), rest + zero);
  return select(equal(rest, zero), signed_zero,
                select(equal(is_negative(rest), is_negative(b)), rest, add(rest, b)));
}

UOp mod(const Call& call) {
  if (is_float(call[0].dtype()))
    return call.flag("fmod") ? float_remainder(call[0], call[1]) : floored_remainder(call[0], call[1]);
  return call.flag("fmod") ? of_two<Op::TruncMod>(call) : of_two<Op::FloorMod>(call);
}

UOp sign(UOp x) {
  const UOp zero = scalar_like(x, 0);
  // A zero or a NaN is its own sign, and `floor` gives it no slope.
  const UOp itself = is_float(x.dtype()) ? unary(Op::Floor, x) : x;
  return select(less_than(zero, x), scalar_like(x, 1), select(is_negative(x), scalar_like(x, -1), itself));
}

UOp is_inf(const Call& call) {
  const UOp x = expect_floats(call[0]);
  const auto detect = [&](std::string_view flag, double infinity) {
    return equal(x, scalar_like(x, infinity)) & call.graph.boolean(call.flag(flag, true));
  };
  return detect("detect_positive", INFINITY) | detect("detect_negative", -INFINITY);
}

UOp mean_of_all(const Call& call) {
  UOp total;
  for (const UOp x : call.all()) total = total ? add(total, widen(x)) : widen(x);
  return astype(total / constant_like(total, call.inputs.size()), call[0].dtype());
}

/// One side of the named op `clip`, for a bound that is a whole tensor.
UOp at_least(UOp x, UOp low) {
  const UOp is_nonzero = less_than(scalar_like(x, 0), unary(Op::Abs, low));
  return select(less_than(x, low), low,
                add(x, select(is_nonzero, scalar_like(x, -0.0), unary(Op::Detach, low))));
}

/// An absent bound is the type's lowest or greatest finite value. Before opset 11 it is at most f32's.
UOp clip(const Call& call) {
  const auto bound = [&](std::string_view name, size_t position) {
    const UOp given = call.attribute<float>(name) ? coefficient(call, name, 0) : call.optional(position);
    return given && product_of(given.sizes()) == 1 ? view(given, {}) : given;
  };
  UOp x = call[0];
  const UOp low = bound("min", 1);
  const UOp high = bound("max", 2);
  if (!is_float(x.dtype())) {
    if (low) x = maximum(x, low);
    return high ? minimum(x, high) : x;
  }
  double most = greatest_finite(x.dtype());
  if (call.opset < 11) most = std::min(most, greatest_finite(DType::F32));
  const UOp least = low ? low : scalar_like(x, -most);
  const UOp greatest = high ? high : scalar_like(x, most);
  if (rank(least) == 0 && rank(greatest) == 0) return call_named("clip", {x, least, greatest});
  return -at_least(-at_least(x, least), -greatest);
}

UOp hard_sigmoid(UOp x, double slope, double offset) {
  return call_named("hard_sigmoid", {x, scalar_like(x, slope), scalar_like(x, offset)});
}

UOp elu(UOp x, UOp alpha) { return call_named("elu", {x, alpha}); }

UOp scaled_elu(const Call& call) {
  const bool is_old = call.opset < 6;
  return elu(call[0], coefficient(call, "alpha", is_old ? 1.6732 : 1.67326324)) *
         coefficient(call, "gamma", is_old ? 1.0507 : 1.05070099);
}

UOp parametric_relu(const Call& call) {
  const bool is_per_channel = call.opset < 7 && rank(call[1]) == 1 && rank(call[0]) > 1;
  return leaky_relu(call[0], is_per_channel ? aligned_at(call, call[1], 1) : call[1]);
}

UOp continuous_elu(const Call& call) {
  const UOp alpha = coefficient(call, "alpha", 1);
  return select(is_negative(call[0]), ops::expm1(call[0] / alpha) * alpha, call[0]);
}

UOp shrink(const Call& call) {
  const UOp x = is_float(call[0].dtype()) ? call[0] : cast(call[0], DType::F64);
  const UOp threshold = scalar_like(x, call.real("lambd", 0.5));
  const UOp bias = scalar_like(x, call.real("bias", 0));
  const UOp upper = select(less_than(threshold, x), x - bias, scalar_like(x, 0));
  return astype(select(less_than(x, -threshold), x + bias, upper), call[0].dtype());
}

/// A bool is a byte, so any other byte than 0 is true.
UOp reinterpreted(const Call& call) {
  const DType type = Call::present(dtype_of(call.required<int64_t>("to")), "to");
  const UOp x = call[0];
  if (byte_size(type) != byte_size(x.dtype())) fail("{} and {} differ in width", x.dtype(), type);
  return type == DType::Bool || x.dtype() == DType::Bool ? astype(x, type)
                                                         : call.graph.make(Op::Bitcast, {x}, type);
}

UOp swish(const Call& call, UOp x) { return x * sigmoid(times(x, call.real("alpha", 1))); }

/// The approximation goes through a sigmoid, since 1 + tanh cancels for a negative gate.
UOp gelu_gate(const Call& call, UOp x) {
  if (call.text("approximate", "none") != "tanh") return gelu(x);
  return x * sigmoid(times(x + times(x * x * x, 0.044715), std::sqrt(8 / std::numbers::pi)));
}

/// The activation of the first input, times the second.
template <UOp (*activation)(const Call&, UOp)>
UOp gated_unit(const Call& call) {
  if (type_of(call[0]) != type_of(call[1]))
    fail("it needs operands of one type and shape, not {} and {}", type_of(call[0]), type_of(call[1]));
  return astype(activation(call, widen(call[0])) * widen(call[1]), call[0].dtype());
}

constexpr std::string_view kOldBroadcast = "axis<7 broadcast<7";

}  // namespace

constexpr OperatorTable kElementwiseOperators = {
    {"Identity", 1, "", [](const Call& c) { return Values{c.value(0)}; }},
    // `saturate` and `round_mode` concern the 8-bit floats alone.
    {"Cast", 1, "to=TYPE saturate round_mode",
     [](const Call& c) { return astype(c[0], Call::present(dtype_of(c.required<int64_t>("to")), "to")); }},
    {"CastLike", 2, "saturate round_mode", [](const Call& c) { return astype(c[0], c[1].dtype()); }},
    {"BitCast", 1, "to=TYPE", reinterpreted},

    {"Neg", 1, "", of_one<Op::Neg>},
    {"Abs", 1, "", of_one<Op::Abs>},
    {"Sign", 1, "", calling<sign>},
    {"Reciprocal", 1, "", calling<reciprocal>},
    {"Floor", 1, "", of_one<Op::Floor>},
    {"Ceil", 1, "", of_one<Op::Ceil>},
    {"Round", 1, "", of_one<Op::Round>},
    {"Sqrt", 1, "", of_one<Op::Sqrt>},
    {"Exp", 1, "", of_one<Op::Exp>},
    {"Log", 1, "", of_one<Op::Log>},
    {"Expm1", 1, "", calling<ops::expm1>},
    {"Log1p", 1, "", calling<ops::log1p>},
    {"Sin", 1, "", of_one<Op::Sin>},
    {"Cos", 1, "", of_one<Op::Cos>},
    {"Tan", 1, "", of_float<ops::tan>},
    {"Asin", 1, "", of_float<ops::asin>},
    {"Acos", 1, "", of_float<ops::acos>},
    {"Atan", 1, "", of_float<ops::atan>},
    {"Sinh", 1, "", of_float<ops::sinh>},
    {"Cosh", 1, "", of_float<ops::cosh>},
    {"Asinh", 1, "", of_float<ops::asinh>},
    {"Acosh", 1, "", of_float<ops::acosh>},
    {"Atanh", 1, "", of_float<ops::atanh>},
    {"Tanh", 1, "", of_one<Op::Tanh>},
    {"Erf", 1, "", of_one<Op::Erf>},

    {"Add", 2, kOldBroadcast, of_two<Op::Add>},
    {"Sub", 2, kOldBroadcast, of_two<Op::Sub>},
    {"Mul", 2, kOldBroadcast, of_two<Op::Mul>},
    {"Div", 2, kOldBroadcast, [](const Call& c) { return divide(c[0], second(c)); }},
    {"Mod", 2, "fmod", mod},
    {"Pow", 2, kOldBroadcast, power_node},
    {"Sum", kVariadic, "", of_all<Op::Add>},
    {"Max", kVariadic, "", of_all<Op::Max>},
    {"Min", kVariadic, "", of_all<Op::Min>},
    {"Mean", kVariadic, "", mean_of_all},
    {"Clip", 3, "min<11 max<11", clip},

    {"Equal", 2, kOldBroadcast, of_two<Op::Eq>},
    {"Less", 2, kOldBroadcast, of_two<Op::Lt>},
    {"LessOrEqual", 2, "", of_two<Op::Le>},
    {"Greater", 2, kOldBroadcast, of_two_swapped<Op::Lt>},
    {"GreaterOrEqual", 2, "", of_two_swapped<Op::Le>},
    {"IsNaN", 1, "", calling<is_nan>},
    {"IsInf", 1, "detect_negative detect_positive", is_inf},
    {"Where", 3, "", [](const Call& c) { return select(c[0], c[1], c[2]); }},

    {"Not", 1, "", of_one<Op::Not>},
    {"And", 2, kOldBroadcast, of_two<Op::And>},
    {"Or", 2, kOldBroadcast, of_two<Op::Or>},
    {"Xor", 2, kOldBroadcast, of_two<Op::Xor>},
    {"BitwiseNot", 1, "", of_one<Op::Not>},
    {"BitwiseAnd", 2, "", of_two<Op::And>},
    {"BitwiseOr", 2, "", of_two<Op::Or>},
    {"BitwiseXor", 2, "", of_two<Op::Xor>},
    {"BitShift", 2, "direction=LEFT|RIGHT",
     [](const Call& c) {
       return c.required<std::string>("direction") == "LEFT" ? of_two<Op::Shl>(c) : of_two<Op::Shr>(c);
     }},

    {"Relu", 1, "", calling<relu>},
    {"LeakyRelu", 1, "alpha", [](const Call& c) { return leaky_relu(c[0], coefficient(c, "alpha", 0.01)); }},
    {"PRelu", 2, "", parametric_relu},
    {"Celu", 1, "alpha", continuous_elu},
    {"Shrink", 1, "bias lambd", shrink},
    {"ThresholdedRelu", 1, "alpha",
     [](const Call& c) {
       return select(less_than(coefficient(c, "alpha", 1), c[0]), c[0], scalar_like(c[0], 0));
     }},
    {"Elu", 1, "alpha", [](const Call& c) { return elu(c[0], coefficient(c, "alpha", 1)); }},
    {"Selu", 1, "alpha gamma", scaled_elu},
    {"Sigmoid", 1, "", calling<sigmoid>},
    {"HardSigmoid", 1, "alpha beta",
     [](const Call& c) { return hard_sigmoid(c[0], c.real("alpha", 0.2), c.real("beta", 0.5)); }},
    {"HardSwish", 1, "", [](const Call& c) { return c[0] * hard_sigmoid(c[0], 1.0 / 6, 0.5); }},
    {"Swish", 1, "alpha", [](const Call& c) { return swish(c, c[0]); }},
    {"SwiGLU", 2, "alpha", gated_unit<swish>},
    {"Softplus", 1, "", calling<softplus>},
    {"Softsign", 1, "", [](const Call& c) { return c[0] / (unary(Op::Abs, c[0]) + 1); }},
    {"Mish", 1, "", [](const Call& c) { return c[0] * unary(Op::Tanh, softplus(c[0])); }},
    {"Gelu", 1, "approximate=none|tanh",
     [](const Call& c) { return c.text("approximate", "none") == "tanh" ? gelu_tanh(c[0]) : gelu(c[0]); }},
    {"GeGLU", 2, "approximate=none|tanh", gated_unit<gelu_gate>},
};

}  // namespace tenet::onnx
