#include "tests/api/cli/harness.h"

namespace tenet::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using Arguments = std::vector<std::string>;

class Simplify : public CommandTest {
 protected:
  Outcome simplify(Arguments arguments) const {
    arguments.insert(arguments.begin(), "simplify");
    return tenet(arguments);
  }
};

TEST_F(Simplify, PrintsTheResultAlone) {
  const std::vector<std::pair<Arguments, std::string>> cases = {
      {{"(x * 4 + 2) // 4"}, "x"},
      {{"i % 16", "--var", "i:index=0..15"}, "i"},
      {{"i % 16", "--var", "i=0..16"}, "i % 16"},
      {{"--var", "i=..-1", "--var", "j=0..", "i < j"}, "true"},
      {{"x * 1 + (x:u8 & 0)"}, "x"},
      {{"where(p, x, x)"}, "x"},
      {{"p and 1 < 2"}, "p"},
      {{"7 // 2"}, "3"},
      {{"where(x:f32 < 0.5, 3, 7)"}, "where(x < 0.5, 3, 7)"},
      {{"0.5 +\n1"}, "1.5"},
      {{"-7 // 2"}, "-4"},
      {{"--math", "exact", "-x:f32"}, "-x"},
      {{"--x"}, "x"},
      {{"--", "-(-y)"}, "y"},
      {{"x + 0.0", "--var", "x:f32"}, "x + 0.0"},
      {{"x + 0.0", "--var", "x:f32", "--math", "fast"}, "x"},
  };
  for (const auto& [arguments, result] : cases) {
    const Outcome outcome = simplify(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.out, result + "\n");
  }
}

TEST_F(Simplify, LowersOnlyWhenAsked) {
  EXPECT_EQ(simplify({"i // n", "--var", "i=0..99", "--var", "n=1..9"}).out, "i // n\n");
  EXPECT_THAT(simplify({"i // n", "--var", "i=0..99", "--var", "n=1..9", "--lower"}).out,
              HasSubstr("truncdiv("));
}

TEST_F(Simplify, TracesAndProfilesTheUsersRulesToo) {
  write("mine.rules", "table mine for u8\nhalve: mulhi(x, 128) => x >> 1\n");
  const Outcome outcome = simplify(
      {"mulhi(a:u8, 128)", "--rules", "mine.rules", "--trace", "--profile", "--json", "report.json"});
  EXPECT_THAT(outcome.out, HasSubstr("mine.halve: mulhi(a, 128)  =>  a >> 1\n"));
  EXPECT_THAT(outcome.out, ContainsRegex(" 1 +1 +[0-9.]+  mine.halve\n"));

  const nlohmann::json document = report("report.json");
  EXPECT_EQ(document["result"], "a >> 1");
  EXPECT_EQ(document["dtype"], "u8");
  EXPECT_EQ(document["trace"].dump(),
            R"json([{"after":"a >> 1","before":"mulhi(a, 128)","rule":"mine.halve"}])json");
  int firings = 0;
  for (const nlohmann::json& row : document["profile"]) firings += row["firings"].get<int>();
  EXPECT_EQ(firings, 1);

  EXPECT_THAT(
      simplify({"mulhi(a:u8, 128)", "--rules", "mine.rules", "--disable", "mine.halve", "--trace"}).out,
      Not(HasSubstr("mine.halve")));
}

TEST_F(Simplify, DisablesByGlob) {
  EXPECT_EQ(simplify({"(x * 4 + 2) // 4", "--disable", "*"}).out, "(x * 4 + 2) // 4\n");
}

TEST_F(Simplify, RefusesRulesThatAreFalseOrNeverRest) {
  write("false.rules", "table mine for index\nwrong: x + 1 => x\n");
  const Outcome refuted = simplify({"x + 1", "--rules", "false.rules"});
  EXPECT_EQ(refuted.status, 1);
  EXPECT_EQ(refuted.out, "");

  write("loop.rules", "table mine for index\nswap: max(x, y) => max(y, x)\n");
  const Outcome looping = simplify({"max(a, b)", "--rules", "loop.rules"});
  EXPECT_EQ(looping.status, 2);
  EXPECT_THAT(looping.err, HasSubstr("mine.swap"));
}

TEST_F(Simplify, BadInputIsExplained) {
  const std::vector<std::pair<Arguments, std::string>> cases = {
      {{}, "expression is required"},
      {{" "}, "expression is empty"},
      {{"x +"}, "expression:1:4: error: expected an expression"},
      {{"-x y"}, "expression:1:4: error: expected an operator"},
      {{"mxa(x, 1)"}, "did you mean `max`?"},
      {{"x:i33"}, "did you mean `i32`?"},
      {{"x:i32 + x:u8"}, "`x` is i32, not u8"},
      {{"x + 0.5"}, "`0.5` is not a value of index"},
      {{"p && q"}, "write `and`"},
      {{"p || q"}, "write `or`"},
      {{"!p"}, "write `not`"},
      {{"p ? 1 : 0"}, "write `where(c, a, b)`"},
      {{"x = 1"}, "equality is written `==`"},
      {{"x", "--var", "x=5..1"}, "this range is empty"},
      {{"x", "--var", "x=5"}, "as in `0..15`"},
      {{"x", "--var", "x:u8=0..256"}, "256 is not a value of u8"},
      {{"x", "--var", "y:f32=0..1"}, "only an integer"},
      {{"x", "--var", "x:void"}, "void"},
      {{"x", "--var", "x:i8", "--var", "x:i8"}, "declared twice"},
      {{"x", "--disable", "divmod"}, "did you mean `divmod.*`?"},
      {{"x", "--trcae"}, "did you mean `--trace`?"},
  };
  for (const auto& [arguments, complaint] : cases) {
    const Outcome outcome = simplify(arguments);
    EXPECT_EQ(outcome.status, 2) << complaint;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace tenet::testing
