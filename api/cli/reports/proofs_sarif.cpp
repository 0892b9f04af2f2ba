#include <array>

#include "api/cli/reports/proofs.h"
#include "api/cli/reports/sarif.h"

namespace tenet::cli {
namespace {

constexpr std::array<SarifCheck, 7> kProofChecks = {{
    {"refuted", "error", "The rule is false",
     "The two sides differ on the values shown. `tenet infer` looks for a guard that makes the rule true."},
    {"vacuous", "error", "No values satisfy the rule's guard", "Mend the guard, or remove the rule."},
    {"unknown", "error", "The rule was neither proved nor refuted",
     "Raise --timeout, or split the rule into simpler ones."},
    {"bounded", "error", "The rule was proved only up to a rank", "This is reported under --strict alone."},
    {"may-not-terminate", "warning", "The rule may keep its table from coming to rest",
     "No order was found in which every rule of the table makes its terms smaller."},
    {"never-fires", "warning", "The rule can never fire", "Move it, mend it or remove it."},
    {"may-panic", "warning", "The rule may make its engine panic",
     "Give the helper a rule for that type, or keep the rule from it."},
}};

Json finding(const Proof& proof, std::string_view id, const char* level, std::string_view message) {
  const RuleDefinition& where = proof.definition;
  const size_t name_length = proof.rule.size() - proof.rule.find('.') - 1;
  const Json region = {{"startLine", where.line},
                       {"startColumn", where.column},
                       {"endLine", where.line},
                       {"endColumn", where.column + name_length}};
  return sarif_result(id, level, message, sarif_location(where.file, region), {{"ruleName/v1", proof.rule}});
}

}  // namespace

Json sarif_report(std::span<const Proof> proofs, bool strict) {
  Json::array_t findings;
  for (const Proof& proof : proofs) {
    if (status_of(proof.verdict, strict) != Status::Ok) {
      std::string message = proof.text;
      const std::string place = place_of(proof) + ": ";
      if (message.starts_with(place)) message.erase(0, place.size());
      if (message.ends_with('\n')) message.pop_back();
      findings.push_back(finding(proof, to_string(proof.verdict), "error", message));
    }
    for (const auto& [kind, message] : proof.warnings)
      findings.push_back(finding(proof, kind, "warning", fmt::format("{} {}", proof.rule, message)));
  }
  return sarif_log(kProofChecks, findings);
}

}  // namespace tenet::cli
