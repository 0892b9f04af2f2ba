#include "api/cli/proof_reports.h"
#include "api/cli/proof_scope.h"
#include "api/cli/rule_files.h"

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

std::string markdown_report(std::span<const ProofResult> results) {
  std::string page(kIntroduction);
  for (const std::vector<ProofResult>& table : by_table(results)) {
    page += fmt::format("\n## {}\n\n| Rule | Text | Types | Licences | Scope |\n|---|---|---|---|---|\n",
                        table_of(*table[0].rule));
    for (const ProofResult& result : table) {
      const Rule& rule = *result.rule;
      const std::string scope = scope_of(rule, result.judgement);
      page += fmt::format("| `{}` | {} | {} | {} | {} |\n", rule.name(), as_code(rule.text()), types_of(rule),
                          licences_of(rule),
                          result.judgement.verdict > Verdict::Bounded ? "**" + scope + "**" : scope);
    }
  }
  return page;
}

}  // namespace tenet::cli
