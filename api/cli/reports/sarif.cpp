#include <array>
#include <cctype>
#include <filesystem>

#include "api/cli/reports/proofs.h"

namespace tenet::cli {
namespace {

/// What SARIF calls a rule: a kind of finding.
struct SarifCheck {
  const char* id;
  const char* level;
  const char* summary;
  const char* help;
};

constexpr std::array<SarifCheck, 7> kChecks = {{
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

Json text_of(std::string_view text) { return {{"text", text}}; }

/// Code scanning wants paths from the repository's root, which is where CI runs commands.
std::string uri_of(const std::string& file) {
  std::filesystem::path path = std::filesystem::path(file).lexically_normal();
  std::error_code no_folder;
  const std::filesystem::path relative = path.lexically_relative(std::filesystem::current_path(no_folder));
  if (path.is_absolute() && !relative.empty() && *relative.begin() != "..") path = relative;
  std::string uri = path.is_absolute() ? "file://" : "";
  for (const unsigned char byte : path.string()) {
    const bool is_plain = std::isalnum(byte) != 0 ||
                          std::string_view("/-._~").find(static_cast<char>(byte)) != std::string_view::npos;
    uri += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

Json finding(const Proof& proof, std::string_view id, const char* level, std::string_view message) {
  const RuleDefinition& where = proof.definition;
  const size_t name_length = proof.rule.size() - proof.rule.find('.') - 1;
  const Json region = {{"startLine", where.line},
                       {"startColumn", where.column},
                       {"endLine", where.line},
                       {"endColumn", where.column + name_length}};
  const Json artifact = {{"uri", uri_of(where.file)}};
  const Json place = {{"physicalLocation", {{"artifactLocation", artifact}, {"region", region}}}};
  return {{"ruleId", id},
          {"level", level},
          {"message", text_of(message)},
          {"locations", Json::array({place})},
          {"partialFingerprints", {{"ruleName/v1", proof.rule}}}};
}

Json driver() {
  Json::array_t checks;
  for (const auto& [id, level, summary, help] : kChecks) {
    checks.push_back({{"id", id},
                      {"shortDescription", text_of(summary)},
                      {"fullDescription", text_of(fmt::format("{}.", summary))},
                      {"help", text_of(help)},
                      {"defaultConfiguration", {{"level", level}}}});
  }
  return {{"name", "tenet"}, {"version", TENET_VERSION}, {"rules", checks}};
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
  const Json run = {
      {"tool", {{"driver", driver()}}}, {"columnKind", "unicodeCodePoints"}, {"results", findings}};
  return {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
          {"version", "2.1.0"},
          {"runs", Json::array({run})}};
}

}  // namespace tenet::cli
