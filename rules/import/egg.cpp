// Reads the rewrites of egg and egglog. An op is the prelude's `fn` of the same name.

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "rules/import/importer.h"
#include "rules/import/sexpr.h"
#include "rules/language/definitions.h"

namespace tenet {
namespace {

/// How an op that is a symbol is written.
struct Symbol {
  std::string_view text;
  size_t arity;
  std::string_view function;  ///< which the prelude may define, for an op of an egg language
  std::string_view otherwise;
};

constexpr auto kSymbols = std::to_array<Symbol>({
    {"+", 2, "add", "{} + {}"},     {"-", 2, "sub", "{} - {}"},   {"-", 1, "neg", "-{}"},
    {"*", 2, "mul", "{} * {}"},     {"/", 2, "div", "{} / {}"},   {"%", 2, "rem", "truncmod({}, {})"},
    {"<<", 2, "shl", "{} << {}"},   {">>", 2, "shr", "{} >> {}"}, {"&", 2, "and_", "{} & {}"},
    {"|", 2, "or_", "{} | {}"},     {"^", 2, "xor", "{} ^ {}"},   {"~", 1, "not_", "~{}"},
    {"&&", 2, "and_", "{} and {}"}, {"||", 2, "or_", "{} or {}"}, {"!", 1, "not_", "not {}"},
    {"<", 2, "lt", "{} < {}"},      {"<=", 2, "le", "{} <= {}"},  {">", 2, "gt", "{} > {}"},
    {">=", 2, "ge", "{} >= {}"},    {"=", 2, "eq", "{} == {}"},   {"==", 2, "eq", "{} == {}"},
    {"!=", 2, "ne", "{} != {}"},
});

/// What an egglog program has declared so far.
struct Globals {
  std::map<std::string, Sexpr, std::less<>> values;
  std::map<std::string, std::vector<Sexpr>, std::less<>> parameter_sorts;  ///< by constructor
};

struct Rewrite {
  Sexpr left;
  Sexpr right;
  std::vector<Sexpr> conditions;
  bool goes_both_ways = false;
  std::string obstacle;
};

bool is_literal(const Sexpr& atom) {
  return atom.is("true") || atom.is("false") ||
         absl::ascii_isdigit(atom.text[atom.text.size() > 1 && atom.text[0] == '-' ? 1 : 0]);
}

bool has_marked_variable(const Sexpr& form) {
  return (form.is_atom() && form.text[0] == '?') || std::ranges::any_of(form.items, has_marked_variable);
}

/// Puts one rewrite into the rule language.
class EggTranslator {
 public:
  /// In egglog a symbol is a primitive and any other atom is a variable. In egg both are ops of the language.
  EggTranslator(const Prelude& prelude, Globals globals, bool is_egglog)
      : prelude_(prelude), globals_(std::move(globals)), is_egglog_(is_egglog) {}

  ImportedCase translated(const Sexpr& left, const Sexpr& right, std::span<const Sexpr> conditions) {
    std::vector<const Sexpr*> tests;
    for (const Sexpr& condition : conditions) {
      if (!take_definition(condition)) tests.push_back(&condition);
    }
    const std::string pattern = term(left);
    const std::string result = term(right);
    for (const Sexpr* test : tests) {
      // Two e-classes that have not been merged may still be equal.
      if (is_egglog_ && test->head() == "!=" &&
          std::ranges::none_of(test->arguments(), std::bind_front(&EggTranslator::is_primitive, this)))
        continue;
      const std::string clause = term(*test);
      clauses_.push_back(clause);
    }
    return {types(), fmt::format("{} => {}{}{}", pattern, result, clauses_.empty() ? "" : " if ",
                                 fmt::join(clauses_, ", "))};
  }

 private:
  static constexpr int kMaxTerms = 2000;

  const Overloads* defined(std::string_view name) {
    const Overloads* found =
        prelude_.context.definitions ? prelude_.context.definitions->find(name) : nullptr;
    if (found != nullptr && first_op_ == nullptr) first_op_ = found->front().get();
    return found;
  }

  bool defined_for_egglog(const std::string& name) const {
    return prelude_.context.definitions && prelude_.context.definitions->find("egglog_" + name) != nullptr;
  }

  bool is_variable(const Sexpr& form) const {
    return form.is_atom() && !is_literal(form) && !globals_.values.contains(form.text) &&
           (is_egglog_ || form.text[0] == '?');
  }

