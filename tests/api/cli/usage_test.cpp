#include <iomanip>
#include <sstream>

#include "tests/api/cli/harness.h"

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

TEST_F(Usage, EachCommandsHelpHasAnExampleThatWorks) {
  write("model.tenet", "input x: i32[4]\noutput y = x + x\n");
  write("optimised.tenet", "input x: i32[4]\noutput y = x * 2\n");
  write("mine.rules", "table mine for u8\nback: x + y - y => x\n");
  for (const std::string command :
       {"run", "compile", "bench", "view", "info", "equiv", "prove", "infer", "simplify", "fuzz", "check"}) {
    const std::string help = tenet({command, "--help"}).out;
    const std::string lead = "Example: tenet ";
    ASSERT_THAT(help, HasSubstr(lead + command));
    std::istringstream words(help.substr(help.find(lead) + lead.size()));
    std::vector<std::string> arguments;
    for (std::string word; words >> std::quoted(word);)
      arguments.push_back(word.ends_with(".onnx") ? word.substr(0, word.find('.')) + ".tenet" : word);
    // It takes over a minute, and CI runs it anyway.
    if (command == "check") continue;
    const Outcome outcome = tenet(arguments);
    EXPECT_EQ(outcome.status, 0) << command << outcome.out << outcome.err;
  }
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
