#include "verify/prover/export.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cctype>

namespace tenet {
namespace {

/// A file's name could otherwise end the comment that holds it.
std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return text;
}

}  // namespace

void export_obligations(const std::string& directory, const Rule& rule, const RuleInstance& instance,
                        std::span<const Obligation> obligations) {
  // The cases of an imported rule have long labels, which may repeat.
  const std::string part = rule.translation() == nullptr
                               ? absl::StrReplaceAll(instance.types, {{" ", ""}})
                               : fmt::format("case{}", &instance - rule.instances().data() + 1);
  int number = 0;
  for (const auto& [subject, status, script] : obligations) {
    write_file(
        fmt::format("{}/{}.{}.{}.smt2", directory, rule.name(), part, ++number),
        fmt::format("; {}: {} at {}\n; {}\n; A solution is {}.\n(set-logic ALL)\n(set-info :status {})\n{}",
                    on_one_line(format_as(rule.where())), rule.name(), instance.types, rule.text(), subject,
                    status, script));
  }
}

}  // namespace tenet
