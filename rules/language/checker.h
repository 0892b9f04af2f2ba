#pragma once

// From a rule as written to a RuleInstance.

#include "ir/text/expression.h"
#include "rules/language/rule.h"

namespace tenet {

/// `with results = call`.
struct ProposalSyntax {
  std::vector<Token> results;
  Expr call;
};

/// `let name = value`.
struct LetSyntax {
  Token name;
  Expr value;
};

/// One condition of an `if`.
struct ClauseSyntax {
  Expr condition;
  std::string text;  ///< as written
};

struct RuleSyntax {
  std::vector<Expr> patterns;  ///< one for each output
  std::vector<Expr> results;   ///< likewise
  std::vector<ProposalSyntax> proposals;
  std::vector<LetSyntax> lets;
  std::vector<Expr> given;
  std::vector<ClauseSyntax> guard;
  Licences needs;
};

/// Parses the rule's text again.
RuleSyntax syntax_of(const Rule& rule);

/// One choice for the `T` of `for T in ints`. A plain `for ints` has no name.
struct TypeChoice {
  std::string_view name;
  DType dtype;
};

/// Resolves names, and infers types and rank classes. The first choice is the rule's type.
/// Gives an instance for each output. Throws InputError with the place of each error.
std::vector<RuleInstance> check_rule(const RuleSyntax& syntax, std::span<const TypeChoice> types);

/// The end of a message about a word that is not one of a few names: the nearest of them, or else them all.
std::string nearest_or_all(std::string_view word, std::span<const std::string_view> names);

}  // namespace tenet
