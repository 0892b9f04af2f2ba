// Sizes with quotients, remainders, minima and maxima, against plain arithmetic at every value.

#include <gmock/gmock.h>

#include <random>

#include "ir/core/symbolic.h"
#include "ir/eval/arithmetic.h"
#include "ir/text/text.h"
#include "tests/ir/samples.h"

namespace tenet {
namespace {

Size size_n() { return Size(SizeVar{"n", 0, 19}); }
Size size_m() { return Size(SizeVar{"m", 1, 5}); }
constexpr int64_t kPoints = 100;
SizeValues point_at(int64_t point) { return {{"n", point % 20}, {"m", 1 + point / 20}}; }

/// A size, and its value at each point, which is worked out without it.
struct Tabled {
  Size size;
  std::vector<Scalar> values;
};

Tabled random_size(std::mt19937& random, int depth) {
  if (depth == 0 || random() % 5 == 0) {
    Tabled leaf{std::array{size_n(), size_n(), size_m(), Size(1 + random() % 9)}[random() % 4]};
    for (int64_t point = 0; point < kPoints; ++point)
      leaf.values.push_back(Scalar::from_int(DType::Index, leaf.size.at(point_at(point))));
    return leaf;
  }
  using enum Op;
  const Op op = std::array{Add, Sub, Sub, Mul, FloorDiv, FloorDiv, FloorMod, Min, Max}[random() % 9];
  const Tabled left = random_size(random, depth - 1);
  const Tabled right = random_size(random, op == FloorDiv || op == FloorMod ? 0 : depth - 1);
  Tabled made{size_operation(op, left.size, right.size)};
  for (int64_t point = 0; point < kPoints; ++point)
    made.values.push_back(apply(op, DType::Index, std::array{left.values[point], right.values[point]}));
  return made;
}

TEST(SizeOperations, KeepTheirValuesStayInBoundsAndPrintAsThemselves) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int with_operations = 0;
  for (int trial = 0; trial < 6000; ++trial) {
    Tabled made;
    try {
      made = random_size(random, 4);
    } catch (const InputError&) {
      continue;  // a divisor may be 0
    }
    const Size& size = made.size;
    SCOPED_TRACE(format_as(size));
    with_operations += size.is_polynomial() ? 0 : 1;
    const int64_t least = size.least();
    const int64_t greatest = size.greatest();
    for (int64_t point = 0; point < kPoints; ++point) {
      const auto value = static_cast<int64_t>(made.values[point].as_int());
      ASSERT_EQ(size.at(point_at(point)), value) << point;
      ASSERT_TRUE(least <= value && value <= greatest) << point;
    }
    if (least < 0 || greatest > 1000) continue;
    Graph graph;
    const UOp sink =
        testing::parsed(graph, fmt::format("dim n: 0..19\ndim m: 1..5\noutput y = iota(i64, {})", size));
    ASSERT_EQ(format_as(sink[0].sizes()[0]), format_as(size));
  }
  EXPECT_GT(with_operations, 700);
}

TEST(SizeOperations, WhatModelsComputeInTwoWaysIsOneSize) {
  const Size n = size_n();
  EXPECT_EQ(floor_quotient(floor_quotient(n, 2), 4), floor_quotient(n, 8));
  EXPECT_EQ(floor_quotient(n + 2 - 3, 2) + 1, ceil_quotient(n, 2));
  EXPECT_EQ(ceil_quotient(ceil_quotient(n, 2), 2), ceil_quotient(n, 4));
  EXPECT_EQ(floor_quotient(n * 6 + 2, 3), n * 2);
  EXPECT_EQ(smaller(n, 7), smaller(7, n));
  EXPECT_EQ(smaller(n, size_m()) + larger(size_m(), n), n + size_m());
  EXPECT_EQ(floor_remainder(n * size_m(), size_m()), 0);
}

TEST(SizeOperations, TheirBoundsShowThatWindowsAndSlicesFit) {
  const Size n = size_n();
  EXPECT_TRUE(never_exceeds(floor_quotient(n, 8) * 2, floor_quotient(n, 4)));
  EXPECT_TRUE(never_exceeds(smaller(n, 5), smaller(n, 9)));
  EXPECT_FALSE(never_exceeds(ceil_quotient(n, 2) * 2, n));
  EXPECT_EQ(smaller(n, 7).greatest(), 7);
  EXPECT_EQ(floor_remainder(n, 4).least(), 0);
  EXPECT_EQ(floor_remainder(n, 4).greatest(), 3);
  EXPECT_THROW(floor_quotient(5, n), InputError);
}

}  // namespace
}  // namespace tenet
