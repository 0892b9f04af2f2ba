#pragma once

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "tests/rules/sandbox.h"

namespace tenet::testing {

struct Case {
  std::string rule;
  std::string before;
  std::string after;  ///< once all rules have come to rest
};

/// Each line of tests/cases/firings/TABLE.txt is `rule: before  =>  after`, over the names of a Sandbox.
/// `...` stands for a result whose shared parts make it too long to write out.
inline std::vector<Case> read_cases() {
  std::vector<Case> cases;
  for (const auto& file : std::filesystem::directory_iterator("tests/cases/firings")) {
    std::istringstream lines(read_file(file.path()));
    for (std::string line; std::getline(lines, line);) {
      if (line.empty() || line[0] == '#') continue;
      const size_t colon = line.find(": ");
      const size_t arrow = line.find("  =>  ");
      cases.push_back({fmt::format("{}.{}", file.path().stem().string(), line.substr(0, colon)),
                       line.substr(colon + 2, arrow - colon - 2), line.substr(arrow + 6)});
    }
  }
  return cases;
}

/// The rules that run together with this one.
inline std::vector<const Rule*> company_of(const Rule& rule) {
  for (const Phase phase : {Phase::Kernels, Phase::Tensors, Phase::Lowering, Phase::Machine}) {
    std::vector<const Rule*> rules = shipped_rules_of(phase);
    if (std::ranges::count(rules, &rule) != 0) return rules;
  }
  return {};
}

}  // namespace tenet::testing
