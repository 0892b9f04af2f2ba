#pragma once

// From an expression of a rule to a typed Term. term_checker.cpp has the scalar forms, tensor_checker.cpp
// those of tensors and reductions, and call_checker.cpp those of functions, widths and poison.

#include <map>

#include "rules/language/scope.h"

namespace tenet {

/// Checks the expressions of one rule at one choice of its types. It throws LocatedError.
class TermChecker {
 public:
  using Exprs = std::span<const Expr>;
  enum class Part : uint8_t { Pattern, Result, Guard, Let, Function };

  /// `types` says in messages which choice this is, as in "the rule at u8".
  TermChecker(const RuleSyntax& syntax, Scope& scope, std::string types)
      : syntax_(syntax), scope_(scope), types_(std::move(types)) {}

  /// Says where the next expressions stand. `axes` is the rank class of a guard clause.
  void begin(Part part, int axes = -1);

  /// `hint` is the type of literals that are combined with nothing typed.
  Term check(const Expr& expr, DType hint);
  /// The term must be of `type`. `what` names it in the message.
  Term check_as(const Expr& expr, DType type, std::string_view what);
  /// The type of the first operand that has one of itself. An expression of literals alone has none.
  std::optional<DType> own_type(Exprs operands) const;

  /// Makes a name stand for a term, which is written out at each use.
  void define_tensor(const Token& name, Term value);

  /// Whether it has met a form that only a directed rule can hold.
  bool is_directed() const { return is_directed_; }

  bool has_proof_types() const { return has_proof_types_; }
  /// Whether it has met an Invoke, a Freeze or an IsPoison.
  bool needs_expansion() const { return needs_expansion_; }
  /// The choices of each `freeze` so far.
  const Effects& choices() const { return choices_; }

  [[noreturn]] void type_error(const Location& where, std::string_view message,
                               std::string_view advice = "") const;

 private:
  std::optional<DType> own_type(const Expr& expr) const;
  std::optional<DType> own_type(Exprs operands, Term::Kind form) const;
  Term unmarked(const Expr& expr, DType hint);
  Term literal(const Expr& expr, DType type) const;
  Term mention(Term::Kind kind, const Expr& expr) const;
  Term name(const Expr& expr);
  Term subscript(const Expr& expr);
  Term rest(const Expr& expr, Op op) const;
  Term operation(const Expr& expr, Op op, Exprs operands, DType hint, DType target = DType::Void);
  Term call(const Expr& expr, DType hint);
  Term property(const Expr& expr);
  Term per_axis(Term term, const Expr& expr);
  Term size_on_axis(Term size, const Expr& axis);
  bool computes_elements() const;
  void expect_elements(const Expr& expr) const;
  bool is_open(int counter) const;

  std::vector<std::optional<DType>> argument_types(const Expr& call) const;
  Term invocation(const Expr& expr, DType hint);
  Term width(const Expr& expr, DType hint) const;
  Term with_other_sign(const Expr& expr, DType hint);
  Term about_poison(const Expr& expr, DType hint);

  Term argument(const Expr& expr, DType type, int axes);
  Term list(const Expr& expr, DType type, int rank_class);
  Term movement(const Expr& expr, Op op, DType hint);
  Term named_call(const Expr& expr, const NamedOp& op, DType hint);
  Term special(const Expr& expr, Term::Kind kind, DType hint);
  Term list_property(const Expr& expr, Term::Kind kind);
  Term along_axes(const Expr& expr, Term::Kind kind, DType hint);
  Term vjp(const Expr& expr);
  Term fold(const Expr& expr, ReduceKind kind, DType hint);
  void expect_one_family(const Expr& expr) const;

  const RuleSyntax& syntax_;
  Scope& scope_;
  std::string types_;
  Part part_ = Part::Pattern;
  bool in_argument_ = false;
  int axes_ = -1;              ///< the rank class of the enclosing list or guard clause
  std::vector<int> counters_;  ///< of the enclosing reductions
  std::map<std::string, Term> tensor_lets_;
  std::map<int, size_t> index_counts_;  ///< by Function, as at its first mention
  size_t written_out_ = 0;
  bool moves_ = false;
  bool folds_ = false;
  bool is_directed_ = false;
  bool has_proof_types_ = false;
  bool needs_expansion_ = false;
  Effects choices_;
};

/// Whether the expression is made of literals, operators and at least one `width`.
bool is_about_widths(const Expr& expr);

}  // namespace tenet
