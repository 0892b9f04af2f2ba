#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>

#include "verify/prover/prover.h"

namespace tenet {
namespace {

using Entries = std::vector<Counterexample::Entry>;

constexpr size_t kLineWidth = 100;

std::string line_of(const Entries& entries, std::string_view separator) {
  std::string line;
  for (const auto& [expression, value, wrapped] : entries) {
    if (!line.empty()) line += separator;
    line += expression == value ? value : fmt::format("{} = {}", expression, value);
    if (wrapped) line += " (wrapped)";
  }
  return line;
}

std::string steps_of(const Counterexample& example) {
  const size_t widest =
      std::max(line_of(example.source, "   ").size(), line_of(example.result, "   ").size());
  const std::string_view separator = widest <= kLineWidth ? "   " : "\n          ";
  return fmt::format("  source  {}\n  result  {}\n", line_of(example.source, separator),
                     line_of(example.result, separator));
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array kNames = {"proved", "bounded", "unknown", "vacuous", "refuted"};
  return kNames[static_cast<size_t>(verdict)];
}

std::string describe(const Rule& rule, const Judgement& judgement) {
  std::string text = fmt::format("{}: {}: {}", rule.where(), judgement.verdict, rule.name());
  if (judgement.verdict <= Verdict::Bounded) {
    if (judgement.max_rank) text += fmt::format(" up to rank {}", *judgement.max_rank);
    return text + (judgement.over_reals ? " over the reals\n" : "\n");
  }
  text += fmt::format("{}{}\n  {}\n", judgement.types.empty() ? "" : " at ", judgement.types, rule.text());
  if (!judgement.counterexample)
    return text + fmt::format("  {}\n", absl::StrReplaceAll(judgement.reason, {{"\n", "\n  "}}));
  const Counterexample& example = *judgement.counterexample;
  if (!example.values.empty()) text += fmt::format("  with {}\n", line_of(example.values, ", "));
  return text + steps_of(example);
}

}  // namespace tenet
