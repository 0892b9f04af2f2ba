#pragma once

// A rule as it was written. Guards are tried as text, so what is suggested is what was parsed and proved.

#include <optional>

#include "ir/text/expression.h"
#include "rules/language/rule.h"

namespace tenet::infer {

/// Another rule of the same types, in the same file. Gives nothing if that is not valid.
std::optional<Rule> with_text(const Rule& rule, std::string_view text);
/// The rule with `ending`, such as "if x > 0", after it.
std::optional<Rule> with_ending(const Rule& rule, std::string_view ending);

/// A part of a pattern or a result, as a guard would spell it: with no `..` and no annotations.
std::string spell(const Expr& expr);

/// The same, in brackets if it is an operator.
std::string spell_operand(const Expr& expr);

}  // namespace tenet::infer
