#pragma once

#include "rules/language/rule.h"

namespace tenet {

/// One query about a rule instance.
struct Obligation {
  std::string subject;  ///< for people: what a solution would be
  std::string status;   ///< as SMT-LIB spells it: sat, unsat or unknown
  std::string script;
};

/// `instance` is one of the rule's. Writes each as DIRECTORY/RULE.TYPES.N.smt2, with the rule and its place
/// in a comment. Throws InputError.
void export_obligations(const std::string& directory, const Rule& rule, const RuleInstance& instance,
                        std::span<const Obligation> obligations);

}  // namespace tenet
