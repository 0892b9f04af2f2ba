#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

namespace tenet::testing {

/// Checks a RapidCheck property on so many cases, which are the same in every run.
void expect_property(int cases, const auto& property, uint64_t seed = 0) {
  rc::detail::TestParams parameters;
  parameters.maxSuccess = cases;
  parameters.seed = seed;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(std::function(property), rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace tenet::testing
