#pragma once

// A rule while it is being edited. An edit puts text in place of terms, and the parser then checks it.

#include <set>

#include "rules/language/rule.h"

namespace tenet::fuzz {

class RuleDraft {
 public:
  RuleDraft(const RuleInstance& instance, Licences needs);

  RuleInstance rule;
  DType type;  ///< the rule's own
  Licences needs;
  /// Whole clauses that follow those of `rule`, such as "if c > 0".
  std::vector<std::string> added;

  /// In brackets, and with every variable annotated that needs it, so that it can stand anywhere.
  std::string spell(const Term& term) const;
  std::string spell(int variable) const;
  /// The term becomes this text.
  void replace(Term& place, const std::string& text);

  /// A name that the rule does not use: the stem and a digit. It is annotated if `dtype` needs it.
  std::string fresh_name(char stem, std::optional<DType> dtype = std::nullopt);

  /// Every term of the rule, each after its operands.
  std::vector<Term*> places();

  /// The rule's line in a `.rules` file. With `other_type`, it stands for that type too.
  std::string text(std::string_view name, std::optional<DType> other_type = std::nullopt) const;

  /// The draft as the parser reads it, or nothing if it is no rule.
  std::optional<RuleDraft> checked() const;

 private:
  std::string annotated(const Term& term) const;

  std::set<std::string> names_;
};

/// The term and those within it, each after its operands.
std::vector<Term*> places_in(Term& term);

/// The text of a `.rules` file that holds these lines.
std::string rules_file(std::span<const std::string> lines);

}  // namespace tenet::fuzz
