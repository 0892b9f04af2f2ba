#pragma once

#include <z3++.h>

#include <cmath>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "verify/smt/deadline.h"

namespace tenet::smt {

using Exprs = std::vector<z3::expr>;

/// The prover has no encoding for a claim. The message says why.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A quotient and a remainder that are fresh symbols. Their definition includes
/// `dividend == quotient * divisor + remainder`.
struct Division {
  z3::expr dividend;
  z3::expr divisor;
  z3::expr quotient;
  z3::expr remainder;
  z3::expr definition;
};

/// The symbols that a query introduces, and what defines them.
class Query {
 public:
  /// Once the deadline has passed, adding a symbol or a definition throws Unsupported. Some formulas take far
  /// longer to build than to give up on.
  explicit Query(z3::context& context, Deadline deadline = Deadline(HUGE_VAL))
      : context_(context), deadline_(std::move(deadline)) {}

  z3::context& context() const { return context_; }
  z3::expr truth(bool value) const { return context_.bool_val(value); }
  z3::expr integer(int64_t value) const { return context_.int_val(value); }

  /// A constant that the query has not used yet.
  z3::expr fresh(std::string_view stem, const z3::sort& sort);
  /// An unknown function: the same one wherever the name is the same.
  z3::expr call(const std::string& name, std::span<const z3::expr> arguments, const z3::sort& result);
  /// An SMT-LIB script that declares every symbol and checks the formula.
  std::string script(const z3::expr& formula) const;

  /// Calls `make` only the first time that it is given this topic and these expressions.
  Exprs remember(const std::string& topic, const Exprs& key, const std::function<Exprs()>& make);
  bool remembers(const std::string& topic, const Exprs& key) const {
    return memories_.contains({topic, key});
  }

  /// Adds a fact that constrains fresh symbols. Whatever values the rule's variables have, some values of
  /// the fresh symbols must satisfy it: a fact that cannot hold would prove anything.
  void define(const z3::expr& fact);
  void define(const Division& division) { define(divisions_.emplace_back(division).definition); }
  /// Innermost first.
  const std::vector<Division>& divisions() const { return divisions_; }
  z3::expr definitions() const { return all(definitions_); }
  /// Has no solution only if the claim follows from the definitions.
  z3::expr failure_of(const z3::expr& claim) const { return definitions() && !claim; }
  /// Rises with each fresh symbol and each definition.
  size_t additions() const { return fresh_count_ + definitions_.size(); }

  z3::expr all(std::span<const z3::expr> conditions) const;

 private:
  struct Key {
    std::string topic;
    Exprs terms;  ///< compared by id; holding them keeps other expressions from taking those ids

    bool operator<(const Key& other) const;
  };

  void expect_time_left() const;

  z3::context& context_;
  Deadline deadline_;
  std::map<std::string, z3::func_decl> symbols_;
  Exprs definitions_;
  std::vector<Division> divisions_;
  std::map<Key, Exprs> memories_;
  int fresh_count_ = 0;
};

/// `0 <= position and position < size`.
inline z3::expr within(const z3::expr& position, const z3::expr& size) {
  return 0 <= position && position < size;
}

/// `a or b`, without growing when one is the constant false.
inline z3::expr either(const z3::expr& a, const z3::expr& b) {
  return a.is_false() ? b : b.is_false() ? a : a || b;
}

/// Wraps the result of a call to Z3's C interface.
inline z3::expr checked(z3::context& context, Z3_ast result) {
  context.check_error();
  return {context, result};
}

}  // namespace tenet::smt
