#include <algorithm>

#include "api/cli/proof_reports.h"
#include "api/cli/rule_files.h"
#include "api/cli/xml.h"

namespace tenet::cli {
namespace {

std::string counts_of(std::span<const ProofResult> results) {
  return fmt::format(R"(tests="{}" failures="{}" errors="{}")", results.size(),
                     std::ranges::count(results, Status::Wrong, &ProofResult::status),
                     std::ranges::count(results, Status::Undecided, &ProofResult::status));
}

std::string test_case(const ProofResult& result) {
  const Rule& rule = *result.rule;
  const std::string start =
      fmt::format(R"(    <testcase name="{}" classname="{}" file="{}" line="{}")", rule.name(),
                  table_of(rule), xml_escaped(rule.where().file->name), rule.where().line());
  if (result.status == Status::Ok) return start + "/>\n";
  const std::string description = describe(rule, result.judgement);
  return fmt::format("{0}>\n      <{1} type=\"{2}\" message=\"{3}\">{4}</{1}>\n    </testcase>\n", start,
                     result.status == Status::Wrong ? "failure" : "error", result.judgement.verdict,
                     xml_escaped(description.substr(0, description.find('\n'))), xml_escaped(description));
}

}  // namespace

std::string junit_report(std::span<const ProofResult> results) {
  std::string xml =
      fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"tenet prove\" {}>\n",
                  counts_of(results));
  for (const std::vector<ProofResult>& table : by_table(results)) {
    xml += fmt::format("  <testsuite name=\"{}\" {}>\n", table_of(*table[0].rule), counts_of(table));
    for (const ProofResult& result : table) xml += test_case(result);
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

}  // namespace tenet::cli
