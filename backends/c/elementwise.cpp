// C promotes a narrow integer to `int`, whose overflow is undefined. So whatever may wrap is computed in an
// unsigned type that is at least as wide as `int`, and narrowed afterwards.

#include "backends/c/elementwise.h"

#include <fmt/ranges.h>

#include <cmath>

#include "backends/driver/instructions.h"

namespace tenet::c {
namespace {

using Text = std::string;

Text as(DType type, const Text& x) { return fmt::format("({})({})", type_name(type), x); }
Text unsigned_value(DType type, const Text& x) {
  return fmt::format("({}){}", bit_width(type) == 64 ? "uint64_t" : "uint32_t", x);
}
Text bits_of(DType type, const Text& x) { return fmt::format("(uint{}_t){}", bit_width(type), x); }

/// An index is known to fit.
Text wrapping(DType type, const Text& a, std::string_view symbol, const Text& b) {
  if (type == DType::Index) return fmt::format("(int64_t){} {} {}", a, symbol, b);
  return as(type, fmt::format("{} {} {}", unsigned_value(type, a), symbol, unsigned_value(type, b)));
}

Text widened(Helpers& helpers, DType type, const Text& x) {
  return is_half(type) ? helpers.call(fmt::format("widen_{}", type), x) : x;
}
Text rounded(Helpers& helpers, DType type, const Text& x) {
  return is_half(type) ? helpers.call(fmt::format("round_{}", type), x) : x;
}

/// Converting a float that the type cannot hold is undefined. Each bound is 0 or a power of two, so exact.
Text saturated(Helpers& helpers, DType from, const Text& x, DType to) {
  const auto number = [&](DType type, Wide value) { return literal(helpers, Scalar::from_int(type, value)); };
  return fmt::format("{0} != {0} ? 0 : {0} <= {1} ? {2} : {0} >= {3} ? {4} : {5}", x,
                     number(from, min_value(to)), number(to, min_value(to)), number(from, max_value(to) + 1),
                     number(to, max_value(to)), as(to, x));
}

Text cast(Helpers& helpers, const Operand& x, DType to) {
  const DType from = x.facts.dtype;
  if (from == to) return x.text;
  if (is_half(from) || is_half(to)) return rounded(helpers, to, widened(helpers, from, x.text));
  if (to == DType::Bool) return x.text + " != 0";
  return is_float(from) && !is_float(to) ? saturated(helpers, from, x.text, to) : as(to, x.text);
}

Text bitcast(Helpers& helpers, const Operand& x, DType to) {
  const DType from = x.facts.dtype;
  const auto is_native = [](DType type) { return is_float(type) && !is_half(type); };
  Text bits = is_native(from) ? helpers.call(fmt::format("bits_{}", from), x.text) : bits_of(from, x.text);
  if (x.facts.maybe_nan) {
    // A NaN's bits, less the sign, are above infinity's.
    bits = fmt::format("({0} & {1:#x}u) > {2:#x}u ? {3:#x}u : {0}", bits,
                       (uint64_t{1} << (bit_width(from) - 1)) - 1, Scalar::from_double(from, HUGE_VAL).bits(),
                       Scalar::from_double(from, NAN).bits());
  }
  return is_native(to) ? helpers.call(fmt::format("make_{}", to), bits) : as(to, bits);
}

Text divide(Op op, const Operand& a, const Operand& b) {
  const DType type = a.facts.dtype;
  const bool wants_quotient = op == Op::TruncDiv;
  Text result = as(type, fmt::format("{} {} {}", a.text, wants_quotient ? "/" : "%", b.text));
  if (may_be(b.facts, -1))
    result = fmt::format("{} == -1 ? {} : {}", b.text,
                         wants_quotient ? wrapping(type, "0", "-", a.text) : "0", result);
  return may_be(b.facts, 0) ? fmt::format("{} == 0 ? {} : {}", b.text, wants_quotient ? "0" : a.text, result)
                            : result;
}

Text shift(Op op, const Operand& x, const Operand& count) {
  const DType type = x.facts.dtype;
  const int width = bit_width(type);
  const auto by = [&](const Text& amount) {
    return as(type, op == Op::Shl ? fmt::format("{} << {}", unsigned_value(type, x.text), amount)
                                  : fmt::format("{} >> {}", x.text, amount));
  };
  if (count.facts.lo >= 0 && count.facts.hi < width) return by(count.text);
  return fmt::format("{} < {} ? {} : {}", bits_of(type, count.text), width, by(count.text),
                     op == Op::Shr && has_sign(type) ? by(fmt::to_string(width - 1)) : "0");
}

Text multiply_high(Helpers& helpers, DType type, const Text& a, const Text& b) {
  if (bit_width(type) == 64) return helpers.call(fmt::format("mulhi_{}", type), a + ", " + b);
  return as(type,
            fmt::format("({}){} * {} >> {}", has_sign(type) ? "int64_t" : "uint64_t", a, b, bit_width(type)));
}

Text integer_op(Helpers& helpers, Op op, const Operand& first, const Operand& last) {
  const DType type = first.facts.dtype;
  const Text& a = first.text;
  const Text& b = last.text;
  switch (op) {
    case Op::Neg: return wrapping(type, "0", "-", a);
    case Op::Abs:
      return has_sign(type) ? fmt::format("{0} < 0 ? {1} : {0}", a, wrapping(type, "0", "-", a)) : a;
    case Op::Not: return type == DType::Bool ? "!" + a : as(type, "~" + unsigned_value(type, a));
    case Op::Add:
    case Op::Sub:
    case Op::Mul: return wrapping(type, a, info(op).symbol, b);
    case Op::And:
    case Op::Or:
    case Op::Xor: return as(type, fmt::format("{} {} {}", a, info(op).symbol, b));
    case Op::MulHi: return multiply_high(helpers, type, a, b);
    case Op::TruncDiv:
    case Op::TruncMod: return divide(op, first, last);
    case Op::Max: return fmt::format("{0} > {1} ? {0} : {1}", a, b);
    case Op::Min: return fmt::format("{0} < {1} ? {0} : {1}", a, b);
    case Op::Shl:
    case Op::Shr: return shift(op, first, last);
    default: fail<InternalError>("the C renderer cannot write `{}` on {}", op, type);
  }
}

/// A half is computed as a float, which has over twice its precision, so the second rounding is harmless.
Text float_op(Helpers& helpers, Op op, DType type, const std::vector<Text>& x) {
  const Text operands = fmt::to_string(fmt::join(x, ", "));
  const auto from_library = [&](std::string_view name) {
    return fmt::format("{}{}({})", name, type == DType::F64 ? "" : "f", operands);
  };
  switch (op) {
    case Op::Neg: return "-" + x[0];
    case Op::Abs: return from_library("fabs");
    case Op::Round: return from_library("rint");
    case Op::Sqrt:
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc: return from_library(info(op).name);
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Div: return fmt::format("{} {} {}", x[0], info(op).symbol, x[1]);
    case Op::Max:
    case Op::Min: return helpers.call(fmt::format("{}_{}", op, is_half(type) ? DType::F32 : type), operands);
    case Op::Fma: return is_half(type) ? helpers.call("fma_to_odd", operands) : from_library("fma");
    default: fail<InternalError>("the C renderer cannot write `{}` on {}", op, type);
  }
}

}  // namespace

std::string literal(Helpers& helpers, Scalar value) {
  const DType type = value.dtype();
  if (is_half(type)) return fmt::format("{:#x}u", value.bits());
  if (is_float(type) && !std::isfinite(value.as_double()))
    return helpers.call(fmt::format("make_{}", type), fmt::format("{:#x}u", value.bits()));
  Text digits;
  if (is_float(type)) {
    digits = fmt::format("{:a}{}", value.as_double(), type == DType::F32 ? "f" : "");
  } else if (value.as_int() == INT64_MIN) {
    digits = "INT64_MIN";
  } else {
    // The suffix keeps a shift or a comparison at the type's own width and sign.
    digits = fmt::format("{}{}{}", value.as_int(), is_unsigned(type) && bit_width(type) >= 32 ? "u" : "",
                         is_machine_int(type) && bit_width(type) == 64 ? "ll" : "");
  }
  return digits.starts_with('-') ? "(" + digits + ")" : digits;
}

std::string elementwise(Helpers& helpers, Op op, DType result, std::span<const Operand> operands) {
  const DType type = operands[0].facts.dtype;
  if (op == Op::Where) {
    const std::string helper = fmt::format("where_{}", result);
    return helpers.has(helper)
               ? helpers.call(helper,
                              fmt::format("{}, {}, {}", operands[0].text, operands[1].text, operands[2].text))
               : fmt::format("{} ? {} : {}", operands[0].text, operands[1].text, operands[2].text);
  }
  if (op == Op::Cast) return cast(helpers, operands[0], result);
  if (op == Op::Bitcast) return bitcast(helpers, operands[0], result);
  std::vector<Text> values;
  for (const Operand& operand : operands) values.push_back(widened(helpers, type, operand.text));
  if (has_flag(op, Comparison)) return fmt::format("{} {} {}", values[0], info(op).symbol, values[1]);
  if (is_float(type)) return rounded(helpers, type, float_op(helpers, op, type, values));
  return integer_op(helpers, op, operands.front(), operands.back());
}

}  // namespace tenet::c
