// The shipped rules, through the real matcher.

#include <gmock/gmock.h>

#include <set>

#include "ir/build.h"
#include "tests/rules/sandbox.h"

namespace tenet {
namespace {

struct Case {
  std::string rule;
  std::string before;
  std::string after;  ///< once all rules have come to rest
};

const std::vector<Case> kCases = {
    {"movement.same_reshape", "reshape(t, [2, 3])", "t"},
    {"movement.same_permute", "permute(t, [0, 1])", "t"},
    {"movement.same_expand", "expand(t, [2, 3])", "t"},
    {"movement.same_pad", "pad(t, [0, 0], [0, 0])", "t"},
    {"movement.same_shrink", "shrink(t, [0, 0], [2, 3])", "t"},
    {"movement.same_flip", "flip(reshape(t, [1, 6]), [true, false])", "reshape(t, [1, 6])"},
    {"movement.reshape_twice", "reshape(reshape(t, [6]), [3, 2, 1])", "reshape(t, [3, 2, 1])"},
    {"movement.permute_twice", "permute(permute(reshape(t, [1, 2, 3]), [1, 2, 0]), [0, 2, 1])",
     "permute(reshape(t, [1, 2, 3]), [1, 0, 2])"},
    {"movement.expand_twice", "expand(expand(reshape(a, [1, 1]), [1, 3]), [2, 3])",
     "expand(reshape(a, [1, 1]), [2, 3])"},
    {"movement.pad_twice", "pad(pad(t, [1, 0], [0, 2]), [1, 3], [4, 1])", "pad(t, [2, 3], [4, 3])"},
    {"movement.shrink_twice", "shrink(shrink(t, [1, 1], [1, 2]), [0, 1], [1, 1])",
     "shrink(t, [1, 2], [1, 1])"},
    {"movement.flip_twice", "flip(flip(t, [true, true]), [true, false])", "flip(t, [false, true])"},

    {"algebra.add_zero", "0 + n", "n"},
    {"algebra.sub_zero", "u - 0", "u"},
    {"algebra.sub_self", "n - n", "0"},
    {"algebra.mul_zero", "v * 0", "expand(reshape(i32(0), [1]), [4])"},
    {"algebra.div_one", "n // 1", "n"},
    {"algebra.max_known", "max(x, x + 1)", "x + 1"},
    {"algebra.min_known", "min(i32(u), 255)", "i32(u)"},
    {"algebra.mul_one", "1.0 * t", "t"},
    {"algebra.neg_twice", "-(-a)", "a"},
    {"algebra.same_type", "f32(t)", "t"},
    {"algebra.where_true", "where(i < 8, a, b)", "a"},
    {"algebra.where_false", "where(i < 0, a, b)", "b"},
    {"algebra.where_same", "where(p, a, a)", "a"},
    {"algebra.via_i32", "index(i32(i)) + index(i32(x))", "i + index(i32(x))"},
    {"algebra.via_i64", "index(i64(i)) + index(i64(x))", "i + index(i64(x))"},
    {"algebra.wide_and_back", "f16(f32(h))", "h"},
    {"algebra.add_negative_zero", "h + -0.0", "h"},
    {"algebra.sub_positive_zero", "a - 0.0", "a"},
    {"algebra.div_by_one", "h / 1.0", "h"},
    {"algebra.div_by_power", "a / 8.0 + a / 3.0", "a * 0.125 + a / 3.0"},
    {"algebra.add_positive_zero", "a + 0.0", "a"},
    {"algebra.cancel", "a - a", "0.0"},
    {"algebra.mul_by_zero", "a * 0.0", "0.0"},
    {"algebra.add_constants", "1.0 + a + 2.0", "a + 3.0"},
    {"algebra.mul_constants", "2.0 * (a * 3.0)", "a * 6.0"},
    {"algebra.div_by_constant", "a / 10.0", "a * 0.1"},

    {"logic.point", "x + once + i // 8", "x"},
    {"logic.and_true", "0 <= i and p", "p"},
    {"logic.or_false", "p or 8 <= i", "p"},
    {"logic.not_twice", "not not p", "p"},
    {"logic.and_absorbs", "(p and q) and (p and (q or a < b))", "p and q"},
    {"logic.or_absorbs", "p or q and p", "p"},
    {"logic.contradiction", "p and q and not p", "false"},
    {"logic.excluded_middle", "not p or q or p", "true"},
    {"logic.less_always", "x + i < x + 8", "true"},
    {"logic.less_never", "x + i < x", "false"},
    {"logic.at_most_always", "x <= x + i", "true"},
    {"logic.at_most_never", "x + 8 <= x + i", "false"},
    {"logic.equal_always", "x + y == y + x", "true"},
    {"logic.equal_never", "x == x + y * 2 + 1", "false"},
    {"logic.not_less", "not x < 3", "3 <= x"},
    {"logic.not_at_most", "not x <= y", "y < x"},
    {"logic.tighter_upper", "x < 5 and p and x + 1 < 4", "x < 3 and p"},
    {"logic.tighter_lower", "2 <= x and 5 <= x", "5 <= x"},
    {"logic.not_nan", "f32(n) != f32(n) or a != a", "a != a"},

    {"index.sub", "x - y", "x + y * -1"},
    {"index.neg", "-x", "x * -1"},
    {"index.mul_constants", "x * 2 * 3", "x * 6"},
    {"index.distribute", "(x + y + 1) * 4", "x * 4 + y * 4 + 4"},
    {"index.factor_last", "2 * x * y", "x * y * 2"},
    {"index.add_constants", "x + 1 + (y + 2)", "x + y + 3"},
    {"index.constant_last", "x + (3 + y) + i", "x + y + i + 3"},
    {"index.like_scaled", "x * 2 + y + x * 3", "y + x * 5"},
    {"index.like_mixed", "x + y - x", "y"},
    {"index.like_plain", "x + x", "x * 2"},
    {"index.at_most", "x <= 3", "x < 4"},
    {"index.above", "x > 3", "4 <= x"},
    {"index.below_offset", "x + y + 1 < 10", "x + y < 9"},
    {"index.from_offset", "0 <= x - 1", "1 <= x"},
    {"index.equal_offset", "3 == x + 1", "x == 2"},
    {"index.below_scaled", "x * 4 < 9", "x < 3"},
    {"index.from_scaled", "9 <= x * 4", "3 <= x"},
    {"index.below_flipped", "7 - x < 3", "5 <= x"},
    {"index.from_flipped", "0 <= 7 - x * 2", "x < 4"},
    {"index.below_quotient", "x // 4 < 3", "x < 12"},
    {"index.from_quotient", "3 <= x // 4", "12 <= x"},
    {"index.below_coarse", "x * 16 + y * 8 + i < 40", "x * 2 + y < 5"},
    {"index.from_coarse", "64 <= x * 64 + j", "1 <= x"},

    {"divmod.one_period", "(i - 8) % 8", "i"},
    {"divmod.div_split", "(x * 64 + j) // 64", "x"},
    {"divmod.div_split", "(j - 1) // 4", "(j + 3) // 4 + -1"},
    {"divmod.mod_split", "(x * 64 + j) % 64", "j"},
    {"divmod.mod_split", "(k * 21 + i) % 10", "i + k"},
    {"divmod.div_factor", "(x * 8 + i) // 24", "x // 3"},
    {"divmod.mod_factor", "(x * 8 + i) % 24", "x % 3 * 8 + i"},
    {"divmod.div_of_div", "x // 4 // 3", "x // 12"},
    {"divmod.div_of_mod", "x % 12 // 4", "x // 4 % 3"},
    {"divmod.mod_of_mod", "x % 12 % 4", "x % 4"},
    {"divmod.join_top", "x // 4 * 12 + y + x % 4 * 3", "y + x * 3"},
    {"divmod.join", "x // 4 % 3 * 4 + x % 4", "x % 12"},
    {"divmod.join_upper_top", "x // 12 * 3 + x // 4 % 3", "x // 4"},
    {"divmod.join_upper", "x // 12 % 5 * 6 + x // 4 % 3 * 2", "x // 4 % 15 * 2"},

    {"reduction.empty_sum", "fold(sum, f32(0.0), a, i, never)", "0.0"},
    {"reduction.empty_product", "fold(product, i32(1), n, never)", "1"},
    {"reduction.empty_maximum", "fold(maximum, f32(-inf), a, never)", "-inf"},
    {"reduction.empty_minimum", "fold(minimum, f32(inf), a, never)", "inf"},
    {"reduction.single_sum", "fold(sum, f32(0.0), a, once)", "0.0 + a"},
    {"reduction.single_product", "fold(product, f32(1.0), a + f32(x + once), once)", "a + f32(x)"},
    {"reduction.single_maximum", "fold(maximum, f32(-inf), a)", "a"},
    {"reduction.single_minimum", "fold(minimum, f32(inf), a, once)", "a"},
    {"reduction.contract", "fold(sum, f32(0.0), f32(i) * f32(j), i, j)",
     "fold(dot, f32(0.0), f32(i), f32(j), i, j)"},

    {"lowering.div_nonnegative", "j // 3 + x // 3", "truncdiv(j, 3) + x // 3"},
    {"lowering.mod_nonnegative", "i32(u) % 3 + n % 3", "truncmod(i32(u), 3) + n % 3"},
    {"lowering.div_unsigned", "u // u", "truncdiv(u, u)"},
    {"lowering.mod_unsigned", "u % 3", "truncmod(u, 3)"},
};

/// The tables that run together with this rule's.
std::vector<const Rule*> company_of(const Rule& rule) {
  if (rule.name().starts_with("movement.")) return shipped_tables({"movement", "algebra"});
  return rule.name().starts_with("lowering.") ? shipped_tables({"lowering"}) : testing::kernel_tables();
}

TEST(Tables, EveryShippedRuleFires) {
  size_t cases_run = 0;
  for (const Rule& rule : shipped_rules()) {
    EXPECT_NE(std::ranges::count(kCases, rule.name(), &Case::rule), 0) << rule.name() << " has no case";
    const RuleSet rules(company_of(rule), rule.needs());
    for (const auto& [name, before, after] : kCases) {
      if (name != rule.name()) continue;
      testing::Sandbox box;
      std::set<std::string> fired;
      const UOp input = box.node(before);
      const UOp output =
          Rewriter(rules, [&](const Rule& one, UOp, UOp) { fired.insert(one.name()); }).rewrite(input);
      EXPECT_EQ(output, box.node(after, input.dtype())) << name;
      EXPECT_THAT(fired, ::testing::Contains(name));
      ++cases_run;
    }
  }
  EXPECT_EQ(cases_run, kCases.size());
}

TEST(Tables, ExactMathKeepsWhatWouldChangeBits) {
  testing::Sandbox box;
  const RuleSet rules(testing::kernel_tables(), granted_by(MathMode::Exact));
  for (const char* text : {"a + 0.0", "a - a", "a * 0.0", "a / 3.0", "a + 1.0 + 2.0", "a == a",
                           "fold(sum, f32(0.0), f32(i) * a, i)", "u + 10 < 10"}) {
    EXPECT_EQ(Rewriter(rules).rewrite(box.node(text)), box.node(text));
  }
}

TEST(Tables, UnrolledCopiesOfAnAddressShareTheirTerms) {
  testing::Sandbox box;
  const RuleSet rules(testing::kernel_tables(), {});
  Rewriter rewriter(rules);
  const auto copy = [&](int step) {
    return rewriter.rewrite(box.node(fmt::format("x * 100 + (j * 4 + {}) * 8 + i", step)));
  };
  for (int step = 1; step < 4; ++step) EXPECT_EQ(copy(step), copy(0) + step * 8);
}

}  // namespace
}  // namespace tenet
