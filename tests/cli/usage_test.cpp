#include "tests/cli/harness.h"

namespace tenet::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using Usage = CommandTest;

TEST_F(Usage, VersionAndHelpGoToTheStandardOutput) {
  const Outcome version = tenet({"--version"});
  EXPECT_EQ(version.status, 0);
  EXPECT_THAT(version.out, MatchesRegex("tenet [0-9]+\\.[0-9]+\\.[0-9]+\n"));

  const Outcome help = tenet({"--help"});
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, HasSubstr("--version"));
}

TEST_F(Usage, MistakesAreNamedAndGiveStatusTwo) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{}, "no command"},
      {{"frobnicate"}, "frobnicate"},
      {{"--frob"}, "--frob"},
      {{"porve"}, "did you mean `prove`?"}};
  for (const auto& [arguments, complaint] : cases) expect_bad_input(arguments, complaint);
}

}  // namespace
}  // namespace tenet::testing
