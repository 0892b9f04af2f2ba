// What `tenet prove` offers to CI.

#include "support/source.h"
#include "tests/api/cli/harness.h"

namespace tenet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr std::string_view kRules = R"(table mine for u8
same:   x | x => x
wraps:  x + 200 < 200 => false
never:  x & 1 => 0 if x < x
table other for index
zero:   x * 0 => 0
halves for T in ints, U in i64: T(U(x)) => x
)";

class Ci : public CommandTest {
 protected:
  Ci() { write("mine.rules", kRules); }

  std::vector<std::string> names_taken(std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"prove", "mine.rules", "--json", "report.json"});
    EXPECT_LE(tenet(flags).status, 1);
    std::vector<std::string> names;
    const nlohmann::json document = report("report.json");
    for (const nlohmann::json& rule : document["rules"]) names.push_back(rule["name"]);
    return names;
  }

  nlohmann::json sarif_run() const {
    const nlohmann::json log = nlohmann::json::parse(read_file(path("out.sarif")));
    EXPECT_EQ(log["version"], "2.1.0");
    EXPECT_FALSE(log.contains("format")) << "the schema allows no other fields";
    return log["runs"].at(0);
  }
};

TEST_F(Ci, OnlyTakesWhatMatchesInTheOrderOfTheFile) {
  EXPECT_THAT(names_taken({"--only", "other.z*", "--only", "*.s?me", "--only", "mine.same"}),
              ElementsAre("mine.same", "other.zero"));
  EXPECT_THAT(names_taken({"--only", "wraps"}), ElementsAre("mine.wraps"));
}

TEST_F(Ci, ShardsShareOutTheRules) {
  EXPECT_THAT(names_taken({"--shard", "1/3"}), ElementsAre("mine.same", "other.zero"));
  EXPECT_THAT(names_taken({"--shard", "2/3", "--jobs", "1"}), ElementsAre("mine.wraps", "other.halves"));
  EXPECT_THAT(names_taken({"--shard", "3/3"}), ElementsAre("mine.never"));
  EXPECT_THAT(names_taken({"--shard", "2/2", "--only", "other.*"}), ElementsAre("other.halves"));
  EXPECT_THAT(names_taken({"--shard", "6/6"}), IsEmpty());
  EXPECT_EQ(tenet({"prove", "mine.rules", "--shard", "6/6"}).status, 0);
}

TEST_F(Ci, BadFlagsGiveStatusTwo) {
  for (const char* shard :
       {"0/2", "3/2", "1/0", "1", "/", "-1/2", "1/2/3", "a/b", "1/99999999999999999999"}) {
    EXPECT_EQ(tenet({"prove", "mine.rules", "--shard", shard}).status, 2) << shard;
  }
  EXPECT_EQ(tenet({"prove", "mine.rules", "--jobs", "-1"}).status, 2);
  EXPECT_EQ(tenet({"prove", "mine.rules", "--only", "same", "--junit", "mine.rules/out.xml"}).status, 2);
  const Outcome outcome = tenet({"prove", "mine.rules", "--only", "same", "--only", "mine.warps"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("--only: no rule matches `mine.warps`; did you mean `mine.wraps`?"));
}

TEST_F(Ci, JunitHasACaseForEachRuleWithItsLine) {
  const std::string file = "a&\"\x01\xff\xc3\xa9.rules";
  write(file, kRules);
  EXPECT_EQ(tenet({"prove", file, "--junit", "out.xml"}).status, 1);
  const std::string xml = read_file(path("out.xml"));
  EXPECT_THAT(xml, HasSubstr(R"(<testsuites name="tenet prove" tests="5" failures="2" errors="0">)"));
  EXPECT_THAT(xml, HasSubstr(R"(<testsuite name="other" tests="2" failures="0" errors="0">)"));
  EXPECT_THAT(xml, HasSubstr("name=\"mine.same\" classname=\"mine\" "
                             "file=\"a&amp;&quot;\uFFFD\uFFFD\u00e9.rules\" line=\"2\"/>"));
  EXPECT_THAT(xml, HasSubstr(R"(<failure type="refuted")"));
  EXPECT_THAT(xml, HasSubstr("x + 200 &lt; 200 =&gt; false\n  with x = 56\n"));

  write("hard.rules", "table hard for index\nnested: (x // c1) // c2 => x // (c1 * c2) if c1 > 0, c2 > 0\n");
  EXPECT_EQ(tenet({"prove", "hard.rules", "--timeout", "1e-9", "--junit", "out.xml"}).status, 3);
  EXPECT_THAT(read_file(path("out.xml")), HasSubstr(R"(<error type="unknown")"));
}

TEST_F(Ci, SarifHasAResultForEachFault) {
  write("my rules/#1.rules", kRules);
  tenet({"prove", path("my rules/#1.rules"), "--sarif", "out.sarif"});
  const nlohmann::json run = sarif_run();
  ASSERT_EQ(run["results"].size(), 2);
  const nlohmann::json& refuted = run["results"][0];
  EXPECT_EQ(refuted["ruleId"], "refuted");
  EXPECT_EQ(refuted["level"], "error");
  EXPECT_THAT(refuted["message"]["text"].get<std::string>(), HasSubstr("with x = 56"));
  const nlohmann::json& place = refuted["locations"].at(0)["physicalLocation"];
  EXPECT_EQ(place["artifactLocation"]["uri"], "my%20rules/%231.rules");
  EXPECT_EQ(place["region"].dump(), R"({"endColumn":6,"endLine":3,"startColumn":1,"startLine":3})");
  EXPECT_EQ(run["results"][1]["ruleId"], "vacuous");
  EXPECT_THAT(run["tool"]["driver"]["rules"].dump(), HasSubstr(R"("id":"vacuous")"));
}

TEST_F(Ci, WarningsStandApartFromVerdicts) {
  write("mine.rules", R"(table loops for i32
swap:  max(x, y) => max(y, x)
table hidden for i32
first: x * 0 => 0
again: x * 0 => 0
table apart for i32
again: x * 0 => 0
)");
  const Outcome outcome = tenet({"prove", "mine.rules", "--json", "report.json", "--sarif", "out.sarif"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("mine.rules:2:1: warning: loops.swap may not terminate: "));
  EXPECT_THAT(outcome.err, HasSubstr("mine.rules:5:1: warning: hidden.again never fires: "));
  EXPECT_THAT(outcome.err, Not(HasSubstr("apart.again")));
  EXPECT_EQ(report("report.json")["rules"][2]["warnings"].at(0)["kind"], "never-fires");
  EXPECT_EQ(sarif_run()["results"].at(0)["level"], "warning");

  EXPECT_THAT(tenet({"prove", "mine.rules", "--only", "hidden.again"}).err, HasSubstr("never fires"));
  EXPECT_EQ(tenet({"prove", "mine.rules", "--only", "hidden.first"}).err, "");
  EXPECT_EQ(tenet({"prove", "mine.rules", "--no-lint"}).err, "");
}

TEST_F(Ci, TheListGivesTheScopeOfEachProof) {
  write("more.rules", R"(table more for f32
cancel: (x + y) - y => x needs reassoc
zeros for i8, index: sum(i < n, 0) => 0
)");
  tenet({"prove", "mine.rules", "more.rules", "--markdown", "list.md"});
  const std::string page = read_file(path("list.md"));
  EXPECT_THAT(page, HasSubstr("| `mine.same` | `x \\| x => x` | u8 |  | proved |\n"));
  EXPECT_THAT(page, HasSubstr("| u8 |  | **refuted** |\n"));
  EXPECT_THAT(page, HasSubstr("| T in ints; U in i64 |"));
  EXPECT_THAT(page, HasSubstr("| f32 | reassoc | proved over the reals |\n"));
  EXPECT_THAT(page, HasSubstr("| i8, index |  | proved at any extent |\n"));
}

TEST_F(Ci, ObligationsAreExportedAsSmtLib) {
  EXPECT_EQ(tenet({"prove", "mine.rules", "--only", "same", "--smt-lib", "queries"}).status, 0);
  std::string queries;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path("queries"))) {
    if (entry.is_regular_file()) queries += read_file(entry.path());
  }
  EXPECT_THAT(queries, HasSubstr("(check-sat"));
}

