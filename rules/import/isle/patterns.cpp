#include <absl/strings/str_replace.h>

#include <algorithm>

#include "ir/core/any_width.h"
#include "rules/import/isle/explorer.h"

namespace tenet::isle {
namespace {

Sexpr substituted(const Sexpr& form, std::span<const Sexpr> names, std::span<const Sexpr> values) {
  const auto name = form.is_atom() ? std::ranges::find(names, form.text, &Sexpr::text) : names.end();
  if (name != names.end()) return values[name - names.begin()];
  Sexpr copy = {form.kind, form.text};
  for (const Sexpr& item : form.items)
    copy.items.push_back(copy.items.empty() ? item : substituted(item, names, values));
  return copy;
}

/// The first name that the pattern binds.
std::string_view first_name_in(const Sexpr& pattern) {
  if (pattern.is_atom()) return std::isalpha(pattern.text[0]) != 0 ? pattern.text : std::string_view();
  for (const Sexpr& argument : pattern.arguments()) {
    if (const std::string_view name = first_name_in(argument); !name.empty()) return name;
  }
  return {};
}

}  // namespace

const Datum* Explorer::find(std::string_view name, Scope scope) {
  while (scope != nullptr && scope->name != name) scope = scope->outer;
  return scope == nullptr ? nullptr : &scope->value;
}

std::optional<Datum> Explorer::constant_named(const Sexpr& form) {
  if (!form.is_atom()) {
    const std::string_view name = form.head();
    if (form.items.size() != 1 || name.find('.') == std::string::npos || name.starts_with("Skeleton"))
      return std::nullopt;
    const std::optional<std::string> code = condition_code_named(name);
    if (!code && name.find("CC.") != std::string::npos) give_up("`{}` is not known", name);
    return variant_datum(code.value_or(std::string(name)));
  }
  if (form.is("true") || form.is("#t") || form.is("false") || form.is("#f"))
    return number(Scalar::from_bool(form.is("true") || form.is("#t")));
  if (form.text[0] == '$') {
    const std::optional<ClifType> type = clif_type_named(form.text);
    if (!type) give_up("`{}` is not known", form.text);
    return type_datum(*type);
  }
  if (form.text[0] != '-' && std::isdigit(form.text[0]) == 0) return std::nullopt;
  const std::optional<Scalar> value =
      Scalar::parse(integer_type(kMaxIntegerWidth, true), absl::StrReplaceAll(form.text, {{"_", ""}}));
  if (!value) give_up("`{}` is not a decimal or hexadecimal number", form.text);
  return Datum{.kind = Datum::Kind::Literal, .known = value};
}

void Explorer::match(const Sexpr& pattern, const Datum& subject, Scope scope, Matched then, Next otherwise) {
  const Step step(*this);
  if (pattern.is("_")) return then(scope);
  if (const std::optional<Datum> constant = constant_named(pattern))
    return compare(subject, *constant, [&] { then(scope); }, otherwise);
  if (pattern.is_atom()) return match_name(pattern, subject, scope, then, otherwise);
  const Forms parts = pattern.arguments();
  if (pattern.head() == "and")
    return match_each(parts, std::vector(parts.size(), subject), scope, then, otherwise);
  const Declaration* declaration = program_.find(pattern.head());
  if (declaration != nullptr && declaration->extractor)
    return match(expansion_of(pattern, *declaration), subject, scope, then, otherwise);
  if (subject.kind == Datum::Kind::Value || subject.kind == Datum::Kind::Instruction)
    return match_value(pattern, subject, scope, then, otherwise);
  extract(
      pattern.head(), subject, [&](Data values) { match_each(parts, values, scope, then, otherwise); },
      otherwise);
}

void Explorer::match_each(Forms patterns, Data subjects, Scope scope, Matched then, Next otherwise) {
  if (patterns.size() != subjects.size())
    give_up("a term has {} arguments in place of {}", patterns.size(), subjects.size());
  if (patterns.empty()) return then(scope);
  const auto match_rest = [&](Scope inner) {
    match_each(patterns.subspan(1), subjects.subspan(1), inner, then, otherwise);
  };
  match(patterns[0], subjects[0], scope, match_rest, otherwise);
}

void Explorer::match_name(const Sexpr& name, const Datum& subject, Scope scope, Matched then,
                          Next otherwise) {
  if (const Datum* bound = find(name.text, scope))
    return compare(subject, *bound, [&] { then(scope); }, otherwise);
  const Binding binding = {name.text, subject, scope};
  if (subject.kind != Datum::Kind::Value || !path_[subject.node].name.empty()) return then(&binding);
  Node named = path_[subject.node];
  named.name = name.text;
  path_.with_changed(subject.node, named, [&] { then(&binding); });
}

const Sexpr& Explorer::expansion_of(const Sexpr& pattern, const Declaration& declaration) {
  const auto& [header, body] = declaration.extractor.value();
  if (header.items.size() != pattern.items.size())
    give_up("`{}` has the wrong number of arguments", pattern.head());
  const auto [entry, is_new] = expansions_.try_emplace(&pattern);
  if (is_new) entry->second = substituted(body, header.arguments(), pattern.arguments());
  return entry->second;
}

// A value of unknown form may be some other instruction, so each match of one can also fail.
void Explorer::match_value(const Sexpr& pattern, const Datum& subject, Scope scope, Matched then,
                           Next otherwise) {
  const std::string_view name = pattern.head();
  const Forms parts = pattern.arguments();
  const Datum type = type_datum(path_[subject.node].type);
  if (name == "value_type") return match_each(parts, {&type, 1}, scope, then, otherwise);
  if (name == "inst_data_value_tupled") return match_each(parts, {&subject, 1}, scope, then, otherwise);
  const auto nothing = [] {};
  if (name.ends_with("extend_maybe_etor")) {
    match_instruction(name.substr(0, name.find('_')), parts, subject, scope, then, nothing);
    match_each(parts, std::array{type, subject}, scope, then, nothing);
  } else if (name.ends_with("const") || name == "iconst_sextend_etor") {
    if (path_[subject.node].kind == Node::Kind::Constant)
      return match_constant(pattern, subject.node, scope, then, otherwise);
    match_constant(pattern, subject.node, scope, then, nothing);
  } else {
    match_instruction(name, parts, subject, scope, then, nothing);
  }
  otherwise();
}

void Explorer::match_constant(const Sexpr& pattern, int node, Scope scope, Matched then, Next otherwise) {
  Node constant = path_[node];
  const ClifType type = constant.type;
  const bool is_integer = pattern.head().starts_with("iconst");
  if (!is_integer && prelude_.find(pattern.head()) == nullptr) give_up("`{}` is not known", pattern.head());
  if (constant.kind != Node::Kind::Unknown && constant.kind != Node::Kind::Constant)
    give_up("it matches one value against two instructions");
  if (is_integer ? !type.is_int() || type.bits() > 64 : pattern.head() != fmt::format("{}const", type))
    return otherwise();
  const bool has_sign = pattern.head() == "iconst_sextend_etor";
  Datum value{.kind = Datum::Kind::Number, .dtype = type.as_number(), .text = fmt::format("${};", node)};
  if (is_integer) {
    value.dtype = has_sign ? DType::I64 : DType::U64;
    value.text = fmt::format(fmt::runtime(has_sign ? "i64(signed({}))" : "u64({})"), value.text);
    value.node = node;
    value.is_signed_view = has_sign;
  }
  constant.kind = Node::Kind::Constant;
  if (constant.name.empty()) constant.name = first_name_in(pattern.items.back());
  path_.with_changed(node, constant, [&] {
    match_each(pattern.arguments(), std::array{type_datum(type), value}, scope, then, otherwise);
  });
}

void Explorer::match_instruction(std::string_view name, Forms patterns, const Datum& subject, Scope scope,
                                 Matched then, Next otherwise) {
  const std::span<const std::string_view> codes = condition_codes(name);
  if (codes.empty() && !instructions_.has(name)) give_up("`{}` is not known", name);
  if (path_[subject.node].kind != Node::Kind::Unknown)
    give_up("it matches one value against two instructions");
  const ClifType type = path_[subject.node].type;
  std::vector<Datum> leading;
  if (subject.kind == Datum::Kind::Value) leading.push_back(type_datum(type));
  const auto match_as = [&](const std::string& function) {
    if (patterns.size() < leading.size()) give_up("`{}` has too few arguments", name);
    const auto match_rest = [&](Scope inner) {
      for (const Signature& signature : instructions_.signatures(function, type))
        match_operands(signature, patterns.subspan(leading.size()), subject.node, {}, inner, then, otherwise);
    };
    match_each(patterns.first(leading.size()), leading, scope, match_rest, otherwise);
  };
  if (codes.empty()) return match_as(std::string(name));
  leading.emplace_back();
  for (const std::string_view code : codes) {
    leading.back() = variant_datum(fmt::format("{}.{}", name == "icmp" ? "IntCC" : "FloatCC", code));
    match_as(fmt::format("{}_{}", name, code));
  }
}

/// `operands` are the nodes that have been made for it so far. Further arguments, such as a block, are
/// opaque.
void Explorer::match_operands(const Signature& signature, Forms patterns, int node, std::vector<int> operands,
                              Scope scope, Matched then, Next otherwise) {
  if (operands.size() < signature.operands.size()) {
    return path_.with_node({signature.operands[operands.size()]}, [&](int operand) {
      operands.push_back(operand);
      match_operands(signature, patterns, node, std::move(operands), scope, then, otherwise);
    });
  }
  std::vector<Datum> subjects(std::max(patterns.size(), operands.size()));
  std::ranges::transform(operands, subjects.begin(), value_datum);
  path_.with_changed(node, {signature.result, Node::Kind::Instruction, &signature, operands},
                     [&] { match_each(patterns, subjects, scope, then, otherwise); });
}

void Explorer::compare(const Datum& subject, const Datum& other, Next then, Next otherwise) {
  using enum Datum::Kind;
  if (subject.kind == Literal && other.kind == Literal)
    return subject.known == other.known ? then() : otherwise();
  if (subject.kind == Literal) return compare(other, subject, then, otherwise);
  if (subject.kind == Number)
    return convert(
        other, subject.dtype, [&](const Datum& same) { compare_numbers(subject, same, then, otherwise); },
        otherwise);
  if (subject.kind != other.kind ||
      (subject.kind != Type && subject.kind != Variant && subject.kind != Value))
    give_up("it compares something that is not a value, a type or a number");
  if (subject.kind != Value)
    return subject.type == other.type && subject.text == other.text ? then() : otherwise();
  if (path_.resolved(subject.node) == path_.resolved(other.node)) return then();
  if (path_[subject.node].type == path_[other.node].type) {
    const auto [unknown, rest] = path_[subject.node].kind == Node::Kind::Unknown
                                     ? std::pair(subject.node, other.node)
                                     : std::pair(other.node, subject.node);
    if (path_[unknown].kind != Node::Kind::Unknown || path_.reaches(rest, unknown))
      give_up("it matches one value against two instructions");
    path_.with_changed(unknown, {.kind = Node::Kind::Alias, .operands = {rest}}, then);
  }
  otherwise();
}

void Explorer::compare_numbers(const Datum& subject, const Datum& other, Next then, Next otherwise) {
  if (is_float(subject.dtype)) give_up("it compares the bits of two floats");
  if (subject.known && other.known) return subject.known == other.known ? then() : otherwise();
  if (subject.dtype == DType::Bool && other.known)
    return other.known->bits() != 0 ? path_.branch(subject, then, otherwise)
                                    : path_.branch(subject, otherwise, then);
  const Datum are_equal = {.text = fmt::format("({} == {})", subject.text, other.text)};
  if (subject.node < 0 || !other.known || path_[subject.node].literal)
    return path_.branch(are_equal, then, otherwise);
  // The number goes into the pattern, where a person would write it.
  Node fixed = path_[subject.node];
  const Scalar viewed =
      Scalar::from_int(integer_type(fixed.type.bits(), subject.is_signed_view), other.known->as_int());
  if (exact_value(viewed) != exact_value(*other.known)) return otherwise();
  fixed.literal = Scalar::from_bits(fixed.type.as_bits(), viewed.bits());
  path_.with_changed(subject.node, fixed, then);
  path_.assuming("not " + are_equal.text, otherwise);
}

}  // namespace tenet::isle
