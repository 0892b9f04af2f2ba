#include "verify/validate/ledger.h"

#include <gtest/gtest.h>

#include "tests/verify/validate/planted.h"

namespace tenet {
namespace {

TEST(Ledger, CountsByKindAndKeepsWhatWasNotProved) {
  Ledger ledger;
  ledger.defer(Check::Race, "kernel1",
               [&] { ledger.record(Check::Race, "kernel1", Ruling::refuted("tasks 0 and 1")); });
  ledger.defer(Check::Bounds, "kernel0", [&] { ledger.proved(Check::Bounds, 3); });
  EXPECT_EQ(testing::total_of(ledger).proved, 0);
  ledger.settle();
  EXPECT_EQ(ledger.tally(Check::Bounds).proved, 3);
  EXPECT_EQ(ledger.tally(Check::Race).refuted, 1);
  EXPECT_EQ(ledger.findings(),
            (std::vector<Finding>{{Check::Race, Verdict::Refuted, "kernel1", "tasks 0 and 1"}}));
}

TEST(Ledger, AJobThatThrowsIsUnknown) {
  Ledger ledger;
  ledger.defer(Check::Action, "split(r0, 4)", [] { throw std::runtime_error("no encoding"); });
  ledger.settle();
  EXPECT_EQ(ledger.findings(),
            (std::vector<Finding>{{Check::Action, Verdict::Unknown, "split(r0, 4)", "no encoding"}}));
}

}  // namespace
}  // namespace tenet
