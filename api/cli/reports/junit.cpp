#include "api/cli/reports/junit.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <llvm/Support/JSON.h>

#include <algorithm>

namespace tenet::cli {
namespace {

std::string xml_escaped(std::string_view text) {
  constexpr const char* kUnfit = "\uFFFD";
  std::vector<std::pair<std::string, std::string>> changes = {
      {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"\uFFFE", kUnfit}, {"\uFFFF", kUnfit}};
  for (char control = 0; control < ' '; ++control) {
    if (control != '\n' && control != '\t') changes.emplace_back(std::string(1, control), kUnfit);
  }
  return absl::StrReplaceAll(llvm::json::fixUTF8(text), changes);
}

std::string attribute(std::string_view name, std::string_view value) {
  return fmt::format(R"( {}="{}")", name, xml_escaped(value));
}

std::string totals_of(const std::vector<TestCase>& cases, std::optional<double> seconds) {
  return fmt::format(R"( tests="{}" failures="{}" errors="{}"{})", cases.size(),
                     std::ranges::count(cases, TestCase::Outcome::Failure, &TestCase::outcome),
                     std::ranges::count(cases, TestCase::Outcome::Error, &TestCase::outcome),
                     seconds ? fmt::format(R"( time="{:.3f}")", *seconds) : "");
}

std::string element_of(const TestCase& test, const std::string& suite) {
  std::string body;
  if (test.outcome != TestCase::Outcome::Passed) {
    const char* tag = test.outcome == TestCase::Outcome::Failure ? "failure" : "error";
    body = fmt::format("      <{}{}{}{}\n", tag, test.type.empty() ? "" : attribute("type", test.type),
                       attribute("message", test.message.substr(0, test.message.find('\n'))),
                       test.detail.empty() ? "/>" : fmt::format(">{}</{}>", xml_escaped(test.detail), tag));
  }
  if (!test.output.empty())
    body += fmt::format("      <system-out>{}</system-out>\n", xml_escaped(test.output));
  std::string start = "    <testcase" + attribute("name", test.name) + attribute("classname", suite);
  if (test.place)
    start += attribute("file", test.place->first) + attribute("line", fmt::to_string(test.place->second));
  return body.empty() ? start + "/>\n" : fmt::format("{}>\n{}    </testcase>\n", start, body);
}

}  // namespace

std::string junit_xml(const std::string& name, const std::vector<TestSuite>& suites,
                      std::optional<double> seconds) {
  std::vector<TestCase> all;
  std::string xml;
  for (const TestSuite& suite : suites) {
    all.insert(all.end(), suite.cases.begin(), suite.cases.end());
    xml += fmt::format("  <testsuite{}{}>\n", attribute("name", suite.name), totals_of(suite.cases, seconds));
    for (const TestCase& test : suite.cases) xml += element_of(test, suite.name);
    xml += "  </testsuite>\n";
  }
  return fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites{}{}>\n{}</testsuites>\n",
                     attribute("name", name), totals_of(all, seconds), xml);
}

}  // namespace tenet::cli
