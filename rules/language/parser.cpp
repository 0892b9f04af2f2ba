// The statements of a `.rules` file: table headers and rules.

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "rules/language/checker.h"
#include "rules/language/term_kinds.h"
#include "support/limits.h"
#include "support/suggest.h"

namespace tenet {
namespace {

constexpr size_t kMaxTypeNames = 3;
constexpr size_t kMaxOutputs = 4;
/// The matcher recurses once for each term of a pattern.
constexpr size_t kMaxPatternTerms = 500;

using TypeRanges = std::vector<TypeRange>;

bool belongs_to(DType type, std::string_view word) {
  if (word == "ints") return is_machine_int(type);
  if (word == "signed") return is_signed(type);
  if (word == "unsigned") return is_unsigned(type);
  if (word == "floats") return is_float(type);
  return word == "any" || word == name_of(type);
}

void start_named_range(Tokens& tokens, TypeRanges& ranges) {
  const Token& name = tokens.expect_name("a name for the type");
  if (!ranges.empty() && ranges[0].name.empty())
    fail_at(name.where, "name every type, as in `T in ints, U in ints`");
  if (!types_named(name.text).empty() || std::ranges::count(ranges, name.text, &TypeRange::name) != 0) {
    fail_at(name.where, "`{}` already names a type", name.text);
  }
  if (ranges.size() == kMaxTypeNames) fail_at(name.where, "a rule names at most {} types", kMaxTypeNames);
  ranges.push_back({name.text});
  tokens.expect("in");
}

/// Reads a `for` clause, if one comes next.
TypeRanges parse_for(Tokens& tokens) {
  TypeRanges ranges;
  if (!tokens.accept("for")) return ranges;
  do {
    if (tokens.at("in", 1)) start_named_range(tokens, ranges);
    if (ranges.empty()) ranges.emplace_back();
    const Token& word = tokens.expect_name("a type");
    const std::vector<DType> named = types_named(word.text);
    if (named.empty()) {
      std::vector<std::string_view> names = {"ints", "signed", "unsigned", "floats", "any"};
      for (const DType type : types_named("any")) names.push_back(name_of(type));
      fail_at(word.where, "`{}` is neither a type nor one of ints, signed, unsigned, floats and any{}",
              word.text, did_you_mean(word.text, names));
    }
    std::vector<DType>& types = ranges.back().types;
    for (const DType type : named) {
      if (std::ranges::count(types, type) == 0) types.push_back(type);
    }
  } while (tokens.accept(","));
  return ranges;
}

Licence parse_licence(Tokens& tokens) {
  const Token& word = tokens.expect_name("a licence");
  if (const auto licence = licence_named(word.text)) return *licence;
  const std::vector<std::string_view> names = names_of(granted_by(MathMode::Fast));
  fail_at(word.where, "there is no licence `{}`{}", word.text, nearest_or_all(word.text, names));
}

/// Makes each `concat(a, b, d, k)` the balanced tree of pairs that programs hold for it.
void pair_up_concats(Expr& expr) {
  if (expr.kind == Expr::Kind::Call && expr.text == "concat" && expr.operands.size() > 3) {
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
Expr parse_value(Tokens& tokens, std::string_view meant = "==") {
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
  pair_up_concats(value);
  return value;
}

bool has_arrow(const Tokens& tokens) {
  for (size_t ahead = 0;; ++ahead) {
    if (tokens.at("=>", ahead)) return true;
    if (tokens.peek(ahead).kind == Token::Kind::End) return false;
  }
}

ProposalSyntax parse_proposal(Tokens& tokens) {
  ProposalSyntax proposal;
  do {
    proposal.results.push_back(tokens.expect_name("a name"));
  } while (tokens.accept(","));
  tokens.expect("=");
  proposal.call = parse_value(tokens);
  if (proposal.call.kind != Expr::Kind::Call)
    fail_at(proposal.call.where, "expected a call, as in `split(x, c)`");
  return proposal;
}

LetSyntax parse_let(Tokens& tokens) {
  const Token& name = tokens.expect_name("a name");
  tokens.expect("=");
  return {name, parse_value(tokens)};
}

size_t term_count(const Expr& expr) {
  size_t count = 1;
  for (const Expr& operand : expr.operands) count += term_count(operand);
  return count;
}

/// The text between two places, without comments and line breaks, and with no more than two spaces in a row.
std::string one_line(const Location& from, const Location& to) {
  std::string line;
  bool in_comment = false;
  for (const char c : std::string_view(from.file->text).substr(from.offset, to.offset - from.offset)) {
    in_comment = c == '#' || (in_comment && c != '\n');
    const bool blank = in_comment || c <= ' ';
    if (!blank || !line.ends_with("  ")) line += blank ? ' ' : c;
  }
  return line;
}

ClauseSyntax parse_clause(Tokens& tokens) {
  const Location start = tokens.peek().where;
  Expr condition = parse_value(tokens);
  return {std::move(condition),
          std::string(absl::StripAsciiWhitespace(one_line(start, tokens.peek().where)))};
}

/// Adds the outputs that an expression stands for: two for `split(t, k, n)`, and otherwise itself.
void add_outputs(Expr value, std::vector<Expr>& outputs) {
  if (value.kind == Expr::Kind::Call && value.text == "split" && value.operands.size() == 3) {
    outputs.emplace_back(value).text = "head";
    value.text = "tail";
  }
  outputs.push_back(std::move(value));
}

void parse_sides(Tokens& tokens, RuleSyntax& syntax) {
  do {
    add_outputs(parse_value(tokens, has_arrow(tokens) ? "==" : "=>"), syntax.patterns);
    const Expr& pattern = syntax.patterns.back();
    if (term_count(pattern) > kMaxPatternTerms)
      fail_at(pattern.where, "this pattern has more than {} terms", kMaxPatternTerms);
    if (syntax.patterns.size() > kMaxOutputs)
      fail_at(pattern.where, "a rule has at most {} outputs", kMaxOutputs);
  } while (tokens.accept(","));
  tokens.expect("=>");
  do {
    add_outputs(parse_value(tokens), syntax.results);
  } while (syntax.patterns.size() > 1 && tokens.accept(","));
  if (syntax.results.size() != syntax.patterns.size()) {
    fail_at(syntax.results.back().where, "the rule has {} pattern(s), but {} result(s)",
            syntax.patterns.size(), syntax.results.size());
  }
}

/// Reads from the pattern on. The clauses may come in any order.
RuleSyntax parse_body(Tokens& tokens) {
  RuleSyntax syntax;
  parse_sides(tokens, syntax);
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
      if (keyword == "if") syntax.guard.push_back(parse_clause(tokens));
      if (keyword == "with") syntax.proposals.push_back(parse_proposal(tokens));
      if (keyword == "let") syntax.lets.push_back(parse_let(tokens));
      if (keyword == "given") syntax.given.push_back(parse_value(tokens));
      if (keyword == "needs") syntax.needs.add(parse_licence(tokens));
    } while (tokens.accept(","));
  }
  return syntax;
}

/// Checks the rule at every choice of the types that `chosen` does not yet hold.
void instantiate(const RuleSyntax& syntax, const TypeRanges& ranges, std::vector<TypeChoice>& chosen,
                 std::vector<RuleInstance>& instances) {
  if (chosen.size() == ranges.size()) {
    std::ranges::move(check_rule(syntax, chosen), std::back_inserter(instances));
    return;
  }
  const TypeRange& range = ranges[chosen.size()];
  for (const DType type : range.types) {
    chosen.push_back({range.name, type});
    instantiate(syntax, ranges, chosen, instances);
    chosen.pop_back();
  }
}

}  // namespace

std::vector<DType> types_named(std::string_view word) {
  std::vector<DType> types(kMachineTypes.begin(), kMachineTypes.end());
  types.push_back(DType::Index);
  std::erase_if(types, [&](DType type) { return !belongs_to(type, word); });
  return types;
}

RuleSyntax syntax_of(const Rule& rule) {
  Tokens tokens = split_statements({rule.name(), rule.text()}).at(0);
  return parse_body(tokens);
}

class RuleParser {
 public:
  std::vector<Rule> parse(SourceFile file) {
    for (Tokens& tokens : split_statements(std::move(file))) {
      try {
        const bool is_header = tokens.at("table") && !tokens.at(":", 1);
        is_header ? header(tokens) : rule(tokens);
      } catch (const InputError& error) {
        errors_.emplace_back(error.what());
      }
      if (errors_.size() >= kMaxErrors) break;
    }
    if (!errors_.empty()) fail("{}", fmt::join(errors_, "\n"));
    return std::move(rules_);
  }