  bool is_primitive(const Sexpr& form) const {
    return form.is_atom() ? is_literal(form) || numbers_.contains(form.text)
                          : std::ranges::count(kSymbols, form.head(), &Symbol::text) != 0;
  }

  /// Whether the fact is `(= x e)` or `(= e x)`. Then `e` stands for `x`, in the pattern too.
  bool take_definition(const Sexpr& fact) {
    if (!is_egglog_ || fact.head() != "=" || fact.items.size() != 3) return false;
    const size_t name = is_variable(fact.items[1]) ? 1 : 2;
    return is_variable(fact.items[name]) &&
           globals_.values.emplace(fact.items[name].text, fact.items[3 - name]).second;
  }

  std::string term(const Sexpr& form) {
    if (++terms_ > kMaxTerms) throw Unreadable("it is too large, or defines a name by itself");
    if (form.kind == Sexpr::Kind::String) throw Unreadable(fmt::format("the string {} has no value", form));
    if (!form.is_atom()) return call(form);
    if (is_literal(form)) return form.text;
    if (const auto global = globals_.values.find(form.text); global != globals_.values.end())
      return term(global->second);
    if (!is_variable(form)) return call({Sexpr::Kind::List, "", {form}});
    // Names that differ must stay apart, though their spellings may not. Each `_` is a variable of its own.
    const std::string key = form.is("_") ? fmt::format("_ {}", terms_) : form.text;
    const auto [entry, is_new] =
        variables_.try_emplace(key, identifier_for(key.substr(key[0] == '?' ? 1 : 0)));
    const auto is_clash = [&](const auto& other) {
      return other.first != key && other.second == entry->second;
    };
    while (is_new && std::ranges::any_of(variables_, is_clash)) entry->second += '_';
    return entry->second;
  }

  void note_primitives(const Sexpr& call) {
    const auto sorts = globals_.parameter_sorts.find(call.head());
    for (size_t i = 0; sorts != globals_.parameter_sorts.end() &&
                       i < std::min(sorts->second.size(), call.arguments().size());
         ++i) {
      const Sexpr& sort = sorts->second[i];
      if (sort.is("i64") || sort.is("f64") || sort.is("bool")) numbers_.insert(call.arguments()[i].text);
    }
  }

  std::string call(const Sexpr& form) {
    if (form.head().empty()) throw Unreadable(fmt::format("{} names no op", form));
    const auto* symbol = std::ranges::find_if(kSymbols, [&](const Symbol& one) {
      return one.text == form.head() && one.arity == form.arguments().size();
    });
    const std::string name =
        symbol == kSymbols.end() ? identifier_for(form.head()) : std::string(symbol->function);
    const bool is_defined = (symbol == kSymbols.end() || !is_egglog_) && defined(name) != nullptr;
    note_primitives(form);
    std::vector<std::string> operands;
    for (const Sexpr& argument : form.arguments()) operands.push_back(term(argument));
    // Tenet's own op of the same name may mean something else, so only a symbol goes without a definition.
    if (symbol == kSymbols.end() && !is_defined &&
        !(is_egglog_ && (name == "min" || name == "max" || name == "abs")))
      throw Unreadable(fmt::format("the prelude defines no `{}`", name));
    if (symbol == kSymbols.end() || is_defined) return fmt::format("{}({})", name, fmt::join(operands, ", "));
    // The primitive fails on zero, and then the rule does not fire.
    if (is_egglog_ && (name == "div" || name == "rem")) clauses_.push_back(operands[1] + " != 0");
    if (is_egglog_ && defined_for_egglog(name))
      return fmt::format("egglog_{}({})", name, fmt::join(operands, ", "));
    return "(" + fmt::format(fmt::runtime(symbol->otherwise), operands.front(), operands.back()) + ")";
  }

  /// Those of the prelude's last table, or else those of the rule's first op.
  std::string types() const {
    std::vector<std::string> ranges;
    ranges.reserve(prelude_.types.size());
    for (const auto& [name, words] : prelude_.types)
      ranges.push_back(fmt::format("{}{}{}", name, name.empty() ? "" : " in ", fmt::join(words, ", ")));
    if (!ranges.empty()) return fmt::to_string(fmt::join(ranges, ", "));
    if (first_op_ == nullptr)
      throw Unreadable("nothing gives its types; end the prelude with `table NAME for TYPES`");
    return first_op_->types.empty() ? first_op_->result_type.text
                                    : fmt::to_string(fmt::join(first_op_->types[0].words, ", "));
  }

