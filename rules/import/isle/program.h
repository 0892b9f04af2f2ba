#pragma once

// The declarations and rules of some ISLE files.

#include <deque>
#include <map>

#include "rules/import/sexpr.h"

namespace tenet::isle {

/// `(rule NAME PRIORITY LEFT (if-let PATTERN EXPRESSION)... RIGHT)`. `x @ p` has become `(and x p)`.
struct Equation {
  std::string name;
  int priority = 0;
  Sexpr left;
  std::vector<std::pair<Sexpr, Sexpr>> conditions;
  Sexpr right;
  Location where;
  std::string text;
};

/// What is known of one name.
struct Declaration {
  bool is_partial = false;
  bool is_multi = false;
  std::vector<std::string> parameters;  ///< their types
  std::string result;
  std::vector<const Equation*> equations;  ///< from the highest priority down
  /// Of `(extractor (NAME ARGUMENT...) PATTERN)`: the two lists.
  std::optional<std::pair<Sexpr, Sexpr>> extractor;
};

class Program {
 public:
  /// Throws LocatedError.
  void read(SourceFile source);

  const Declaration* find(std::string_view name) const;
  /// In the order read.
  const std::deque<Equation>& equations() const { return equations_; }

 private:
  void add_equation(const Sexpr& form, const Location& where);
  void declare(const Sexpr& form, const Location& where);

  std::deque<Equation> equations_;
  std::map<std::string, Declaration, std::less<>> declarations_;
};

}  // namespace tenet::isle