TEST_F(Ci, TheProgressBarIsForTerminalsAlone) {
  const std::vector<std::string> arguments = {"prove", "mine.rules", "--only", "other.*", "--no-lint"};
  const Outcome piped = tenet(arguments);
  EXPECT_EQ(piped.err, "");
  const Outcome watched = tenet_on_terminal(arguments);
  EXPECT_THAT(watched.err, HasSubstr("[###############               ] 1/2"));
  EXPECT_EQ(watched.out, piped.out);
}

TEST_F(Ci, AReportNeverReplacesAnInputOrAnotherReport) {
  write("more.rules", kRules);
  write("plain", kRules);
  const std::vector<std::string> mistakes[] = {{"prove", "--junit", "mine.rules", "more.rules"},
                                               {"infer", "mine.rules", "--json", "mine.rules"},
                                               {"prove", "plain", "--sarif", "./plain"},
                                               {"prove", "mine.rules", "--json", "out", "--junit", "out"},
                                               {"prove", "mine.rules", "more.rules", "--smt-lib", "out"}};
  for (const auto& arguments : mistakes) EXPECT_EQ(tenet(arguments).status, 2) << arguments[2];
  EXPECT_EQ(read_file(path("mine.rules")), kRules);
  EXPECT_EQ(read_file(path("plain")), kRules);
}

TEST_F(Ci, EveryErrorStartsItsLineWithItsPlace) {
  write("bad.rules", "table bad for u8\none: x + => x\ntwo: x => y\n");
  EXPECT_THAT(tenet({"prove", "bad.rules"}).err,
              ::testing::AllOf(::testing::StartsWith("bad.rules:2:10: error: "),
                               HasSubstr("\nbad.rules:3:11: error: ")));
}

using SlowCi = Ci;

// One test, so that `check` finds in the cache the proofs that took a minute.
TEST_F(SlowCi, EveryShippedRuleIsProvedAndListedAndCheckPassesFromAnyFolder) {
  const Outcome outcome = tenet({"prove", "--strict", "--timeout", "3600", "--markdown", "list.md"});
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  EXPECT_TRUE(read_file(path("list.md")) == read_file("docs/rule-list.md"))
      << "run `./run tenet prove --markdown docs/rule-list.md`";

  const Outcome checked = tenet({"check", "--json", "r.json"});
  EXPECT_EQ(checked.status, 0) << checked.out << checked.err;
  const nlohmann::json fields = report("r.json");
  EXPECT_EQ(fields.at("ok"), true);
  EXPECT_THAT(fields.at("proofs").at("summary").get<std::string>(), HasSubstr("proved"));
  EXPECT_GT(fields.at("fuzz").at(0).at("cases"), 0);
  EXPECT_THAT(fields.at("examples").dump(), HasSubstr("examples/classifier.tenet"));
}

}  // namespace
}  // namespace tenet::testing