 private:
  void header(Tokens& tokens) {
    header_failed_ = true;
    table_types_.clear();
    tokens.expect("table");
    if (tokens.at("for")) tokens.fail_expecting("the table's name");
    table_ = tokens.expect_name("the table's name").text;
    table_types_ = parse_for(tokens);
    tokens.expect_end();
    header_failed_ = false;
  }

  void rule(Tokens& tokens) {
    const Token& name = tokens.expect_name("a rule's name, or `table`");
    const TypeRanges own_types = parse_for(tokens);
    if (!tokens.accept(":")) tokens.fail_expecting("`:` after the rule's name and types");
    const Location start = tokens.peek().where;
    const RuleSyntax syntax = parse_body(tokens);

    const TypeRanges& types = own_types.empty() ? table_types_ : own_types;
    if (header_failed_ && types.empty()) return;  // the one error has been reported
    if (table_.empty() && !header_failed_) fail_at(name.where, "a rule needs a `table NAME` line above it");
    if (types.empty()) fail_at(name.where, "neither this rule nor its table has `for TYPES`");

    Rule rule;
    rule.name_ = fmt::format("{}.{}", table_, name.text);
    rule.where_ = name.where;
    rule.text_ = one_line(start, tokens.peek().where);
    rule.needs_ = syntax.needs;
    rule.types_ = types;
    if (const auto [first, is_new] = places_.emplace(rule.name_, name.where); !is_new) {
      const std::string message =
          fmt::format("`{}` is already defined on line {}", rule.name_, first->second.line());
      errors_.emplace_back(LocatedError(name.where, message).what());
    }
    size_t choices = syntax.patterns.size();
    for (const TypeRange& range : types) choices *= range.types.size();
    rule.instances_.reserve(choices);
    std::vector<TypeChoice> chosen;
    instantiate(syntax, types, chosen, rule.instances_);
    const auto is_reduction = [](const Term& root) {
      return root.kind == Term::Kind::Fold || reduces_a_tensor(root);
    };
    if (!rule.needs_.empty() && granted_by(MathMode::Default).covers(rule.needs_) &&
        !std::ranges::all_of(rule.instances_, is_reduction, &RuleInstance::pattern)) {
      fail_at(start,
              "`--math default` grants these licences inside reductions only, so the pattern must be one");
    }
    rules_.push_back(std::move(rule));
  }

  std::string table_;
  TypeRanges table_types_;
  bool header_failed_ = false;
  std::unordered_map<std::string, Location> places_;
  std::vector<Rule> rules_;
  std::vector<std::string> errors_;
};

std::vector<Rule> parse_rules(SourceFile file) { return RuleParser().parse(std::move(file)); }

}  // namespace tenet
