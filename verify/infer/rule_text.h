#pragma once

// A rule as it was written. Guards are tried as text, so what is suggested is what was parsed and proved.

#include <optional>

#include "ir/text/expression.h"
#include "rules/language/rule.h"

namespace tenet::infer {

class RuleText {
 public:
  explicit RuleText(const Rule& rule);

  const Expr& pattern() const { return pattern_; }
  const Expr& result() const { return result_; }
  /// The right sides of its `let` clauses.
  const std::vector<Expr>& definitions() const { return definitions_; }
  /// The clauses of the rule's own guard.
  const std::vector<std::string>& clauses() const { return clauses_; }

  /// The rule with `ending`, such as "if x > 0", after it. Gives nothing if that is not a valid rule.
  std::optional<Rule> ending_in(std::string_view ending) const;

 private:
  void read_item(std::string_view keyword, Tokens& tokens);
  std::string statements_;  ///< the table's header and the rule
  Expr pattern_;
  Expr result_;
  std::vector<Expr> definitions_;
  std::vector<std::string> clauses_;
};

/// A part of a pattern or a result, as a guard would spell it: with no `..` and no annotations.
std::string spell(const Expr& expr);

/// The same, in brackets if it is an operator.
std::string spell_operand(const Expr& expr);

}  // namespace tenet::infer
