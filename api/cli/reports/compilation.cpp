#include "api/cli/reports/compilation.h"

#include <algorithm>

#include "api/cli/status.h"

namespace tenet::cli {
namespace {

constexpr size_t kMostFindingsShown = 20;

Json counts_of(const Validation::Tally& tally) {
  return {{"proved", tally.proved}, {"unknown", tally.unknown}, {"refuted", tally.refuted}};
}

void print_outcome(std::FILE* out, Validation validation) {
  auto& [total, kinds, findings, seconds] = validation;
  std::ranges::stable_sort(findings, std::greater(), &Validation::Finding::verdict);
  for (const auto& [kind, verdict, subject, detail] :
       std::span(findings).first(std::min(findings.size(), kMostFindingsShown)))
    fmt::print(out, "{}: {} of {}\n  {}\n", to_string(verdict), kind, subject, detail);
  if (findings.size() > kMostFindingsShown)
    fmt::print(out, "and {} more, which --json lists\n", findings.size() - kMostFindingsShown);

  const auto row = [&](const auto& name, const auto& proved, const auto& unknown, const auto& refuted) {
    fmt::print(out, "{:<12}{:>8}{:>9}{:>9}\n", name, proved, unknown, refuted);
  };
  row("obligation", "proved", "unknown", "refuted");
  for (const auto& [kind, tally] : kinds) row(kind, tally.proved, tally.unknown, tally.refuted);
  fmt::print(out, "validation: {} proved, {} unknown, {} refuted, in {:.1f} s\n", total.proved, total.unknown,
             total.refuted, seconds);
}

}  // namespace

Json details_of(const Validation& validation) {
  Json kinds = Json::object();
  for (const auto& [kind, tally] : validation.kinds) kinds[kind] = counts_of(tally);
  Json::array_t findings;
  for (const auto& [kind, verdict, subject, detail] : validation.findings) {
    findings.push_back(
        {{"kind", kind}, {"verdict", to_string(verdict)}, {"subject", subject}, {"detail", detail}});
  }
  return {{"kinds", kinds}, {"findings", findings}};
}

Verdict report_validation(const std::optional<Validation>& validation, std::FILE* out, Json& report) {
  if (!validation) return Verdict::Proved;
  print_outcome(out, *validation);
  Json& fields = report["validation"] = counts_of(validation->total);
  fields["seconds"] = validation->seconds;
  fields.update(details_of(*validation));
  return validation->verdict();
}

Json node_entries(const std::vector<ModelNode>& nodes) {
  return list_of(nodes, [](const ModelNode& node) { return Json{{"name", node.name}, {"op", node.op}}; });
}

Json fusion_entry(const FusionDecision& decision) {
  return {{"class", decision.fusion_class}, {"happened", decision.happened},
          {"subject", decision.subject},    {"reason", decision.reason},
          {"count", decision.count},        {"nodes", node_entries(decision.nodes)}};
}

}  // namespace tenet::cli
