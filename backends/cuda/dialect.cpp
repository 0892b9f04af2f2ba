#include "backends/cuda/dialect.h"

#include <fmt/format.h>

namespace tenet::cuda {
namespace {

constexpr std::string_view kPreamble = R"(#ifndef TN_PREAMBLE
#define TN_PREAMBLE
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
#define INT64_MIN (-9223372036854775807ll - 1)
template <class T, int N> struct alignas(sizeof(T) * N) tn_pack { T at[N]; };
extern __shared__ __align__(16) unsigned char tn_shared[];
#endif
)";

c::Dialect make_dialect() {
  c::Dialect dialect{kPreamble, "static __device__ __forceinline__", c::c_dialect().helpers};
  std::map<std::string, std::string>& table = dialect.helpers;
  table["bits_f32"] = "uint32_t tn_bits_f32(float x) { return __float_as_uint(x); }";
  table["make_f32"] = "float tn_make_f32(uint32_t x) { return __uint_as_float(x); }";
  table["bits_f64"] = "uint64_t tn_bits_f64(double x) { return (uint64_t)__double_as_longlong(x); }";
  table["make_f64"] = "double tn_make_f64(uint64_t x) { return __longlong_as_double((int64_t)x); }";
  table["mulhi_u64"] = "uint64_t tn_mulhi_u64(uint64_t a, uint64_t b) { return __umul64hi(a, b); }";
  table["mulhi_i64"] = "int64_t tn_mulhi_i64(int64_t a, int64_t b) { return __mul64hi(a, b); }";
  // NVRTC turns `x < 0 ? x : 0` into `min`, which keeps a negative zero, unless an operand is hidden.
  for (const auto& [type, constraint] : {std::pair{DType::F32, 'f'}, {DType::F64, 'd'}}) {
    table[fmt::format("where_{}", type)] = fmt::format(R"({0} tn_where_{1}(bool c, {0} a, {0} b) {{
  asm("" : "+{2}"(b));
  return c ? a : b;
}})",
                                                       c::type_name(type), type, constraint);
  }
  table["widen_f16"] = R"(float tn_widen_f16(uint16_t x) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x));
  return wide;
})";
  for (const std::string_view op : {"max", "min"}) {
    table[fmt::format("{}_f32", op)] = fmt::format(R"(float tn_{0}_f32(float a, float b) {{
  float result;
  asm("{0}.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}})",
                                                   op);
  }
  for (const std::string_view half : {"f16", "bf16"}) {
    table[fmt::format("round_{}", half)] = fmt::format(R"(uint16_t tn_round_{0}(float x) {{
  uint16_t half;
  asm("cvt.rn.{0}.f32 %0, %1;" : "=h"(half) : "f"(x));
  return half;
}})",
                                                       half);
    table[fmt::format("mma_{}", half)] =
        fmt::format(R"(tn_pack<float, 4> tn_mma_{0}(tn_pack<uint16_t, 4> upper, tn_pack<uint16_t, 4> lower,
    tn_pack<uint16_t, 4> column, tn_pack<float, 4> sums) {{
  const auto pair = [](tn_pack<uint16_t, 4> x, int i) {{ return x.at[i] | (uint32_t)x.at[i + 1] << 16; }};
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.{0}.{0}.f32 {{%0, %1, %2, %3}}, {{%4, %5, %6, %7}}, {{%8, %9}}, {{%0, %1, %2, %3}};"
      : "+f"(sums.at[0]), "+f"(sums.at[1]), "+f"(sums.at[2]), "+f"(sums.at[3])
      : "r"(pair(upper, 0)), "r"(pair(lower, 0)), "r"(pair(upper, 2)), "r"(pair(lower, 2)), "r"(pair(column, 0)), "r"(pair(column, 2)));
  return sums;
}})",
                    half);
  }
  return dialect;
}

}  // namespace

const c::Dialect& cuda_dialect() {
  static const c::Dialect kDialect = make_dialect();
  return kDialect;
}

}  // namespace tenet::cuda
