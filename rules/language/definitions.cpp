#include "rules/language/definitions.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "ir/text/function.h"
#include "rules/engine/proposers.h"
#include "rules/language/term_kinds.h"

namespace tenet {
namespace {

constexpr int kMaxCallDepth = 32;

bool is_built_in(std::string_view name) {
  return op_named(name) || named_op(name) != nullptr || reduce_kind_named(name) ||
         proposer_named(name) != nullptr || std::ranges::count(kPlainForms, name) != 0 ||
         std::ranges::count(kSpecialForms, name, &SpecialForm::name) != 0;
}

std::string fingerprint_of(const Overloads& overloads) {
  std::string bytes;
  for (const auto& function : overloads) bytes += bytes_of(function->digest);
  return bytes;
}

std::string text_since(const Location& start, const Tokens& tokens) {
  return std::string(absl::StripAsciiWhitespace(one_line(start, tokens.peek().where)));
}

Expr parse_type(Tokens& tokens) {
  const Token& name = tokens.expect_name("a type");
  Expr type = {.kind = Expr::Kind::Name, .where = name.where, .text = name.text};
  if ((name.text != "signed" && name.text != "unsigned") || !tokens.accept("(")) return type;
  const Token& inner = tokens.expect_name("a type");
  tokens.expect(")");
  type.kind = Expr::Kind::Call;
  type.operands.push_back({.kind = Expr::Kind::Name, .where = inner.where, .text = inner.text});
  return type;
}

void parse_signature(Tokens& tokens, FunctionSyntax& function) {
  function.name = parse_plain_name(tokens, "the function's name");
  if (any_dtype_named(function.name.text))
    fail_at(function.name.where, "`{}` names a type", function.name.text);
  tokens.expect("(");
  while (!tokens.accept(")")) {
    const Token& name = parse_plain_name(tokens, "a parameter");
    if (std::ranges::any_of(function.parameters,
                            [&](const auto& other) { return other.name.text == name.text; }))
      fail_at(name.where, "two parameters are named `{}`", name.text);
    function.parameters.push_back(
        {name, tokens.accept(":") ? std::optional(parse_type(tokens)) : std::nullopt});
    if (!tokens.accept(",") && !tokens.at(")")) tokens.fail_expecting("`,` or `)`");
  }
  tokens.expect("->");
  function.result_type = parse_type(tokens);
  function.types = parse_for(tokens);
  if (!function.types.empty() && function.types[0].name.empty())
    fail_at(function.name.where, "name the function's types, as in `for T in ints`");
  function.signature = text_since(function.name.where, tokens);
  tokens.expect(":");
}

/// Each type in the signature must be one, whatever the choice.
void check_signature(const FunctionSyntax& function) {
  std::vector<TypeChoice> choices;
  choices.reserve(function.types.size());
  for (const TypeWords& range : function.types) choices.push_back({range.name, DType::U8});
  const auto expect_type = [&](const Expr& type) {
    if (type_spelt(type, choices)) return;
    fail_at(type.where,
            "this is not a type; a generic function ends its header with a clause such as `for T in ints`");
  };
  for (const auto& [name, type] : function.parameters) {
    const bool names_a_type = std::ranges::count(choices, name.text, &TypeChoice::name) != 0;
    if (type && names_a_type) fail_at(name.where, "`{}` already names a type", name.text);
    if (!type && !names_a_type) fail_at(name.where, "give `{0}` a type, as in `{0}: T`", name.text);
    if (type) expect_type(*type);
  }
  expect_type(function.result_type);
}

FunctionSyntax::Step parse_step(Tokens& tokens) {
  constexpr std::array<std::string_view, 5> kWords = {"", "traps", "poison", "undefined", "unmodelled"};
  FunctionSyntax::Step step{.kind = StepKind::Bind};
  if (tokens.at("=", 1)) {
    step.name = parse_plain_name(tokens, "a name");
  } else {
    const auto* word = std::ranges::find(kWords, tokens.peek().text);
    if (word == kWords.end() || word == kWords.begin())
      tokens.fail_expecting("`traps`, `poison`, `undefined`, `unmodelled`, `NAME =` or `return`");
    step.kind = static_cast<StepKind>(word - kWords.begin());
  }
  tokens.next();
  const Location start = tokens.peek().where;
  step.value = parse_expression(tokens);
  step.text = text_since(start, tokens);
  return step;
}

}  // namespace

const Overloads* Definitions::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &found->second;
}

std::vector<std::string_view> Definitions::names() const {
  std::vector<std::string_view> names;
  names.reserve(by_name_.size());
  for (const auto& [name, overloads] : by_name_) names.push_back(name);
  return names;
}

void Definitions::define(std::shared_ptr<const FunctionSyntax> function) {
  const Location& where = function->name.where;
  Overloads& overloads = by_name_[function->name.text];
  if (!overloads.empty() && overloads[0]->name.where.file != where.file) overloads.clear();
  for (const auto& earlier : overloads) {
    if (earlier->signature == function->signature)
      fail_at(where, "`{}` is already defined on line {}", function->name.text, earlier->name.where.line());
  }
  overloads.push_back(std::move(function));
}

void Definitions::add_all(const Definitions& other, const Location& where) {
  for (const auto& [name, overloads] : other.by_name_) {
    const Overloads& known = by_name_.try_emplace(name, overloads).first->second;
    if (fingerprint_of(known) == fingerprint_of(overloads)) continue;
    fail_at(where, "`{}` is defined both at {} and at {}", name, known[0]->name.where,
            overloads[0]->name.where);
  }
}

std::string Definitions::fingerprint() const {
  std::string bytes;
  for (const auto& [name, overloads] : by_name_) bytes += fingerprint_of(overloads);
  return bytes;
}

const Overloads* CallResolver::find(const std::string& name) const {
  if (std::ranges::count(types_, name, &TypeWords::name) != 0) return nullptr;
  if (const Overloads* own = visible_ == nullptr ? nullptr : visible_->find(name)) return own;
  return !has_library_ || any_dtype_named(name) || is_built_in(name) ? nullptr
                                                                     : library_functions().find(name);
}

void CallResolver::resolve(Expr& expr) {
  for (Expr& operand : expr.operands) resolve(operand);
  const Overloads* overloads = expr.kind == Expr::Kind::Call ? find(expr.text) : nullptr;
  if (overloads == nullptr) return;
  expr.op = Op::Call;
  if (called_.find(expr.text) == nullptr) called_.set(expr.text, *overloads);
}

std::shared_ptr<const FunctionSyntax> parse_function(Tokens& tokens, const Definitions* visible,
                                                     bool has_library) {
  auto function = std::make_shared<FunctionSyntax>();
  tokens.expect("fn");
  parse_signature(tokens, *function);
  check_signature(*function);
  CallResolver resolver(visible, function->types, has_library);
  while (!tokens.accept("return")) resolver.resolve(function->steps.emplace_back(parse_step(tokens)).value);
  function->result = parse_expression(tokens);
  resolver.resolve(function->result);
  tokens.expect_end();

  function->callees = resolver.called();
  for (const std::string_view name : function->callees.names()) {
    for (const auto& callee : *function->callees.find(name))
      function->depth = std::max(function->depth, callee->depth + 1);
  }
  if (function->depth > kMaxCallDepth)
    fail_at(function->name.where, "functions call one another more than {} deep", kMaxCallDepth);
  function->digest = digest_of({text_since(function->name.where, tokens), function->callees.fingerprint()});
  return function;
}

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

}  // namespace tenet