  const Prelude& prelude_;
  Globals globals_;
  std::set<std::string> numbers_;  ///< the variables that are primitives, and not e-classes
  bool is_egglog_;
  const FunctionSyntax* first_op_ = nullptr;
  std::map<std::string, std::string> variables_;
  std::vector<std::string> clauses_;
  int terms_ = 0;
};

auto cases_of(const Rewrite& rewrite, const Prelude& prelude, const Globals& globals, bool is_egglog) {
  return [=, &prelude] {
    if (!rewrite.obstacle.empty()) throw Unreadable(rewrite.obstacle);
    const auto one_way = [&](const Sexpr& from, const Sexpr& to) {
      return EggTranslator(prelude, globals, is_egglog).translated(from, to, rewrite.conditions);
    };
    std::vector cases = {one_way(rewrite.left, rewrite.right)};
    if (rewrite.goes_both_ways) cases.push_back(one_way(rewrite.right, rewrite.left));
    return cases;
  };
}

bool unites(const Sexpr& form) { return form.head() == "union" || std::ranges::any_of(form.items, unites); }

Rewrite egglog_rewrite(const Sexpr& form, std::string& name) {
  if (form.head() == "rule")
    return {.obstacle = "of egglog's commands, only `rewrite` and `birewrite` are read"};
  if (form.items.size() < 3) return {.obstacle = "it lacks a side"};
  Rewrite rewrite = {form.items[1], form.items[2], {}, form.head() == "birewrite"};
  for (size_t at = 3; at < form.items.size(); ++at) {
    const Sexpr& option = form.items[at];
    if (option.is(":subsume")) continue;
    if (++at == form.items.size() || (!option.is(":when") && !option.is(":name") && !option.is(":ruleset")))
      return {.obstacle = fmt::format("the option `{}` is not understood", option)};
    const Sexpr& value = form.items[at];
    if (option.is(":name")) name = value.text;
    if (!option.is(":when")) continue;
    const bool is_one_fact = value.kind != Sexpr::Kind::List || !value.head().empty();
    rewrite.conditions = is_one_fact ? std::vector{value} : value.items;
  }
  return rewrite;
}

/// Notes what a command declares. `push` and `pop` open and close scopes.
void follow(const Sexpr& command, std::vector<Globals>& scopes) {
  const std::string_view name = command.head();
  const std::span<const Sexpr> parts = command.arguments();
  Globals& globals = scopes.back();
  if (name == "let" && parts.size() == 2) globals.values.insert_or_assign(parts[0].text, parts[1]);
  if ((name == "constructor" || name == "function") && parts.size() >= 2)
    globals.parameter_sorts[parts[0].text] = parts[1].items;
  for (const Sexpr& variant : name == "datatype" ? parts : std::span<const Sexpr>())
    globals.parameter_sorts[std::string(variant.head())] = {variant.arguments().begin(),
                                                            variant.arguments().end()};
  if (name != "push" && name != "pop") return;
  constexpr size_t kMaxScopes = 100;
  size_t count = 1;
  if (!parts.empty() && !absl::SimpleAtoi(parts[0].text, &count)) count = 1;
  count = std::min(count, name == "push" ? kMaxScopes : scopes.size() - 1);
  scopes.resize(name == "push" ? scopes.size() + count : scopes.size() - count, Globals(globals));
}

std::vector<ForeignRule> egglog_rules(const std::shared_ptr<const SourceFile>& file, const Prelude& prelude) {
  std::vector<ForeignRule> rules;
  std::vector<Globals> scopes(1);
  for (const Sexpr& form : parse_sexprs({file})) {
    follow(form, scopes);
    if (form.head() != "rewrite" && form.head() != "birewrite" && !(form.head() == "rule" && unites(form)))
      continue;
    ForeignRule& rule =
        rules.emplace_back(ForeignRule{.where = {file, form.offset}, .text = fmt::to_string(form)});
    rule.cases =
        cases_of(egglog_rewrite(form, rule.name), prelude, scopes.back(), !has_marked_variable(form));
  }
  return rules;
}

/// Reads `rewrite!("name"; "left" => "right" if condition("?x"))`, from its bracket on.
class MacroReader {
 public:
  explicit MacroReader(const Location& start)
      : file_(start.file), rest_(std::string_view(file_->text).substr(start.offset + 1)) {}

