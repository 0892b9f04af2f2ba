#pragma once

// Warnings about a set of rules that a proof of each rule cannot give. See docs/tables.md.

#include <span>
#include <string>
#include <vector>

#include "rules/language/rule.h"

namespace tenet {

struct RuleWarning {
  enum class Kind : uint8_t {
    MayNotTerminate,  ///< no reduction order was found in which this rule and the others all decrease
    NeverFires,       ///< certain, wherever these rules run together in this order
  };

  const Rule* rule;
  Kind kind;
  /// Says why, as a clause that can follow "NAME may not terminate: " or "NAME never fires: ".
  std::string message;
};

/// Judges rules that run together, given in the order in which they are tried. Gives at most one warning
/// for each rule, in that order.
std::vector<RuleWarning> lint_rules(std::span<const Rule* const> rules);

}  // namespace tenet
