#pragma once

#include "rules/engine/rewriter.h"

namespace tenet::testing {

struct Firing {
  UOp before;
  UOp after;
};

/// The first firing of `rule`, after which rewriting stops.
inline std::optional<Firing> first_firing(const RuleSet& rules, const Rule& rule, UOp root) {
  struct Stop : std::exception {};
  std::optional<Firing> firing;
  try {
    Rewriter(rules, [&](const Rule& fired, UOp before, UOp after) {
      if (&fired != &rule) return;
      firing = {before, after};
      throw Stop();
    }).rewrite(root);
  } catch (const Stop&) {
    return firing;
  }
  return std::nullopt;
}

}  // namespace tenet::testing
