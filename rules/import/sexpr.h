#pragma once

// The S-expressions of ISLE, egg and egglog.

#include <vector>

#include "support/source.h"

namespace tenet {

struct Sexpr {
  enum class Kind : uint8_t { Atom, String, List };

  Kind kind;
  std::string text;  ///< of an Atom, or of a String without its quotes
  std::vector<Sexpr> items;
  size_t offset = 0;

  bool is_atom() const { return kind == Kind::Atom; }
  bool is(std::string_view atom) const { return is_atom() && text == atom; }
  /// The atom that starts a list, or "".
  std::string_view head() const {
    return !items.empty() && items[0].is_atom() ? items[0].text : std::string_view();
  }
  std::span<const Sexpr> arguments() const { return std::span(items).subspan(items.empty() ? 0 : 1); }
};

/// On one line.
std::string format_as(const Sexpr& form);

/// Reads from `start` up to `end`, or the end of the file. `;` starts a comment, `(;` and `;)` enclose one,
/// and
/// `@` is an atom of its own. Throws LocatedError.
std::vector<Sexpr> parse_sexprs(const Location& start, size_t end = std::string::npos);

}  // namespace tenet
