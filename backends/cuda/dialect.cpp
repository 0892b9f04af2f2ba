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

/// One definition of a helper, which has the portable one's body on an older GPU.
std::string since_sm_80(std::string_view native, std::string_view portable) {
  const auto body = [](std::string_view text) {
    return text.substr(text.find('\n') + 1, text.rfind('\n') - text.find('\n'));
  };
  return fmt::format("{}\n#if __CUDA_ARCH__ >= 800\n{}#else\n{}#endif\n}}",
                     native.substr(0, native.find('\n')), body(native), body(portable));
}

/// It reads `size` bytes, and stores zeros for the rest. Only the widest copy can bypass the L1 cache.
std::string copy_helper(int bytes) {
  return fmt::format(R"(void tn_copy_{0}(void* to, const void* from, int size) {{
  asm volatile("cp.async.{1}.shared.global [%0], [%1], {0}, %2;"
      :: "r"((uint32_t)__cvta_generic_to_shared(to)), "l"(__cvta_generic_to_global(from)), "r"(size) : "memory");
}})",
                     bytes, bytes == 16 ? "cg" : "ca");
}

std::string fragment_helper(int matrices, bool transposes) {
  return fmt::format(R"(tn_pack<uint16_t, {1}> tn_fragment_{0}{2}(const void* row) {{
  uint32_t words[4];
  asm volatile("ldmatrix.sync.aligned.m8n8.x{0}{3}.shared.b16 {{%0, %1{4}}}, [%{0}];"
      : "=r"(words[0]), "=r"(words[1]){5} : "r"((uint32_t)__cvta_generic_to_shared(row)) : "memory");
  tn_pack<uint16_t, {1}> halves;
  #pragma unroll
  for (int i = 0; i != {1}; ++i) halves.at[i] = words[i / 2] >> i % 2 * 16;
  return halves;
}})",
                     matrices, 2 * matrices, transposes ? "_trans" : "", transposes ? ".trans" : "",
                     matrices == 4 ? ", %2, %3" : "",
                     matrices == 4 ? R"(, "=r"(words[2]), "=r"(words[3]))" : "");
}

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
        fmt::format(R"(tn_pack<float, 4> tn_mma_{0}(tn_pack<uint16_t, 8> rows, tn_pack<uint16_t, 4> columns,
    tn_pack<float, 4> sums) {{
  const auto pair = [](const uint16_t* x) {{ return x[0] | (uint32_t)x[1] << 16; }};
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.{0}.{0}.f32 {{%0, %1, %2, %3}}, {{%4, %5, %6, %7}}, {{%8, %9}}, {{%0, %1, %2, %3}};"
      : "+f"(sums.at[0]), "+f"(sums.at[1]), "+f"(sums.at[2]), "+f"(sums.at[3])
      : "r"(pair(rows.at + 0)), "r"(pair(rows.at + 2)), "r"(pair(rows.at + 4)), "r"(pair(rows.at + 6)), "r"(pair(columns.at + 0)), "r"(pair(columns.at + 2)));
  return sums;
}})",
                    half);
  }
  for (const std::string name : {"max_f32", "min_f32", "round_bf16"})
    table[name] = since_sm_80(table[name], c::c_dialect().helpers.at(name));
  for (const int bytes : {4, 8, 16}) table[fmt::format("copy_{}", bytes)] = copy_helper(bytes);
  for (const int matrices : {2, 4}) {
    table[fmt::format("fragment_{}", matrices)] = fragment_helper(matrices, false);
    table[fmt::format("fragment_{}_trans", matrices)] = fragment_helper(matrices, true);
  }
  return dialect;
}

}  // namespace

const c::Dialect& cuda_dialect() {
  static const c::Dialect kDialect = make_dialect();
  return kDialect;
}

}  // namespace tenet::cuda
