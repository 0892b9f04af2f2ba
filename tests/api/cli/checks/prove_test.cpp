#include "support/source.h"
#include "tests/api/cli/harness.h"

namespace tenet::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kProved = "nested: (x // c1) // c2 => x // (c1 * c2) if c1 > 0, c2 > 0\n";
constexpr std::string_view kBounded = "still for f32: flip(flip(t, [f]), [f]) => flip(t, [axis > 4])\n";
constexpr std::string_view kUnknown = "huge: x <= 9223372036854775807 => true\n";
constexpr std::string_view kVacuous = "never: x => 0 if x < x\n";
constexpr std::string_view kRefuted = "wraps for u8: x + 200 < 200 => false\n";

class Prove : public CommandTest {
 protected:
  void write_rules(std::initializer_list<std::string_view> rules) const {
    std::string text = "table mine for index\n";
    for (const std::string_view rule : rules) text += rule;
    write("mine.rules", text);
  }

  int status_of(std::initializer_list<std::string_view> rules) const {
    write_rules(rules);
    return tenet({"prove", "mine.rules"}).status;
  }

  std::vector<std::filesystem::path> files_in(const std::string& folder) const {
    std::error_code absent;
    return {std::filesystem::directory_iterator(path(folder), absent), {}};
  }
};

TEST_F(Prove, TheStatusIsThatOfTheWorstVerdict) {
  EXPECT_EQ(status_of({}), 2) << "a file with no rules must not pass for proved";
  EXPECT_EQ(status_of({kProved, kBounded}), 0);
  EXPECT_EQ(tenet({"prove", "mine.rules", "--strict"}).status, 3);
  EXPECT_EQ(status_of({kProved, kUnknown}), 3);
  EXPECT_EQ(status_of({kVacuous, kUnknown}), 1);
  EXPECT_EQ(status_of({kUnknown, kRefuted, kProved}), 1);
}

TEST_F(Prove, ReportsEveryRuleInOrder) {
  write_rules({kRefuted, kProved, kBounded, kVacuous, kUnknown});
  write("more.rules", "table more for f32\ncancel: (x + y) - y => x needs reassoc\n");
  const Outcome outcome = tenet({"prove", "mine.rules", "more.rules", "--json", "out/report.json"});
  EXPECT_THAT(outcome.out, HasSubstr("mine.rules:2:1: refuted: mine.wraps at u8\n"));
  EXPECT_THAT(outcome.out, HasSubstr("mine.rules:4:1: bounded: mine.still up to rank 4\n"));
  EXPECT_THAT(outcome.out, HasSubstr("more.rules:2:1: proved: more.cancel over the reals\n"));
  EXPECT_THAT(outcome.out, HasSubstr("6 rules: 2 proved, 1 bounded, 1 unknown, 1 vacuous, 1 refuted\n"));

  const nlohmann::json rules = report("out/report.json")["rules"];
  std::string verdicts;
  for (const nlohmann::json& rule : rules) {
    verdicts +=
        fmt::format("{} {}, ", rule.at("name").get<std::string>(), rule.at("verdict").get<std::string>());
    EXPECT_EQ(rule.at("counterexample").is_null(), rule.at("verdict") != "refuted");
  }
  ASSERT_EQ(
      verdicts,
      "mine.wraps refuted, mine.nested proved, mine.still bounded, mine.never vacuous, mine.huge unknown, "
      "more.cancel proved, ");
  EXPECT_EQ(rules[0]["counterexample"], nlohmann::json::parse(R"({
    "values": {"x": "56"}, "source": "true", "result": "false",
    "source_steps": [{"expression": "x + 200", "value": "0", "wrapped": true},
                     {"expression": "0 < 200", "value": "true", "wrapped": false}],
    "result_steps": [{"expression": "false", "value": "false", "wrapped": false}]})"));
  EXPECT_EQ(rules[2]["max_rank"], 4);
  EXPECT_EQ(rules[5]["over_reals"], true);
}

TEST_F(Prove, BadInputIsLocatedAndNothingIsProved) {
  write_rules({kProved, "broken: x + => x\n"});
  const Outcome outcome = tenet({"prove", "mine.rules", "absent.rules"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("mine.rules:3:13"));
  EXPECT_THAT(outcome.err, HasSubstr("absent.rules"));

  write_rules({"arrow: x + 0 -> x\n"});
  EXPECT_THAT(tenet({"prove", "mine.rules"}).err, HasSubstr("a rule is written `pattern => result`"));

  write_rules({kProved});
  for (const char* seconds : {"0", "-1", "nan", "soon"}) {
    EXPECT_EQ(tenet({"prove", "mine.rules", "--timeout", seconds}).status, 2) << seconds;
  }
}

TEST_F(Prove, ATimeoutGivesUnknownAndIsNotCached) {
  write_rules({kProved});
  const Outcome outcome = tenet({"prove", "mine.rules", "--timeout", "1e-9"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.out, HasSubstr("undecided after"));
  EXPECT_EQ(tenet({"prove", "mine.rules"}).status, 0);
}

TEST_F(Prove, KeepsProofsUnlessToldNotTo) {
  write_rules({kProved});
  EXPECT_EQ(tenet({"prove", "mine.rules", "--no-cache"}).status, 0);
  EXPECT_EQ(files_in(".cache").size(), 0);
  EXPECT_EQ(tenet({"prove", "mine.rules"}, {"XDG_CACHE_HOME=" + path("xdg")}).status, 0);
  EXPECT_EQ(files_in(".cache").size(), 0);
  EXPECT_NE(files_in("xdg/tenet/proofs").size(), 0);

  // A proof that is found in the cache is not written again.
  EXPECT_EQ(tenet({"prove", "mine.rules"}).status, 0);
  const std::filesystem::path entry = files_in(".cache/tenet/proofs").at(0);
  std::filesystem::create_hard_link(entry, path("link"));
  EXPECT_EQ(tenet({"prove", "mine.rules"}).status, 0);
  EXPECT_EQ(std::filesystem::hard_link_count(entry), 2);

  EXPECT_EQ(status_of({"nested: (x // c1) // c2 => x // (c1 * c2) if c1 > 0, c2 < -1000\n"}), 1);
}

TEST_F(Prove, ADamagedOrUnusableCacheIsHarmless) {
  ASSERT_EQ(status_of({kProved}), 0);
  const std::string entry = files_in(".cache/tenet/proofs").at(0);
  const std::string proof = read_file(entry);
  write_file(entry, std::string(proof.size(), '?'));
  EXPECT_EQ(tenet({"prove", "mine.rules"}).status, 0);
  EXPECT_EQ(read_file(entry), proof);

  const Outcome outcome = tenet({"prove", "mine.rules"}, {"XDG_CACHE_HOME=" + path("mine.rules")});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
}

}  // namespace
}  // namespace tenet::testing
