#pragma once

// The names that one rule can use.

#include "rules/language/checker.h"

namespace tenet {

/// Whether the op is one that the rule language spells with lists.
inline bool is_movement(Op op) { return has_flag(op, View) || op == Op::Pad; }

/// The movement op that the expression calls, if any.
std::optional<Op> movement_called(const Expr& expr);

/// The kind of term that the expression calls for, if it is a Reduce or has a row in kSpecialForms.
std::optional<Term::Kind> special_form(const Expr& expr);

/// Holds a rule's type names, its variables, and which of them are known to have one rank.
class Scope {
 public:
  /// Declares the variables of the pattern.
  Scope(const RuleSyntax& syntax, std::span<const TypeChoice> types);
  /// With no variables, for the body of a `fn`.
  Scope(const Definitions& functions, std::span<const TypeChoice> types)
      : functions_(functions), types_(types) {}

  DType rule_type() const { return types_[0].dtype; }
  std::optional<DType> type_named(std::string_view name) const { return tenet::type_named(name, types_); }
  std::optional<DType> type_spelt(const Expr& expr) const { return tenet::type_spelt(expr, types_); }
  /// These throw LocatedError unless it is a type.
  DType expect_type(std::string_view name, const Location& where) const;
  DType expect_type(const Expr& expr) const;

  /// For an expression that `calls_a_function`.
  const Overloads& overloads_of(const Expr& call) const { return *functions_.find(call.text); }
  /// Whether that call takes a type at this position.
  bool takes_type(const Expr& call, size_t position) const;

  /// The named op that the expression calls, or null.
  const NamedOp* callee_of(const Expr& expr) const;

  /// The last of that name, or -1.
  int find(std::string_view name) const;
  const Variable& operator[](int position) const { return variables_[position]; }
  int size() const { return static_cast<int>(variables_.size()); }
  int add(const std::string& name, Variable::Kind kind, DType dtype);

  /// What a misspelt name may have been meant as.
  std::vector<std::string_view> type_names() const;
  std::vector<std::string_view> value_names() const;

  int new_rank_class();
  /// Makes two classes one, and gives it. Either may be -1, for none.
  int merge(int a, int b);

  /// The same, unless it turns out that one runs over the spatial axes of the other's tensors.
  void merge_if_possible(int a, int b) { loose_ties_.emplace_back(a, b); }
  /// The class of the lists that a named op takes beside tensors of this class.
  int spatial_class(int tensors);

  /// Moves the variables into `instance`, and numbers the rank classes from 0 there and in `outputs`.
  void finish(RuleInstance& instance, std::span<RuleOutput> outputs);

 private:
  /// A call of neither a type nor a `fn`. The name that a rule gives to a type hides any function of that
  /// name.
  bool calls_built_in(const Expr& expr) const;
  bool speaks_of_tensors(const Expr& expr) const;
  void declare(const Expr& expr, bool is_condition);
  void declare_arguments(const Expr& call, bool is_condition);
  void declare_plain(const Expr& name, bool is_condition);
  void declare_as(const Expr& name, Variable::Kind kind, DType dtype);
  void declare_attributes(const Expr& call, const NamedOp& op);
  void settle_spatial_classes();
  bool has_spatial_lists(int rank_class) const;
  bool is_spatial(int rank_class) const;
  int representative(int rank_class) const;
  void renumber(Term& term, std::span<const int> numbers) const;

  const Definitions& functions_;
  std::span<const TypeChoice> types_;
  std::vector<Variable> variables_;
  std::vector<int> parents_;  ///< a union-find forest of rank classes
  struct Spatial {
    int tensors;
    int lists;
  };
  std::vector<Spatial> spatial_;
  std::vector<std::pair<int, int>> loose_ties_;
};

/// `Constant` for `c` and `c0` to `c9`, else `Any`.
Variable::Kind kind_by_name(std::string_view name);

/// Throws LocatedError unless the call is a reduction's `name(i < n, ...)`, and gives its `i < n`.
const Expr& fold_header(const Expr& call, ReduceKind kind);

}  // namespace tenet
