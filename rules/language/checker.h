#pragma once

// From a rule as written to a RuleInstance.

#include "rules/language/definitions.h"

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
  size_t offset;     ///< of that
};

struct RuleSyntax {
  std::vector<Expr> patterns;  ///< one for each output
  std::vector<Expr> results;   ///< likewise
  std::vector<ProposalSyntax> proposals;
  std::vector<LetSyntax> lets;
  std::vector<Expr> given;
  std::vector<ClauseSyntax> guard;
  Licences needs;
  Definitions functions;  ///< those that it calls
  RuleContext context;
};

/// Reads from the pattern on. The clauses may come in any order. Throws LocatedError.
RuleSyntax parse_body(Tokens& tokens, const RuleContext& context, std::span<const TypeWords> types);

/// Parses the text again, of a rule that was not imported.
RuleSyntax syntax_of(const Rule& rule);

/// Resolves names, and infers types and rank classes. The first choice is the rule's type.
/// Gives an instance for each output, or none if a clause about widths alone is false. Throws InputError with
/// the place of each error.
std::vector<RuleInstance> check_rule(const RuleSyntax& syntax, std::span<const TypeChoice> types);

/// The end of a message about a word that is not one of a few names: the nearest of them, or else them all.
std::string nearest_or_all(std::string_view word, std::span<const std::string_view> names);

}  // namespace tenet
