// `.rules` and `.tenet` files as people save and paste them.

#include "tests/api/cli/file_fixture.h"

namespace tenet::testing {
namespace {

using ::testing::HasSubstr;
using TextFiles = FileTest;

TEST_F(TextFiles, EveryWayOfSavingReadsTheSame) {
  write("plain.rules",
        "# \u89c4\u5219 \u05e9\u05dc\u05d5\u05dd \U0001f600\ntable mine for u8\nwraps: x + 200 < 200\n  => "
        "false\n");
  write(
      "plain.tenet",
      "# \u043f\u0440\u0438\u043c\u0435\u0440\nx = i32([1, 2])\noutput \"\u03b1\U0001f600//b\" = x\n  * 3\n");
  python(R"(
os.mkdir("my files")
for ending in "rules", "tenet":
    text = open(f"plain.{ending}", encoding="utf-8").read()
    windows = "\ufeff" + text.replace("\n", "\r\n")
    forms = [windows.encode(), windows.encode("utf-16-le"), windows.encode("utf-16-be"), text.encode("utf-16-le"),
             text.encode("utf-16-be"), text.replace("\n", "\r").encode(), text.replace("  ", "\t").encode(),
             text.replace("\n", " \t\n").encode(), text.rstrip().encode(), text.encode() + "# caf\u00e9".encode("latin-1")]
    for number, form in enumerate(forms):
        open(f"my files/form {number}.{ending}", "wb").write(form)
)");
  for (int number = 0; number < 10; ++number) {
    const std::string stem = fmt::format("my files/form {}", number);
    EXPECT_THAT(tenet({"prove", stem + ".rules"}).out,
                HasSubstr(stem + ".rules:3:1: refuted: mine.wraps at u8"));
    EXPECT_EQ(output_of({"run", stem + ".tenet", "--backend=eval"}),
              "\u03b1\U0001f600//b: i32[2] = [3, 6]\n");
  }
  std::filesystem::copy(path("my files/form 1.tenet"), path("LOUD.TENET"));
  EXPECT_THAT(output_of({"equiv", "plain.tenet", "LOUD.TENET"}), HasSubstr("proved"));
  EXPECT_THAT(output_of({"fuzz", "--replay", "my files/form 2.tenet"}), HasSubstr("it passes"));
}

TEST_F(TextFiles, WhatIsNotTextIsRefused) {
  using namespace std::string_literals;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"table\0\1\2"s, "it is not text"},
      {"\xff\xfe\0\0t\0\0\0"s, "it is not text"},
      {"\xff\xfe#\0\0\xd8#\0"s, "it is not text"},
      {"\xff\xfe#\0#"s, "ends in the middle of a character"}};
  for (const auto& [bytes, complaint] : cases) {
    write("odd.rules", bytes);
    expect_bad_input({"prove", "odd.rules"}, complaint);
  }
}

TEST_F(TextFiles, PastedSpellingsGetOurs) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"p && q", "write `and` for `&&`"},
      {"p || q", "write `or` for `||`"},
      {"p ? x : 0", "write `where(c, a, b)`"},
      {"x \u2212 1", "write `-` for this typographic minus sign"},
      {"x \u2013 1", "write `-` for this en dash"},
      {"x \u00d7 2", "write `*` for `\u00d7`"},
      {"x \u2264 2", "write `<=` for `\u2264`"},
      {"x +\u00a01", "write a plain space for this no-break space"},
      {"x + \u201cy\u201d", "write `\"` for this typographic quote"},
      {"\x1b[1mx", "this colour code from a terminal"},
      {"x /* twice */", "write `#` before each line of a comment"},
      {"x + \u03b1", "unexpected character \"\u03b1\"; only comments and strings"}};
  for (const auto& [expression, advice] : cases) {
    write("pasted.rules", fmt::format("table mine for i32\nrule: {} => x\n", expression));
    expect_bad_input({"prove", "pasted.rules"}, advice);
    write("pasted.tenet", fmt::format("input x: i32[2]\noutput y = {}\n", expression));
    expect_bad_input({"run", "pasted.tenet"}, advice);
  }
  write("arrows.rules", "table mine for i32\na: x + 0 -> x\nb: x * 1 \u2192 x\n// a comment\n");
  for (const char* advice : {"2:10: error: expected `=>`, found `->`; a rule is written `pattern => result`",
                             "3:10: error: write `=>` in a rule", "a comment starts with `#`"})
    expect_bad_input({"prove", "arrows.rules"}, advice);
}

}  // namespace
}  // namespace tenet::testing
