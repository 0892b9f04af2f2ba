#include "backends/c/helpers.h"

#include <array>

#include "support/error.h"

namespace tenet::c {
namespace {

/// GCC ignores the standard pragma, and contracts across statements unless it is in ISO mode.
/// The vector code of version 12 reads past masks, loses the sign of a product, and misaligns the stack.
constexpr std::string_view kPreamble = R"(#ifndef TN_PREAMBLE
#define TN_PREAMBLE
#include <float.h>
#include <stdint.h>
#if defined(__FAST_MATH__) || (FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16) || FLT_MANT_DIG != 24 || DBL_MANT_DIG != 53
#error "This code needs IEEE 754 arithmetic, with one rounding for each operation."
#endif
#if !defined(__GNUC__) || defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif !defined(__STRICT_ANSI__)
#pragma GCC optimize("fp-contract=off")
#endif
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 15
#pragma GCC optimize("fp-contract=off", "no-tree-vectorize", "no-tree-loop-distribute-patterns")
#endif
_Static_assert((int8_t)0xc8u == -56 && -2 >> 1 == -1 && sizeof(int) <= 4,
               "This code needs integers that wrap when they are narrowed, and shift in their sign.");
float sqrtf(float), floorf(float), ceilf(float), truncf(float), rintf(float), fabsf(float), fmaf(float, float, float);
double sqrt(double), floor(double), ceil(double), trunc(double), rint(double), fabs(double), fma(double, double, double);
#endif
)";

using Table = std::map<std::string, std::string>;

void add_float_helpers(Table& table, DType type) {
  const auto spelt = [&](std::string_view text) {
    return fmt::format(fmt::runtime(text), fmt::arg("t", type), fmt::arg("F", type_name(type)),
                       fmt::arg("U", type == DType::F32 ? "uint32_t" : "uint64_t"));
  };
  table[spelt("bits_{t}")] = spelt(R"({U} tn_bits_{t}({F} x) {{
  union {{ {F} number; {U} bits; }} both = {{.number = x}};
  return both.bits;
}})");
  table[spelt("make_{t}")] = spelt(R"({F} tn_make_{t}({U} x) {{
  union {{ {F} number; {U} bits; }} both = {{.bits = x}};
  return both.number;
}})");
  // Equal numbers differ at most in the sign of a zero.
  table[spelt("max_{t}")] = spelt(R"({F} tn_max_{t}({F} a, {F} b) {{
  return a == b ? tn_make_{t}(tn_bits_{t}(a) & tn_bits_{t}(b)) : a > b || a != a ? a : b;
}})");
  table[spelt("min_{t}")] = spelt(R"({F} tn_min_{t}({F} a, {F} b) {{
  return a == b ? tn_make_{t}(tn_bits_{t}(a) | tn_bits_{t}(b)) : a < b || a != a ? a : b;
}})");
}

void add_half_helpers(Table& table) {
  table["widen_f16"] = R"(float tn_widen_f16(uint32_t x) {
  const uint32_t sign = (x & 0x8000u) << 16, rest = (x & 0x7fffu) << 13;
  return tn_make_f32(sign | (rest >= 0x0f800000u ? rest | 0x7f800000u : tn_bits_f32(tn_make_f32(rest) * 0x1p112f)));
})";
  // Adding a half leaves a subnormal's rounded fraction in the low bits.
  table["round_f16"] = R"(uint16_t tn_round_f16(float x) {
  const uint32_t sign = tn_bits_f32(x) >> 16 & 0x8000u, rest = tn_bits_f32(x) & 0x7fffffffu;
  if (rest >= 0x47800000u) return (uint16_t)(rest > 0x7f800000u ? 0x7e00u : sign | 0x7c00u);
  if (rest < 0x38800000u) return (uint16_t)(sign | (tn_bits_f32(tn_make_f32(rest) + 0.5f) - 0x3f000000u));
  return (uint16_t)(sign | (rest - 0x38000000u + 0xfffu + (rest >> 13 & 1u)) >> 13);
})";
  table["widen_bf16"] = "float tn_widen_bf16(uint32_t x) { return tn_make_f32(x << 16); }";
  table["round_bf16"] = R"(uint16_t tn_round_bf16(float x) {
  return (uint16_t)(x != x ? 0x7fc0u : (tn_bits_f32(x) + 0x7fffu + (tn_bits_f32(x) >> 16 & 1u)) >> 16);
})";
  // The product of two halves is exact, and a two-sum gives the error of the addition. Rounding to odd then
  // leaves a float that rounds to a half as the exact result would.
  table["fma_to_odd"] = R"(float tn_fma_to_odd(double a, double b, double c) {
  const double product = a * b, sum = product + c, part = sum - product;
  const float nearest = (float)sum;
  const double error = (sum - nearest) + ((product - (sum - part)) + (c - part));
  const uint32_t bits = tn_bits_f32(nearest);
  return error < 0 || error > 0 ? tn_make_f32((bits - (uint32_t)((error < 0) != (bits >> 31 != 0))) | 1u) : nearest;
})";
}

Table all_helpers() {
  Table table;
  add_float_helpers(table, DType::F32);
  add_float_helpers(table, DType::F64);
  add_half_helpers(table);
  table["mulhi_u64"] = R"(uint64_t tn_mulhi_u64(uint64_t a, uint64_t b) {
  const uint64_t low = 0xffffffffu, middle = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (((a & low) * (b >> 32) + (middle & low)) >> 32);
})";
  table["mulhi_i64"] = R"(int64_t tn_mulhi_i64(int64_t a, int64_t b) {
  return (int64_t)(tn_mulhi_u64((uint64_t)a, (uint64_t)b) - (a < 0 ? (uint64_t)b : 0u) - (b < 0 ? (uint64_t)a : 0u));
})";
  return table;
}

}  // namespace

const Dialect& c_dialect() {
  static const Dialect kDialect{kPreamble, "static inline", all_helpers()};
  return kDialect;
}

std::string_view type_name(DType type) {
  constexpr std::array<std::string_view, 14> kNames = {
      "uint8_t",  "int8_t",   "int16_t",  "int32_t",  "int64_t", "uint8_t", "uint16_t",
      "uint32_t", "uint64_t", "uint16_t", "uint16_t", "float",   "double",  "int64_t"};
  return kNames.at(static_cast<size_t>(type));
}

std::string Helpers::call(const std::string& name, const std::string& arguments) {
  add(name);
  return fmt::format("tn_{}({})", name, arguments);
}

void Helpers::add(const std::string& name) {
  if (!names_.insert(name).second) return;
  const auto found = dialect_.helpers.find(name);
  if (found == dialect_.helpers.end()) fail<InternalError>("the C renderer has no helper `{}`", name);
  for (const auto& [callee, definition] : dialect_.helpers) {
    if (found->second.find("tn_" + callee + "(") != std::string::npos) add(callee);
  }
  text_ += fmt::format("#ifndef TN_HAS_{0}\n#define TN_HAS_{0}\n{1} {2}\n#endif\n", name, dialect_.qualifiers,
                       found->second);
}

std::string Helpers::definitions() const { return std::string(dialect_.preamble) + text_; }

}  // namespace tenet::c
