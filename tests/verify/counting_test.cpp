// The prover is told that adding 0 or 1 to a small whole float is exact. Here it proves that, of machine
// integers, for which it is told nothing.

#include <gtest/gtest.h>

#include "tests/support/effort.h"
#include "verify/prover/prover.h"

namespace tenet {
namespace {

Verdict verdict_of(const std::string& rule) {
  return prove_rules(parse_rules({"mine.rules", "table mine for any\n" + rule}), {.timeout = 3600})
      .at(0)
      .verdict;
}

TEST(SlowCounting, IsExactWhileTheSignificandHoldsTheCount) {
  const std::array types{DType::BF16, DType::F16, DType::F32, DType::F64};
  for (const DType type : std::span(types).first(testing::effort(2, 4))) {
    for (const int step : {0, 1}) {
      const std::string rule = fmt::format("a for {0}: {0}(x:i64) + {1} => {0}(x + {1}) if 0 <= x, x < {2}",
                                           type, step, int64_t{2} << fraction_bits(type));
      EXPECT_EQ(verdict_of(rule), Verdict::Proved) << rule;
    }
  }
}

TEST(SlowCounting, IsNotTakenToBeExactBeyondThat) {
  EXPECT_EQ(verdict_of("a for bf16: bf16(x:index) + 1 => bf16(x + 1) if 0 <= x, x < 256"), Verdict::Proved);
  EXPECT_EQ(verdict_of("a for bf16: bf16(x:index) + 1 => bf16(x + 1) if 0 <= x, x <= 257"), Verdict::Refuted);
}

}  // namespace
}  // namespace tenet
