#include "backends/llvm/elementwise.h"

#include <vector>

#include "backends/driver/instructions.h"
#include "backends/llvm/floats.h"

namespace tenet::llvm_ir {
namespace {

std::string_view predicate(Op op, DType type) {
  const bool floats = is_float(type);
  if (op == Op::Eq) return floats ? "fcmp oeq" : "icmp eq";
  if (op == Op::Ne) return floats ? "fcmp une" : "icmp ne";
  if (op == Op::Lt) return floats ? "fcmp olt" : has_sign(type) ? "icmp slt" : "icmp ult";
  return floats ? "fcmp ole" : has_sign(type) ? "icmp sle" : "icmp ule";
}

Value saturate(Builder& out, const Value& x, DType to) {
  const Type type = x.type.with(element_type(to));
  if (type.lanes == 1) return out.intrinsic(type, has_sign(to) ? "fptosi.sat" : "fptoui.sat", {x});
  // On x86 that intrinsic takes one lane at a time. Both bounds are exact as floats.
  const Value least = real(x.type, static_cast<double>(min_value(to)));
  const Value is_high = out.compare("fcmp oge", x, real(x.type, static_cast<double>(max_value(to) + 1)));
  const Value is_nan = out.compare("fcmp uno", x, x);
  const Value raised = out.select(out.compare("fcmp ogt", x, least), x, least);
  const Value fitting = out.select(out.binary("or", is_high, is_nan), real(x.type, 0), raised);
  return out.select(is_high, integer(type, max_value(to)),
                    out.convert(has_sign(to) ? "fptosi" : "fptoui", fitting, type.element));
}

Value cast(Builder& out, const Operand& operand, DType to) {
  const DType from = operand.facts.dtype;
  if (from == to) return operand.value;
  const Value& x = operand.value;
  if (is_half(from)) return widen_half(out, x, from);
  if (to == DType::Bool)
    return out.compare(predicate(Op::Ne, from), x, is_float(from) ? real(x.type, 0) : integer(x.type, 0));
  if (is_float(to)) {
    return is_float(from) ? round_to(out, x, to)
                          : out.convert(has_sign(from) ? "sitofp" : "uitofp", x, element_type(to));
  }
  if (is_float(from)) return saturate(out, x, to);
  if (bit_width(from) == bit_width(to)) return x;
  return out.convert(bit_width(to) < bit_width(from) ? "trunc"
                     : has_sign(from)                ? "sext"
                                                     : "zext",
                     x, element_type(to));
}

Value bitcast(Builder& out, const Operand& operand, DType to) {
  const DType from = operand.facts.dtype;
  Value bits = out.convert("bitcast", operand.value, integer_type(bit_width(from)));
  if (operand.facts.maybe_nan) {
    // A half is held as its bits, and a NaN's are above infinity's.
    const Value is_nan = is_half(from) ? out.compare("icmp sgt", out.binary("and", bits, 0x7fff),
                                                     Scalar::parse(from, "inf")->bits())
                                       : out.compare("fcmp uno", operand.value, operand.value);
    bits = out.select(is_nan, integer(bits.type, Scalar::parse(from, "nan")->bits()), bits);
  }
  return out.convert("bitcast", bits, element_type(to));
}

Value divide(Builder& out, Op op, const Operand& dividend, const Operand& divisor) {
  const Value& a = dividend.value;
  const Value& b = divisor.value;
  const bool signs = has_sign(dividend.facts.dtype) && (dividend.facts.lo < 0 || divisor.facts.lo < 0);
  const bool wants_quotient = op == Op::TruncDiv;

  // The machine traps on 0, and on -1 under the least integer. Dividing by 1 instead leaves no remainder.
  std::optional<Value> by_zero;
  std::optional<Value> by_minus_one;
  Value safe = b;
  if (may_be(divisor.facts, 0))
    safe = out.select(*(by_zero = out.compare("icmp eq", b, 0)), integer(b.type, 1), safe);
  if (may_be(divisor.facts, -1))
    safe = out.select(*(by_minus_one = out.compare("icmp eq", b, -1)), integer(b.type, 1), safe);

  Value result = out.binary(wants_quotient ? (signs ? "sdiv" : "udiv") : (signs ? "srem" : "urem"), a, safe);
  if (by_minus_one && wants_quotient)
    result = out.select(*by_minus_one, out.binary("sub", integer(a.type, 0), a), result);
  if (by_zero) result = out.select(*by_zero, wants_quotient ? integer(a.type, 0) : a, result);
  return result;
}

Value shift(Builder& out, Op op, const Operand& shifted, const Operand& count) {
  const Value& x = shifted.value;
  const int width = bit_width(shifted.facts.dtype);
  const bool keeps_sign = op == Op::Shr && has_sign(shifted.facts.dtype);
  const std::string_view opcode = op == Op::Shl ? "shl" : keeps_sign ? "ashr" : "lshr";
  if (count.facts.lo >= 0 && count.facts.hi < width) return out.binary(opcode, x, count.value);
  const Value capped =
      out.binary(opcode, x, out.intrinsic(x.type, "umin", {count.value, integer(x.type, width - 1)}));
  return keeps_sign ? capped
                    : out.select(out.compare("icmp ult", count.value, width), capped, integer(x.type, 0));
}

Value multiply_high(Builder& out, DType type, const Value& a, const Value& b) {
  const int width = bit_width(type);
  const auto wide = [&](const Value& x) {
    return out.convert(has_sign(type) ? "sext" : "zext", x, integer_type(2 * width));
  };
  const Value left = wide(a);
  const Value product = out.binary("mul", left, wide(b));
  // Either shift gives the same bits, but LLVM finds the machine's own instruction only from the matching
  // one.
  return out.convert("trunc", out.binary(has_sign(type) ? "ashr" : "lshr", product, width), a.type.element);
}

/// In the form that LLVM turns into x86's pmaddwd.
Value dot_of_halves(Builder& out, const Value& a, const Value& b) {
  const Type halves{"i16", 2 * a.type.lanes};
  const auto widened = [&](const Value& x) {
    return out.convert("sext", out.emit(halves, "bitcast {} to {}", x, halves), "i32");
  };
  const Value left = widened(a);
  const Value products = out.binary("mul", left, widened(b));
  const Value low = out.slice(products, 0, a.type.lanes, 2);
  return out.binary("add", low, out.slice(products, 1, a.type.lanes, 2));
}

Value integer_op(Builder& out, Op op, const Operand& first, const Operand& last) {
  const DType type = first.facts.dtype;
  const Value& a = first.value;
  const Value& b = last.value;
  switch (op) {
    case Op::Neg: return out.binary("sub", integer(a.type, 0), a);
    case Op::Abs: return has_sign(type) ? out.intrinsic(a.type, "abs", {a, integer({"i1"}, 0)}) : a;
    case Op::Not: return out.binary("xor", a, -1);
    case Op::Add: return out.binary("add", a, b);
    case Op::Sub: return out.binary("sub", a, b);
    case Op::Mul: return out.binary("mul", a, b);
    case Op::MulHi: return multiply_high(out, type, a, b);
    case Op::Dot2: return dot_of_halves(out, a, b);
    case Op::TruncDiv:
    case Op::TruncMod: return divide(out, op, first, last);
    case Op::Max: return out.intrinsic(a.type, has_sign(type) ? "smax" : "umax", {a, b});
    case Op::Min: return out.intrinsic(a.type, has_sign(type) ? "smin" : "umin", {a, b});
    case Op::And: return out.binary("and", a, b);
    case Op::Or: return out.binary("or", a, b);
    case Op::Xor: return out.binary("xor", a, b);
    case Op::Shl:
    case Op::Shr: return shift(out, op, first, last);
    default: fail<InternalError>("the LLVM renderer cannot write `{}` on {}", op, type);
  }
}

/// A half is computed as a float, which has over twice its precision, so the second rounding is harmless.
/// That is not a rule, because proving it of + - * / takes too long.
Value float_op(Builder& out, Op op, DType type, const std::vector<Value>& x) {
  const Value& a = x.front();
  const Value& b = x.back();
  switch (op) {
    case Op::Neg: return out.emit(a.type, "fneg {}", a);
    case Op::Abs: return out.intrinsic(a.type, "fabs", {a});
    case Op::Sqrt: return out.intrinsic(a.type, "sqrt", {a});
    case Op::Floor: return out.intrinsic(a.type, "floor", {a});
    case Op::Ceil: return out.intrinsic(a.type, "ceil", {a});
    case Op::Trunc: return out.intrinsic(a.type, "trunc", {a});
    case Op::Round: return out.intrinsic(a.type, "roundeven", {a});
    case Op::Add: return out.binary("fadd", a, b);
    case Op::Sub: return out.binary("fsub", a, b);
    case Op::Mul: return out.binary("fmul", a, b);
    case Op::Div: return out.binary("fdiv", a, b);
    case Op::Max: return out.intrinsic(a.type, "maximum", {a, b});
    case Op::Min: return out.intrinsic(a.type, "minimum", {a, b});
    case Op::Fma:
      return is_half(type) ? half_fma(out, a, x[1], b) : out.intrinsic(a.type, "fma", {a, x[1], b});
    default: fail<InternalError>("the LLVM renderer cannot write `{}` on {}", op, type);
  }
}

}  // namespace

Value write_elementwise(Builder& out, Op op, DType result, std::span<const Operand> operands) {
  const DType type = operands[0].facts.dtype;
  if (op == Op::Where) return out.select(operands[0].value, operands[1].value, operands[2].value);
  if (op == Op::Cast) return cast(out, operands[0], result);
  if (op == Op::Bitcast) return bitcast(out, operands[0], result);
  std::vector<Value> values;
  for (const Operand& operand : operands) values.push_back(widen_half(out, operand.value, type));
  if (has_flag(op, Comparison)) return out.compare(predicate(op, type), values[0], values[1]);
  if (is_float(type)) return round_to(out, float_op(out, op, type, values), type);
  return integer_op(out, op, operands.front(), operands.back());
}

}  // namespace tenet::llvm_ir
