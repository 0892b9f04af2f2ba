// What the facts and the op table claim must hold of the values that `apply` gives.

#include "ir/analysis/facts.h"

#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "ir/eval/arithmetic.h"
#include "tests/ir/scalar_samples.h"
#include "tests/support/effort.h"
#include "tests/support/property.h"

namespace tenet {
namespace {

using testing::edge_values;
using testing::effort;
using testing::value_types;

/// Draws inside a RapidCheck property. Every choice shrinks toward the simplest.
uint64_t any_below(uint64_t limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<uint64_t>(0, limit));
}

/// Small numbers, a type's edges, and numbers of every size.
Scalar any_value(DType type) {
  const uint64_t kind = any_below(4);
  if (kind == 0 || type == DType::Bool) {
    const std::vector<Scalar> edges = edge_values(type);
    return edges[any_below(edges.size())];
  }
  if (kind < 3) return Scalar::from_int(type, static_cast<Wide>(any_below(17)) - 4);
  const uint64_t bits = any_below(UINT64_MAX) >> (is_float(type) ? 0 : any_below(64));
  return Scalar::from_bits(type, any_below(2) == 0 ? bits : -bits);
}

/// Facts that hold of `value`, from exact to empty, with bounds beyond 64 bits for `index`.
Facts any_facts_of(Scalar value) {
  const DType type = value.dtype();
  if (any_below(4) == 0) return Facts::of_value(value);
  if (is_float(type)) return Facts::of_type(type);
  const auto slack = [] { return any_below(3) != 0 ? Wide{any_below(6)} : Wide{1} << any_below(110); };
  const Wide below = slack();
  Facts facts = Facts::between(type, value.as_int() - below, value.as_int() + slack());
  facts.modulus = any_below(4) != 0 ? 1 + any_below(12) : int64_t{1} << any_below(63);
  facts.remainder = static_cast<int64_t>(floor_mod(value.as_int(), facts.modulus));
  return facts;
}

std::string describe(const Facts& x) {
  return fmt::format("[{}, {}] = {} mod {}, nan: {}", x.lo, x.hi, x.remainder, x.modulus, x.maybe_nan);
}

void check(const std::string& claim, int cases, const std::function<void()>& property) {
  SCOPED_TRACE(claim);
  testing::expect_property(cases, property, std::hash<std::string>()(claim));
}

/// Nothing where an `index` leaves 64 bits.
std::optional<Scalar> try_apply(Op op, DType result, const std::vector<Scalar>& operands) {
  try {
    return apply(op, result, operands);
  } catch (const IndexOverflow&) {
    return std::nullopt;
  }
}

void check_transfer(Op op, const std::vector<DType>& types, DType result) {
  const bool rich = is_integer(types.back()) && op != Op::Cast && op != Op::Bitcast;
  check(fmt::format("{}({}) -> {}", op, fmt::join(types, ", "), result), effort(1, 30) * (rich ? 120 : 15),
        [&] {
          std::vector<Scalar> values;
          std::vector<Facts> facts;
          for (const DType type : types) {
            values.push_back(any_value(type));
            facts.push_back(any_facts_of(values.back()));
            RC_LOG(fmt::format("{} in {}", values.back(), describe(facts.back())));
          }
          const Facts inferred = transfer(op, result, facts);
          RC_LOG("inferred " + describe(inferred));
          RC_ASSERT(inferred.dtype == result);
          const std::optional<Scalar> value = try_apply(op, result, values);
          if (value) RC_ASSERT(inferred.contains(*value));
        });
}

void for_each_typed_op(const std::function<void(Op, DType)>& visit) {
  for (const OpInfo& row : op_table()) {
    for (const DType type : value_types()) {
      if (accepts(row.op, type)) visit(row.op, type);
    }
  }
}

DType result_of(Op op, DType type) { return has_flag(op, Comparison) ? DType::Bool : type; }

TEST(Facts, TransferContainsTheValue) {
  for_each_typed_op([](Op op, DType type) {
    std::vector<DType> types(info(op).arity, type);
    if (op == Op::Where) types[0] = DType::Bool;
    if (op != Op::Cast && op != Op::Bitcast) return check_transfer(op, types, result_of(op, type));
    for (const DType target : value_types()) {
      const bool valid = op == Op::Cast ? !is_float(type) || target != DType::Index
                                        : accepts(op, target) && bit_width(target) == bit_width(type);
      if (valid) check_transfer(op, types, target);
    }
  });
}

TEST(Facts, JoinContainsBothValues) {
  for (const DType type : value_types()) {
    check(fmt::format("join at {}", type), effort(200, 10'000), [&] {
      const std::array values{any_value(type), any_value(type)};
      const std::array facts{any_facts_of(values[0]), any_facts_of(values[1])};
      const Facts both =
          transfer(Op::Where, facts[0].dtype, std::array{Facts::of_type(DType::Bool), facts[0], facts[1]});
      RC_ASSERT(both.contains(values[0]) && both.contains(values[1]));
    });
  }
}

// Facts that said nothing would pass the properties above.
TEST(Facts, AreAsSharpAsIndexingNeeds) {
  using enum Op;
  const auto of = [](Op op, const Facts& a, Wide b) {
    return transfer(op, result_of(op, a.dtype), std::array{a, Facts::between(a.dtype, b, b)});
  };
  const Facts offset = of(Add, of(Mul, Facts::between(DType::Index, 0, 9), 8), 3);
  EXPECT_EQ(describe(offset), "[3, 75] = 3 mod 8, nan: false");
  EXPECT_EQ(describe(of(FloorDiv, offset, 4)), "[0, 18] = 0 mod 2, nan: false");
  EXPECT_EQ(describe(of(FloorMod, offset, 4)), "[3, 3] = 3 mod 4, nan: false");
  EXPECT_TRUE(of(Lt, offset, 76).is_true());
  EXPECT_TRUE(of(Eq, offset, 12).is_false());
  EXPECT_FALSE(offset.contains(Scalar::from_int(DType::Index, 12)));
  EXPECT_FALSE(offset.contains(Scalar::from_int(DType::Index, 83)));
  EXPECT_EQ(describe(of(FloorMod, Facts::of_type(DType::Index), 5)), "[0, 4] = 0 mod 1, nan: false");
  EXPECT_EQ(describe(of(Mul, Facts::of_type(DType::U8), 12)), "[0, 252] = 0 mod 4, nan: false");
  EXPECT_FALSE(transfer(Cast, DType::F32, std::array{offset}).contains(*Scalar::parse(DType::F32, "nan")));
}

TEST(OpTable, FlagsHold) {
  for_each_typed_op([](Op op, DType type) {
    if (!has_flag(op, Commutative) && !has_flag(op, Associative)) return;
    const auto combine = [&](std::optional<Scalar> a, std::optional<Scalar> b) {
      return a && b ? try_apply(op, result_of(op, type), {*a, *b}) : std::nullopt;
    };
    check(fmt::format("{} at {}", op, type), effort(100, 2000), [&] {
      const auto [a, b, c] = std::array{any_value(type), any_value(type), any_value(type)};
      RC_LOG(fmt::format("{}, {}, {}", a, b, c));
      if (has_flag(op, Commutative)) RC_ASSERT(combine(a, b) == combine(b, a));
      if (!is_associative(op, type)) return;
      const std::optional<Scalar> left = combine(combine(a, b), c);
      const std::optional<Scalar> right = combine(a, combine(b, c));
      RC_ASSERT(!left || !right || left == right);
    });
  });
}

TEST(OpTable, NeutralElementsChangeNothing) {
  for_each_typed_op([](Op op, DType type) {
    if (!has_flag(op, Associative)) return;
    const std::optional<Scalar> neutral = neutral_element(op, type);
    ASSERT_EQ(!neutral, type == DType::Index && (op == Op::Max || op == Op::Min));
    if (!neutral) return;
    for (const Scalar& x : edge_values(type))
      EXPECT_EQ(try_apply(op, type, {x, *neutral}), x) << info(op).name;
  });
}

}  // namespace
}  // namespace tenet
