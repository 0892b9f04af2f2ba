#include "api/cli/reports/proofs.h"

namespace tenet::cli {
namespace {

constexpr std::string_view kIntroduction = R"(# Rules and their proofs

`tenet prove --markdown FILE` writes this page. A rule is proved at each of its types, for all values and bit
for bit, unless its row says otherwise.

| Scope | Meaning |
|---|---|
| at any rank | for tensors of every rank and size |
| up to rank N | for tensors of every size up to that rank |
| at any extent | for reductions of every extent that the guard allows, by induction where that is needed |
| over the reals | rounding is ignored, as the rule's licence allows |
)";

std::string as_code(std::string_view text) {
  std::string code = "`";
  for (const char c : text) {
    if (c == '|') code += '\\';
    if (c != ' ' || !code.ends_with(' ')) code += c;
  }
  return code + '`';
}

}  // namespace

std::string markdown_report(std::span<const Proof> proofs) {
  std::string page(kIntroduction);
  for (const auto& [name, table] : by_table(proofs)) {
    page +=
        fmt::format("\n## {}\n\n| Rule | Text | Types | Licences | Scope |\n|---|---|---|---|---|\n", name);
    for (const Proof& proof : table) {
      const RuleDefinition& rule = proof.definition;
      page += fmt::format("| `{}` | {} | {} | {} | {} |\n", proof.rule, as_code(rule.text), rule.types,
                          rule.licences,
                          proof.verdict > Verdict::Bounded ? "**" + proof.scope + "**" : proof.scope);
    }
  }
  return page;
}

}  // namespace tenet::cli