  /// Throws Unreadable.
  Rewrite read(std::string& name) {
    name = string("its name is not a string");
    if (!accept(";")) throw Unreadable("no `;` follows its name");
    Rewrite rewrite = {.left = pattern("its left side is Rust code")};
    rewrite.goes_both_ways = accept("<=>");
    if (!rewrite.goes_both_ways && !accept("=>")) throw Unreadable("no arrow follows its left side");
    rewrite.right = pattern("its right side is Rust code");
    while (accept("if")) rewrite.conditions.push_back(condition());
    if (!accept(")") && !accept("]") && !accept("}")) throw Unreadable("it ends in Rust code");
    return rewrite;
  }

  size_t offset() const { return rest_.data() - file_->text.data(); }

 private:
  bool accept(std::string_view text) {
    while ((rest_ = absl::StripLeadingAsciiWhitespace(rest_)).starts_with("//"))
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    const bool is_next = rest_.starts_with(text);
    if (is_next) rest_.remove_prefix(text.size());
    return is_next;
  }

  std::string_view string(const char* otherwise) {
    const size_t length = accept("\"") ? rest_.find('"') : std::string::npos;
    if (length == std::string::npos) throw Unreadable(otherwise);
    return std::exchange(rest_, rest_.substr(length + 1)).substr(0, length);
  }

  Sexpr pattern(const char* otherwise) {
    const size_t length = string(otherwise).size();
    std::vector<Sexpr> forms = parse_sexprs({file_, offset() - length - 1}, offset() - 1);
    if (forms.size() != 1) throw Unreadable("a pattern is not one expression");
    return std::move(forms[0]);
  }

  Sexpr condition() {
    constexpr const char* kOtherwise = "a condition is not a call on patterns, such as `is_not_zero(\"?x\")`";
    accept("");
    const auto* end =
        std::ranges::find_if(rest_, [](char c) { return !absl::ascii_isalnum(c) && c != '_' && c != ':'; });
    const std::string name(rest_.begin(), end);
    rest_.remove_prefix(name.size());
    Sexpr call = {Sexpr::Kind::List, "", {{Sexpr::Kind::Atom, name == "ConditionEqual::parse" ? "=" : name}}};
    if (name.empty() || !accept("(")) throw Unreadable(kOtherwise);
    for (; !accept(")"); accept(",")) call.items.push_back(pattern(kOtherwise));
    return call;
  }

  std::shared_ptr<const SourceFile> file_;
  std::string_view rest_;
};

std::vector<ForeignRule> macro_rules(const std::shared_ptr<const SourceFile>& file, const Prelude& prelude) {
  const std::string_view text = file->text;
  std::vector<ForeignRule> rules;
  for (size_t mark = 0; (mark = text.find('!', mark + 1)) != std::string::npos;) {
    const std::string_view before = text.substr(0, mark);
    const std::string_view line = before.substr(before.rfind('\n') + 1);
    const size_t bracket = text.find_first_not_of(" \n", mark + 1);
    if ((!before.ends_with("rw") && !before.ends_with("rewrite")) || bracket == std::string::npos ||
        std::string_view("([{").find(text[bracket]) == std::string::npos ||
        absl::StripLeadingAsciiWhitespace(line).starts_with("//"))
      continue;
    if (const size_t opened = before.rfind("/*"); opened != std::string::npos &&
                                                  before.find("*/", opened) == std::string::npos &&
                                                  text.find("*/", mark) != std::string::npos &&
                                                  (opened == 0 || absl::ascii_isspace(before[opened - 1])))
      continue;
    const size_t start = mark - (before.ends_with("rw") ? 2 : 7);
    ForeignRule& rule = rules.emplace_back(ForeignRule{.where = {file, start}});
    MacroReader reader({file, bracket});
    Rewrite rewrite;
    try {
      rewrite = reader.read(rule.name);
    } catch (const Unreadable& error) {
      rewrite.obstacle = error.what();
    }
    const size_t end = rewrite.obstacle.empty() ? reader.offset() : text.find('\n', reader.offset());
    rule.text = fmt::to_string(fmt::join(
        absl::StrSplit(text.substr(start, end - start), absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty()), " "));
    rule.cases = cases_of(rewrite, prelude, {}, false);
  }
  return rules;
}

}  // namespace

std::vector<ForeignRule> egg_rules(SourceFile source, const Prelude& prelude) {
  const auto file = std::make_shared<const SourceFile>(std::move(source));
  std::vector<ForeignRule> rules = macro_rules(file, prelude);
  return rules.empty() && !file->name.ends_with(".rs") ? egglog_rules(file, prelude) : rules;
}

}  // namespace tenet
