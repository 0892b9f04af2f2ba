// The shipped rules, through the real matcher.

#include <gmock/gmock.h>

#include <set>

#include "ir/core/build.h"
#include "tests/rules/firing_cases.h"

namespace tenet {
namespace {

using testing::Case;
using testing::company_of;
using testing::read_cases;

TEST(Tables, EveryShippedRuleFires) {
  const std::vector<Case> cases = read_cases();
  size_t cases_run = 0;
  for (const Rule& rule : shipped_rules()) {
    EXPECT_NE(std::ranges::count(cases, rule.name(), &Case::rule), 0) << rule.name() << " has no case";
    const RuleSet rules(company_of(rule), rule.needs());
    for (const auto& [name, before, after] : cases) {
      if (name != rule.name()) continue;
      testing::Sandbox box;
      std::set<std::string> fired;
      const UOp input = box.node(before);
      const UOp output =
          Rewriter(rules, [&](const Rule& one, UOp, UOp) { fired.insert(one.name()); }).rewrite(input);
      if (after != "...") {
        EXPECT_EQ(output, box.node(after, input.dtype())) << name;
      }
      EXPECT_THAT(fired, ::testing::Contains(name));
      ++cases_run;
    }
  }
  EXPECT_EQ(cases_run, cases.size());
}

TEST(Tables, ExactMathKeepsWhatWouldChangeBits) {
  testing::Sandbox box;
  const RuleSet rules(shipped_rules_of(Phase::Kernels), granted_by(MathMode::Exact));
  for (const char* text : {"a + 0.0", "a - a", "a * 0.0", "a / 3.0", "a + 1.0 + 2.0", "a == a",
                           "fold(sum, f32(0.0), f32(i) * a, i)", "u + 10 < 10"}) {
    EXPECT_EQ(Rewriter(rules).rewrite(box.node(text)), box.node(text));
  }
}

TEST(Tables, UnrolledCopiesOfAnAddressShareTheirTerms) {
  testing::Sandbox box;
  const RuleSet rules(shipped_rules_of(Phase::Kernels), {});
  Rewriter rewriter(rules);
  const auto copy = [&](int step) {
    return rewriter.rewrite(box.node(fmt::format("x * 100 + (j * 4 + {}) * 8 + i", step)));
  };
  for (int step = 1; step < 4; ++step) EXPECT_EQ(copy(step), copy(0) + step * 8);
}

TEST(Tables, APositionStaysWholeForItsUsersToShare) {
  testing::Sandbox box;
  const RuleSet rules(shipped_rules_of(Phase::Kernels), {});
  for (const char* text : {"(j * 16 + i) % 5", "(j // 8 + i * 8) // 3", "(j % 6 * 8 + i) % 6",
                           "(j % 6 * 10 + i) % 12", "1 <= j * 8 + i", "j * 8 + i < 1"}) {
    EXPECT_EQ(Rewriter(rules).rewrite(box.node(text)), box.node(text)) << text;
  }
}

TEST(Tables, ADivisionIsNotTradedForMoreMultiplications) {
  testing::Sandbox box;
  const RuleSet rules(shipped_rules_of(Phase::Kernels), {});
  for (const char* text : {"(x // 4 + y + j) // 3", "((x + y + j) % 6 * 2 + i) % 4"}) {
    EXPECT_EQ(Rewriter(rules).rewrite(box.node(text)), box.node(text)) << text;
  }
}

}  // namespace
}  // namespace tenet
