#include "api/cli/reports/equiv.h"

#include <array>
#include <cmath>

#include "api/cli/reports/junit.h"
#include "api/cli/reports/sarif.h"
#include "support/suggest.h"

namespace tenet::cli {
namespace {

constexpr std::array<SarifCheck, 2> kEquivChecks = {{
    {"refuted", "error", "The second model cannot replace the first",
     "They differ on an input, which `tenet equiv --output-dir` saves."},
    {"unknown", "error", "The models were neither proved equal nor told apart",
     "Raise --timeout, or give the --math that the optimiser was allowed."},
}};

std::string node_text(const ModelNode& node, const std::string& file) {
  if (node.op.empty()) return "the inputs of " + file;
  if (node.name.empty()) return fmt::format("the `{}` in {}", node.op, file);
  return fmt::format("{} {:?} in {}", node.op, node.name, file);
}

Json node_entry(const ModelNode& node) {
  return {{"name", unless_empty(node.name)}, {"op", unless_empty(node.op)}};
}

}  // namespace

std::string verdict_text(const Equivalence::OutputVerdict& output, const ComparedFiles& files) {
  std::string text = fmt::format("{}: {}{}\n", to_string(output.verdict), shown_name(output.name),
                                 output.detail.empty() ? "" : ": " + shown_name(output.detail));
  if (const auto& parting = output.parting) {
    text += fmt::format("  they part at {} and {}\n", node_text(parting->first, files.first),
                        node_text(parting->second, files.second));
  }
  if (output.largest_difference)
    text += fmt::format("  the largest difference seen is {:.3g}\n", *output.largest_difference);
  return text;
}

Json verdict_entry(const Equivalence::OutputVerdict& output) {
  const auto& [name, verdict, detail, rounding, parting, largest] = output;
  return {{"name", name},
          {"verdict", to_string(verdict)},
          {"detail", unless_empty(detail)},
          {"rounding", rounding ? Json{{"limit", rounding->limit}, {"largest", rounding->largest}} : Json()},
          {"parting",
           parting ? Json{{"first", node_entry(parting->first)}, {"second", node_entry(parting->second)}}
                   : Json()},
          {"largest_difference", largest && std::isinf(*largest) ? Json("inf") : or_null(largest)}};
}

std::string junit_report(const Equivalence& result, const ComparedFiles& files) {
  TestSuite suite{files.second};
  for (const Equivalence::OutputVerdict& output : result.outputs) {
    TestCase& test = suite.cases.emplace_back(output.name);
    if (output.verdict == Verdict::Proved) {
      test.output = output.detail;
      continue;
    }
    test.outcome = output.verdict == Verdict::Refuted ? TestCase::Outcome::Failure : TestCase::Outcome::Error;
    test.type = to_string(output.verdict);
    test.message = output.detail;
    test.detail = verdict_text(output, files);
  }
  return junit_xml("tenet equiv", {suite});
}

Json sarif_report(const Equivalence& result, const ComparedFiles& files) {
  Json::array_t findings;
  for (const Equivalence::OutputVerdict& output : result.outputs) {
    if (output.verdict == Verdict::Proved) continue;
    Json location = sarif_location(files.second, nullptr);
    if (output.parting && !output.parting->second.name.empty())
      location["logicalLocations"] = Json::array({{{"name", output.parting->second.name}}});
    std::string message = verdict_text(output, files);
    message.pop_back();
    findings.push_back(sarif_result(to_string(output.verdict), "error", message, location,
                                    {{"outputName/v1", output.name}}));
  }
  return sarif_log(kEquivChecks, findings);
}

}  // namespace tenet::cli
