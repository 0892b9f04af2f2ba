// A rule from its pattern on: its sides and its clauses.

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <utility>

#include "rules/language/checker.h"
#include "support/suggest.h"

namespace tenet {
namespace {

constexpr size_t kMaxOutputs = 4;

Licence parse_licence(Tokens& tokens) {
  const Token& word = tokens.expect_name("a licence");
  if (const auto licence = licence_named(word.text)) return *licence;
  const std::vector<std::string_view> names = names_of(granted_by(MathMode::Fast));
  fail_at(word.where, "there is no licence `{}`{}", word.text, nearest_or_all(word.text, names));
}

/// Makes each `concat(a, b, d, k)` the balanced tree of pairs that programs hold for it.
void pair_up_concats(Expr& expr) {
  if (expr.kind == Expr::Kind::Call && expr.text == "concat" && !calls_a_function(expr) &&
      expr.operands.size() > 3) {
    const std::vector<Expr> all = std::exchange(expr.operands, {});
    const auto joined = [&](std::span<const Expr> parts) {
      if (parts.size() == 1) return parts[0];
      Expr call{.kind = expr.kind,
                .where = expr.where,
                .text = expr.text,
                .operands = {parts.begin(), parts.end()}};
      call.operands.push_back(all.back());
      return call;
    };
    const std::span parts = std::span(all).first(all.size() - 1);
    const size_t half = (parts.size() + 1) / 2;
    expr.operands = {joined(parts.first(half)), joined(parts.subspan(half)), all.back()};
  }
  for (Expr& operand : expr.operands) pair_up_concats(operand);
}

/// Reads an expression, and explains a `=` that stands in it or after it. `meant` is what would fit after it.
Expr parse_value(Tokens& tokens, CallResolver& calls, std::string_view meant = "==") {
  const auto refuse_equals = [&](std::string_view other) {
    if (tokens.at("=")) fail_at(tokens.peek().where, "`=` only defines a name; did you mean `{}`?", other);
  };
  Expr value;
  try {
    value = parse_expression(tokens);
  } catch (const LocatedError&) {
    refuse_equals("==");
    throw;
  }
  refuse_equals(meant);
  calls.resolve(value);
  pair_up_concats(value);
  return value;
}

bool has_arrow(const Tokens& tokens) {
  for (size_t ahead = 0;; ++ahead) {
    if (tokens.at("=>", ahead)) return true;
    if (tokens.peek(ahead).kind == Token::Kind::End) return false;
  }
}

ProposalSyntax parse_proposal(Tokens& tokens, CallResolver& calls) {
  ProposalSyntax proposal;
  do {
    proposal.results.push_back(tokens.expect_name("a name"));
  } while (tokens.accept(","));
  tokens.expect("=");
  proposal.call = parse_value(tokens, calls);
  if (proposal.call.kind != Expr::Kind::Call)
    fail_at(proposal.call.where, "expected a call, as in `split(x, c)`");
  return proposal;
}

LetSyntax parse_let(Tokens& tokens, CallResolver& calls) {
  const Token& name = tokens.expect_name("a name");
  tokens.expect("=");
  return {name, parse_value(tokens, calls)};
}

size_t term_count(const Expr& expr) {
  size_t count = 1;
  for (const Expr& operand : expr.operands) count += term_count(operand);
  return count;
}

ClauseSyntax parse_clause(Tokens& tokens, CallResolver& calls) {
  const Location start = tokens.peek().where;
  Expr condition = parse_value(tokens, calls);
  return {std::move(condition), std::string(absl::StripAsciiWhitespace(one_line(start, tokens.peek().where))),
          start.offset};
}

/// Adds the outputs that an expression stands for: two for `split(t, k, n)`, and otherwise itself.
void add_outputs(Expr value, std::vector<Expr>& outputs) {
  if (value.kind == Expr::Kind::Call && value.text == "split" && !calls_a_function(value) &&
      value.operands.size() == 3) {
    outputs.emplace_back(value).text = "head";
    value.text = "tail";
  }
  outputs.push_back(std::move(value));
}

void parse_sides(Tokens& tokens, CallResolver& calls, RuleSyntax& syntax) {
  do {
    add_outputs(parse_value(tokens, calls, has_arrow(tokens) ? "==" : "=>"), syntax.patterns);
    const Expr& pattern = syntax.patterns.back();
    if (term_count(pattern) > kMaxPatternTerms)
      fail_at(pattern.where, "this pattern has more than {} terms", kMaxPatternTerms);
    if (syntax.patterns.size() > kMaxOutputs)
      fail_at(pattern.where, "a rule has at most {} outputs", kMaxOutputs);
  } while (tokens.accept(","));
  tokens.expect("=>");
  do {
    add_outputs(parse_value(tokens, calls), syntax.results);
  } while (syntax.patterns.size() > 1 && tokens.accept(","));
  if (syntax.results.size() != syntax.patterns.size()) {
    fail_at(syntax.results.back().where, "the rule has {} pattern(s), but {} result(s)",
            syntax.patterns.size(), syntax.results.size());
  }
}

}  // namespace

RuleSyntax parse_body(Tokens& tokens, const RuleContext& context, std::span<const TypeWords> types) {
  RuleSyntax syntax{.context = context};
  CallResolver calls(context.definitions.get(), types, true);
  parse_sides(tokens, calls, syntax);
  while (!tokens.at_end()) {
    constexpr std::array<std::string_view, 5> kKeywords = {"if", "with", "let", "needs", "given"};
    if (std::ranges::none_of(kKeywords, [&](std::string_view keyword) { return tokens.at(keyword); })) {
      const Token& word = tokens.peek();
      const std::string nearest = word.kind == Token::Kind::Name ? did_you_mean(word.text, kKeywords) : "";
      if (!nearest.empty()) fail_at(word.where, "a rule has no clause `{}`{}", word.text, nearest);
      tokens.fail_expecting("`if`, `with`, `let`, `given`, `needs` or the end of the rule");
    }
    const std::string& keyword = tokens.next().text;
    do {
      if (keyword == "if") syntax.guard.push_back(parse_clause(tokens, calls));
      if (keyword == "with") syntax.proposals.push_back(parse_proposal(tokens, calls));
      if (keyword == "let") syntax.lets.push_back(parse_let(tokens, calls));
      if (keyword == "given") syntax.given.push_back(parse_value(tokens, calls));
      if (keyword == "needs") syntax.needs.add(parse_licence(tokens));
    } while (tokens.accept(","));
  }
  syntax.functions = calls.called();
  return syntax;
}

RuleSyntax syntax_of(const Rule& rule) {
  Tokens tokens = split_statements({rule.name(), rule.text()}).at(0);
  std::vector<TypeWords> types;
  for (const TypeRange& range : rule.types()) types.push_back({range.name});
  return parse_body(tokens, rule.context(), types);
}

}  // namespace tenet
