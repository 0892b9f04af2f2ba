// Rounding to odd sets the last bit of any inexact result. After it, rounding to a type at least two bits
// narrower gives what rounding the exact value would.

#include "backends/llvm/floats.h"

namespace tenet::llvm_ir {
namespace {

/// Turns `nearest` into the result rounded to odd, given the sign of `error`, the exact value less it.
Value to_odd(Builder& out, const Value& nearest, const Value& error) {
  const Value bits = out.convert("bitcast", nearest, nearest.type.element == "float" ? "i32" : "i64");
  const Value zero = real(error.type, 0);
  const Value overshot =
      out.binary("xor", out.compare("fcmp olt", error, zero), out.compare("icmp slt", bits, 0));
  const Value truncated = out.binary("sub", bits, out.convert("zext", overshot, bits.type.element));
  const Value odd = out.select(out.compare("fcmp one", error, zero), out.binary("or", truncated, 1), bits);
  return out.convert("bitcast", odd, nearest.type.element);
}

Value float_to_bf16(Builder& out, const Value& x) {
  const Value bits = out.convert("bitcast", x, "i32");
  const Value is_odd = out.binary("and", out.binary("lshr", bits, 16), 1);
  const Value rounded = out.binary("lshr", out.binary("add", out.binary("add", bits, 0x7fff), is_odd), 16);
  return out.convert("trunc", out.select(out.compare("fcmp uno", x, x), integer(bits.type, 0x7fc0), rounded),
                     "i16");
}

}  // namespace

Value widen_half(Builder& out, const Value& x, DType type) {
  if (type == DType::F16) return out.convert("fpext", out.convert("bitcast", x, "half"), "float");
  if (type != DType::BF16) return x;
  return out.convert("bitcast", out.binary("shl", out.convert("zext", x, "i32"), 16), "float");
}

Value round_to(Builder& out, const Value& x, DType type) {
  const bool is_double = x.type.element == "double";
  if (type == DType::F64) return is_double ? x : out.convert("fpext", x, "double");
  Value single = is_double ? out.convert("fptrunc", x, "float") : x;
  if (type == DType::F32) return single;
  if (is_double) single = to_odd(out, single, out.binary("fsub", x, out.convert("fpext", single, "double")));
  if (type == DType::BF16) return float_to_bf16(out, single);
  // LLVM takes an integer with few significant bits to fit a half, however large it is.
  single = out.intrinsic(single.type, "arithmetic.fence", {single});
  return out.convert("bitcast", out.convert("fptrunc", single, "half"), "i16");
}

Value half_fma(Builder& out, const Value& a, const Value& b, const Value& c) {
  const auto wide = [&](const Value& x) { return out.convert("fpext", x, "double"); };
  const Value left = wide(a);
  const Value product = out.binary("fmul", left, wide(b));  // exact
  const Value addend = wide(c);
  const Value sum = out.binary("fadd", product, addend);
  // Knuth's two-sum gives the sum's rounding error exactly.
  const Value addend_part = out.binary("fsub", sum, product);
  const Value product_error = out.binary("fsub", product, out.binary("fsub", sum, addend_part));
  return to_odd(out, sum, out.binary("fadd", product_error, out.binary("fsub", addend, addend_part)));
}

}  // namespace tenet::llvm_ir
