#include "ir/eval/arithmetic.h"

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "ir/text/elaborate.h"
#include "tests/ir/real.h"
#include "tests/ir/scalar_samples.h"
#include "tests/support/effort.h"

namespace tenet {
namespace {

using testing::edge_values;
using testing::effort;
using testing::kFloatTypes;
using testing::Real;
using testing::Sampler;

Scalar value_of(UOp node) {
  if (node.is_const()) return node.value();
  std::vector<Scalar> operands;
  for (const UOp source : node.sources()) operands.push_back(value_of(source));
  return apply(node.op(), node.dtype(), operands);
}

Scalar value_of(const std::string& text) {
  Graph graph;
  const auto knows_nothing = [](const Expr&, std::optional<DType>) { return UOp(); };
  return value_of(elaborate(graph, parse_expression(split_statements({"case", text})[0]), knows_nothing));
}

/// Each expression must have the value of the literal beside it.
void expect_values(std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [expression, literal] : cases) {
    const Scalar value = value_of(expression);
    EXPECT_EQ(value, Scalar::parse(value.dtype(), literal)) << expression;
  }
}

TEST(Meaning, MachineIntegersWrap) {
  expect_values({
      {"i8(127 + 1)", "-128"},
      {"u8(0 - 1)", "255"},
      {"i16(300 * 300)", "24464"},
      {"-i8(-128)", "-128"},
      {"-u32(1)", "4294967295"},
      {"i32(abs(-2147483648))", "-2147483648"},
      {"u8(abs(200))", "200"},
      {"u64(0xffffffffffffffff * 0xffffffffffffffff)", "1"},
      {"u64(mulhi(0xffffffffffffffff, 0xffffffffffffffff))", "18446744073709551614"},
      {"i64(mulhi(-1, 1))", "-1"},
      {"i8(mulhi(-128, -128))", "64"},
      {"u8(mulhi(200, 200))", "156"},
      {"i32(dot2(0x0003fffe, 0x00050007))", "1"},
      {"i32(dot2(-0x7fff8000, -0x7fff8000))", "-2147483648"},
      {"u64(0x8000000000000000) > 1", "true"},
      {"i8(min(-1, 1))", "-1"},
      {"u8(max(255, 1))", "255"},
  });
}

TEST(Meaning, IndexNeverWraps) {
  expect_values({{"index(4294967296 * 1024)", "4398046511104"},
                 {"i8(index(-129))", "127"},
                 {"index(u32(4294967295))", "4294967295"}});
  for (const char* text : {"index(0x7fffffffffffffff + 1)", "index(4294967296 * 4294967296)",
                           "index(-0x8000000000000000 // -1)", "index(u64(0x8000000000000000))"}) {
    EXPECT_THROW(value_of(text), IndexOverflow) << text;
  }
}

TEST(Meaning, DivisionIsTotal) {
  expect_values({
      {"i32(-7 // 2)", "-4"},
      {"i32(-7 % 2)", "1"},
      {"i32(7 // -2)", "-4"},
      {"i32(7 % -2)", "-1"},
      {"index(-7 // -2)", "3"},
      {"index(-7 % -2)", "-1"},
      {"index(-6 // 2)", "-3"},
      {"i32(truncdiv(-7, 2))", "-3"},
      {"i32(truncmod(-7, 2))", "-1"},
      {"i32(truncmod(7, -2))", "1"},
      {"i32(-7 // 0)", "0"},
      {"i32(-7 % 0)", "-7"},
      {"u8(truncdiv(7, 0))", "0"},
      {"u8(truncmod(7, 0))", "7"},
      {"i8(-128 // -1)", "-128"},
      {"i8(-128 % -1)", "0"},
      {"i64(truncdiv(-0x8000000000000000, -1))", "-9223372036854775808"},
      {"i64(truncmod(-0x8000000000000000, -1))", "0"},
      {"u64(0xffffffffffffffff // 2)", "9223372036854775807"},
  });
}

TEST(Meaning, ShiftCountsAreUnsigned) {
  expect_values({
      {"i8(1 << 7)", "-128"},
      {"i8(1 << 8)", "0"},
      {"i8(1 << -1)", "0"},
      {"u64(3 << 63)", "9223372036854775808"},
      {"u64(1 << 64)", "0"},
      {"i8(-128 >> 6)", "-2"},
      {"i8(-128 >> 8)", "-1"},
      {"i8(-128 >> -1)", "-1"},
      {"i8(127 >> -1)", "0"},
      {"u8(128 >> 7)", "1"},
      {"u8(255 >> 8)", "0"},
      {"u64(0xffffffffffffffff >> 64)", "0"},
  });
}

TEST(Meaning, BitsAndBools) {
  expect_values({
      {"i8(~0)", "-1"},
      {"u8(~1)", "254"},
      {"i8(-4 & 7)", "4"},
      {"i8(-4 | 1)", "-3"},
      {"u8(12 ^ 10)", "6"},
      {"not true", "false"},
      {"~false", "true"},
      {"true and false", "false"},
      {"true or false", "true"},
      {"true ^ true", "false"},
      {"false < true", "true"},
      {"max(false, true)", "true"},
      {"i8(where(true, 1, 2))", "1"},
      {"f32(where(false, nan, -0.0))", "-0.0"},
  });
}

TEST(Meaning, FloatsAreIeee) {
  expect_values({
      {"f32(16777216 + 1)", "16777216.0"},
      {"f32(16777216 + 3)", "16777220.0"},
      {"f16(2048 + 1)", "2048.0"},
      {"bf16(256 + 3)", "260.0"},
      {"f16(65504 + 16)", "inf"},
      {"f16(65504 + 15)", "65504.0"},
      {"f32(0x1p-126 / 0x1p23)", "1e-45"},
      {"f32(-0x1p-149 / 2)", "-0.0"},
      {"f32(-0.0 + 0.0)", "0.0"},
      {"f32(-0.0 - 0.0)", "-0.0"},
      {"-f32(0)", "-0.0"},
      {"f32(abs(-0.0))", "0.0"},
      {"f64(1 / -0.0)", "-inf"},
      {"f64(0 / 0)", "nan"},
      {"f16(inf - inf)", "nan"},
      {"f32(sqrt(-0.0))", "-0.0"},
      {"f32(sqrt(-1))", "nan"},
      {"f32(fma(4097, 4097, -16785408))", "1.0"},
      {"f32(4097 * 4097 - 16785408)", "0.0"},
      {"f32(round(2.5))", "2.0"},
      {"f32(round(3.5))", "4.0"},
      {"f32(round(-0.5))", "-0.0"},
      {"f32(floor(-0.5))", "-1.0"},
      {"f32(ceil(-0.5))", "-0.0"},
      {"f32(trunc(-1.5))", "-1.0"},
      {"f32(nan) == nan", "false"},
      {"f32(nan) != nan", "true"},
      {"f32(nan) <= inf", "false"},
      {"f32(-0.0) == 0.0", "true"},
      {"f32(-0.0) < 0.0", "false"},
  });
}

TEST(Meaning, MaxAndMinKeepNanAndOrderZeros) {
  expect_values({
      {"f32(max(nan, inf))", "nan"},
      {"f32(max(inf, nan))", "nan"},
      {"f16(min(nan, 1))", "nan"},
      {"f16(min(1, nan))", "nan"},
      {"f64(max(-0.0, 0.0))", "0.0"},
      {"f64(max(0.0, -0.0))", "0.0"},
      {"bf16(min(-0.0, 0.0))", "-0.0"},
      {"bf16(min(0.0, -0.0))", "-0.0"},
      {"f32(min(-2, 1))", "-2.0"},
  });
}

TEST(Meaning, Casts) {
  expect_values({
      {"i8(f32(-1.9))", "-1"},
      {"i8(f32(300))", "127"},
      {"i8(f32(-inf))", "-128"},
      {"u8(f32(-1))", "0"},
      {"i32(f32(nan))", "0"},
      {"i32(f32(0x1p31))", "2147483647"},
      {"i64(f64(0x1p63))", "9223372036854775807"},
      {"u64(f64(1e300))", "18446744073709551615"},
      {"u64(f64(0x1p63))", "9223372036854775808"},
      {"bool(f32(nan))", "true"},
      {"bool(f32(-0.0))", "false"},
      {"bool(f16(0.25))", "true"},
      {"bool(i32(256))", "true"},
      {"f32(true)", "1.0"},
      {"i8(true)", "1"},
      {"u8(i32(-1))", "255"},
      {"u64(i8(-1))", "18446744073709551615"},
      {"i8(u8(200))", "-56"},
      {"f16(i32(70000))", "inf"},
      {"f16(f64(0x1.0020000001p0))", "1.0009766"},
      {"f16(f32(f64(0x1.0020000001p0)))", "1.0"},
  });
}

TEST(Meaning, BitcastsSeeOneNan) {
  expect_values({
      {"bitcast(u32, f32(-0.0))", "2147483648"},
      {"bitcast(i8, u8(255))", "-1"},
      {"bitcast(u32, bitcast(f32, u32(0xffc00001))) == 0x7fc00000", "true"},
      {"bitcast(u64, -f64(nan)) == 0x7ff8000000000000", "true"},
      {"bitcast(u16, f16(nan)) == 0x7e00", "true"},
      {"bitcast(u16, bf16(nan)) == 0x7fc0", "true"},
      {"bitcast(f16, u16(0x7bff))", "65504.0"},
      {"bitcast(f16, u16(1)) == 0x1p-24", "true"},
      {"bitcast(f16, u16(0xc500))", "-5.0"},
      {"bitcast(bf16, u16(0xc0a0))", "-5.0"},
      {"bitcast(bf16, f16(1))", "0.0078125"},
  });
}

TEST(Meaning, ReductionsStartFromTheirIdentity) {
  EXPECT_EQ(identity(ReduceKind::Sum, DType::F32), value_of("f32(0.0)"));
  EXPECT_EQ(identity(ReduceKind::Product, DType::U8), value_of("u8(1)"));
  EXPECT_EQ(identity(ReduceKind::Maximum, DType::F16), value_of("f16(-inf)"));
  EXPECT_EQ(identity(ReduceKind::Minimum, DType::I8), value_of("i8(127)"));
  EXPECT_EQ(identity(ReduceKind::Minimum, DType::Bool), value_of("true"));
  EXPECT_THROW(identity(ReduceKind::Maximum, DType::Index), InputError);
}

/// Enough for any product and sum of doubles to be exact.
constexpr mpfr_prec_t kExact = 4400;

Scalar correctly_rounded(Op op, std::span<const Scalar> operands) {
  Real a(operands[0].as_double());
  Real b(operands[1 % operands.size()].as_double());
  Real c(operands.back().as_double());
  Real exact(0, op == Op::Div || op == Op::Sqrt ? 256 : kExact);
  switch (op) {
    case Op::Add: mpfr_add(exact.get(), a.get(), b.get(), MPFR_RNDN); break;
    case Op::Sub: mpfr_sub(exact.get(), a.get(), b.get(), MPFR_RNDN); break;
    case Op::Mul: mpfr_mul(exact.get(), a.get(), b.get(), MPFR_RNDN); break;
    case Op::Div: mpfr_div(exact.get(), a.get(), b.get(), MPFR_RNDN); break;
    case Op::Sqrt: mpfr_sqrt(exact.get(), a.get(), MPFR_RNDN); break;
    default: mpfr_fma(exact.get(), a.get(), b.get(), c.get(), MPFR_RNDN);
  }
  return exact.rounded(operands[0].dtype());
}

TEST(Rounding, EachOpRoundsOnce) {
  Sampler random;
  for (const DType type : kFloatTypes) {
    const std::vector<Scalar> edges = edge_values(type);
    // Short fractions make products that tie, which a tiny addend must then break.
    const auto pick = [&] {
      const uint64_t kind = random.bits() % 3;
      if (kind == 0) return edges[random.bits() % edges.size()];
      if (kind == 1) return random.any(type);
      return Scalar::from_int(type, random.bits() >> (62 - fraction_bits(type) / 2));
    };
    for (const Op op : {Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Sqrt, Op::Fma}) {
      for (int i = 0; i < effort(4000, 400'000); ++i) {
        const std::array all{pick(), pick(), pick()};
        const auto operands = std::span(all).first(info(op).arity);
        ASSERT_EQ(apply(op, type, operands), correctly_rounded(op, operands))
            << fmt::format("{}({})", op, fmt::join(operands, ", "));
      }
    }
  }
}

TEST(Rounding, HalvesRoundToNearestEven) {
  for (const DType type : {DType::F16, DType::BF16}) {
    const uint64_t infinity = Scalar::from_double(type, HUGE_VAL).bits();
    for (uint64_t bits = 0; bits < infinity; ++bits) {
      const auto number = [&](uint64_t pattern) { return Scalar::from_bits(type, pattern).as_double(); };
      const double x = number(bits);
      const double tie = x + (bits + 1 < infinity ? number(bits + 1) - x : x - number(bits - 1)) / 2;
      ASSERT_EQ(Scalar::from_double(type, x).bits(), bits);
      ASSERT_EQ(Scalar::from_double(type, std::nextafter(tie, 0)).bits(), bits);
      ASSERT_EQ(Scalar::from_double(type, -tie).bits(), 0x8000 + bits + bits % 2);
      ASSERT_EQ(Scalar::from_double(type, std::nextafter(tie, HUGE_VAL)).bits(), bits + 1);
      ASSERT_EQ(Real(tie).rounded(type).bits(), bits + bits % 2);
    }
  }
}

TEST(Rounding, IntegersRoundOnceToFloats) {
  for (const DType type : kFloatTypes) {
    for (int top = fraction_bits(type) + 1; top < 64; ++top) {
      const Wide half_ulp = Wide{1} << (top - fraction_bits(type) - 1);
      for (const Wide offset : {half_ulp - 1, half_ulp, half_ulp + 1, 3 * half_ulp - 1, 3 * half_ulp}) {
        for (const Wide value : {(Wide{1} << top) + offset, -(Wide{1} << top) - offset}) {
          Real exact;
          mpfr_set_str(exact.get(), fmt::format("{}", value).c_str(), 10, MPFR_RNDN);
          ASSERT_EQ(Scalar::from_int(type, value), exact.rounded(type)) << fmt::format("{}", value);
        }
      }
    }
  }
}

TEST(ScalarText, ReadsBackWhatItPrints) {
  Sampler random;
  for (const DType type : testing::value_types()) {
    std::vector<Scalar> values = edge_values(type);
    for (int i = 0; i < effort(2000, 1 << 16); ++i) {
      values.push_back(is_half(type) ? Scalar::from_bits(type, i * 40503U) : random.any(type));
    }
    for (const Scalar& value : values) ASSERT_EQ(Scalar::parse(type, value.to_string()), value);
  }
}

TEST(ScalarText, LiteralsRoundOnce) {
  expect_values({
      {"f32(16777217)", "16777216.0"},
      {"f32(16777217.000000000000000000001)", "16777218.0"},
      {"f32(16777218.999999999999999999999)", "16777218.0"},
      {"f16(2049.00000000000000000001)", "2050.0"},
      {"f16(65519.99999999999999999)", "65504.0"},
      {"f16(65520)", "inf"},
      {"f32(1e999)", "inf"},
      {"f32(-1e-999)", "-0.0"},
      {"f64(0.1)", "0.1"},
      {"f64(.5e1)", "5.0"},
      {"f32(0x10)", "16.0"},
  });
}

TEST(ScalarText, RefusesWhatIsNoValueOfTheType) {
  using enum DType;
  const std::vector<std::pair<DType, std::string_view>> cases = {
      {I8, "128"},
      {I8, "-129"},
      {U8, "-1"},
      {U64, "18446744073709551616"},
      {Index, "9223372036854775808"},
      {I32, "1.0"},
      {I32, "1e3"},
      {I32, "inf"},
      {I32, "0x"},
      {I32, ""},
      {I32, "--1"},
      {I32, "true"},
      {Bool, "1"},
      {F32, ""},
      {F32, "-"},
      {F32, "."},
      {F32, "1e"},
      {F32, "0x"},
      {F32, "1.5f"},
      {F32, " 1"},
      {F32, "+1"},
      {F32, "infinity"},
      {F64, "1,5"},
  };
  for (const auto& [type, text] : cases) EXPECT_EQ(Scalar::parse(type, text), std::nullopt) << text;
}

TEST(Arithmetic, AColumnGetsWhatEachOfItsElementsWould) {
  for (const OpInfo& row : op_table()) {
    for (const DType type : kMachineTypes) {
      if (!has_flag(row.op, Elementwise) || row.op == Op::Where || !accepts(row.op, type)) continue;
      const std::vector<Scalar> edges = edge_values(type);
      const int64_t count = std::ssize(edges) * std::ssize(edges);
      std::vector<Array> operands;
      for (int k = 0; k < row.arity; ++k) {
        Array& operand = operands.emplace_back(type, Shape{count});
        for (int64_t i = 0; i < count; ++i)
          operand.set(i, edges[(k == 0 ? i : i / std::ssize(edges) + (k - 1) * i) % edges.size()]);
      }
      std::vector<const Array*> columns;
      std::ranges::transform(operands, std::back_inserter(columns),
                             [](const Array& operand) { return &operand; });
      for (const DType target : kMachineTypes) {
        const bool converts =
            row.op == Op::Cast || (row.op == Op::Bitcast && bit_width(target) == bit_width(type));
        if (!converts && (target != type || row.op == Op::Bitcast)) continue;
        Array result(has_flag(row.op, Comparison) ? DType::Bool : target, {count});
        apply_each(row.op, columns, result, count);
        for (int64_t i = 0; i < count; ++i) {
          std::vector<Scalar> values;
          std::ranges::transform(operands, std::back_inserter(values),
                                 [&](const Array& operand) { return operand.at(i); });
          ASSERT_EQ(result.at(i), apply(row.op, result.dtype(), values)) << row.name << " at " << i;
        }
      }
    }
  }
}

}  // namespace
}  // namespace tenet
