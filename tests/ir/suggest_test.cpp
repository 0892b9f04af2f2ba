#include "support/suggest.h"

#include <gtest/gtest.h>

#include <array>
#include <vector>

namespace tenet {
namespace {

TEST(Suggest, OffersTheNearestNameIfOneIsNear) {
  constexpr std::array<std::string_view, 5> kNames = {"max", "min", "truncdiv", "truncmod", "x"};
  const std::vector<std::pair<std::string_view, std::string_view>> cases = {
      {"mxa", "max"},          {"MIN", "min"}, {"trunc_mod", "truncmod"},
      {"trundiv", "truncdiv"}, {"mix", "max"}, {"X", "x"}};
  for (const auto& [word, name] : cases) {
    EXPECT_EQ(did_you_mean(word, kNames), "; did you mean `" + std::string(name) + "`?");
  }
  for (const std::string_view word : {"y", "", "sum", "floordiv", "x"})
    EXPECT_EQ(did_you_mean(word, kNames), "") << word;
  EXPECT_EQ(did_you_mean("max", {}), "");
}

}  // namespace
}  // namespace tenet
