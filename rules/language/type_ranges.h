#pragma once

// The `for` clause of a table, a rule or a function, and the expressions that name types.

#include "ir/text/expression.h"
#include "rules/language/rule.h"

namespace tenet {

/// `T in ints, f32`, as written.
struct TypeWords {
  std::string name;  ///< empty in a plain `for ints`
  std::vector<std::string> words;

  /// Here a class holds every width, so `unsigned` admits u5.
  bool admits(DType type) const;
  /// Here it holds only the machine's.
  TypeRange range() const;
};

/// Reads a `for` clause, if one comes next. Throws LocatedError.
std::vector<TypeWords> parse_for(Tokens& tokens);

/// One choice for the `T` of `for T in ints`. A plain `for ints` has no name.
struct TypeChoice {
  std::string_view name;
  DType dtype;
};

/// As in "u8" or "T = u8, U = i32".
std::string describe(std::span<const TypeChoice> types);

std::optional<DType> type_named(std::string_view name, std::span<const TypeChoice> types);

/// Whether it is `signed(e)` or `unsigned(e)`, of a type or a value.
bool changes_sign(const Expr& expr);

/// The type that a name, `signed(TYPE)` or `unsigned(TYPE)` stands for, if the expression is one of those.
std::optional<DType> type_spelt(const Expr& expr, std::span<const TypeChoice> types);

}  // namespace tenet
