#pragma once

#include "verify/prover/linearity.h"
#include "verify/prover/plan.h"
#include "verify/prover/reading.h"
#include "verify/prover/terms.h"
#include "verify/replay/assignment.h"
#include "verify/smt/claim/axes.h"
#include "verify/smt/theory.h"

namespace tenet::smt {

/// One case of one reading of a rule, as formulas. The reading and the case must outlive it.
/// Ask each Claim for one formula. Throws Unsupported.
class Claim {
 public:
  Claim(z3::context& context, const Reading& reading, const Case& part, Encoding encoding,
        const Deadline& deadline);

  /// Has no solution only if the case is true.
  z3::expr failure();
  /// Has no solution only if the rule never applies: its guard is false or its pattern has no value.
  z3::expr application();

  /// Holds the symbols and divisions of that formula.
  const Query& query() const { return query_; }

  /// The values of the rule's variables in a solution. Gives nothing if they are too large to replay.
  std::optional<Assignment> read(const z3::model& model);

 private:
  /// Nested reductions multiply the number of terms to encode.
  static constexpr int64_t kMaxWork = 50'000;

  /// A scalar or an element. It is `undefined` if it has no real value or, under `no_nans`, if a NaN took
  /// part in it. Nothing is claimed of an undefined pattern. A rule that names an infinity or NaN speaks of
  /// those too, so there they are values.
  struct Value {
    z3::expr term;
    z3::expr undefined;
  };

  struct Scope {
    Exprs scalars;   ///< by variable, for those that have one value here
    Exprs inducted;  ///< by induction: the extent of the reductions that it is about
    std::optional<z3::expr> axis;
    bool in_fold = false;
    bool in_result = false;
    int reductions_around = 0;  ///< of a tensor
    /// In a guard or a constant term. The rewriter evaluates those in machine arithmetic, so they always have
    /// a value.
    bool is_decided = false;
  };

  // claim.cpp
  z3::expr premise(const Scope& scope);
  z3::expr conclusion(const Scope& scope);
  z3::expr refines(const Effects& effects, const Scope& scope);
  z3::expr agree(DType type, const Value& source, const Value& result, bool are_weights);
  z3::expr subject_of_split();
  z3::expr scope_of_case();
  z3::expr within_limit();
  z3::expr finished(const z3::expr& formula);
  z3::expr any_value(int variable);
  z3::expr unknown_input(const std::string& name, DType type, std::span<const z3::expr> arguments = {});
  z3::expr all_inputs_are_real(const Scope& scope) const;
  Scope with_extents(const Exprs& extents) const;
  void assume_smaller_cases();
  Value scalar(const Term& term, const Scope& scope);
  Value defined(int variable, const Scope& scope);
  Value applied(const Term& term, const std::vector<Value>& operands);
  Value decided(const Term& term, const std::vector<Value>& operands);
  Value input(DType type, const z3::expr& term) const;
  z3::expr bound(Term::Kind kind, int variable);
  z3::expr function_at(int variable, std::span<const z3::expr> indices);
  Value subscripted(const Term& term, const Scope& scope);

  // solution.cpp
  std::optional<Assigned> read(const z3::model& model, int variable);

  // tensors.cpp
  struct Layout {
    List sizes;
    z3::expr well_formed;
  };
  /// Where an element is, given in one or both ways.
  struct Position {
    std::optional<List> indices;
    std::optional<z3::expr> offset;  ///< in row-major order
  };
  Layout layout(const Term& term, const Scope& scope);
  List sizes_of(const Term& term, const Scope& scope);
  Layout moved_layout(const Term& move, const Scope& scope);
  Value element(const Term& term, const Position& position, const Scope& scope);
  Value moved_element(const Term& move, const List& indices, const Scope& scope);
  Value applied_to_elements(const Term& term, const std::vector<Value>& operands);
  Value opaque_application(const Term& term, const std::vector<Value>& operands);
  Value opaque_scalar(const Term& term);
  /// The value where the position is inside, and else the zero of padding.
  Value padded(const z3::expr& is_inside, const Value& value, DType type);
  DType element_type(DType type) const;
  DType element_type(const Term& term) const { return element_type(term.dtype); }
  z3::expr tensor_at(int variable, const Position& position);
  z3::expr tensors_agree(const Scope& scope);
  z3::expr elements_agree(const Term& source, const Term& result, const Scope& scope);
  z3::expr has_elements(const Scope& scope);
  Position any_position(const List& sizes);
  List list_of(const Term& list, const Scope& scope);
  /// The entries of a PerAxis variable, or the sizes of a Tensor.
  List list_of(int variable);
  z3::expr offset_of(const Position& position, const List& sizes);
  List indices_of(const Position& position, const List& sizes);

  // calls.cpp
  /// A place within the definition of a named op.
  struct Frame {
    const Term* call;
    Scope scope;
    List position;
    List counter;
  };
  Layout call_layout(const Term& call, const Scope& scope);
  List sizes_of(const OpTerm& tensor, const Frame& frame);
  List list_of(const OpTerm& term, const Frame& frame);
  z3::expr index(const OpTerm& term, const Frame& frame, const z3::expr& axis);
  z3::expr index_product(const z3::expr& a, const z3::expr& b);
  z3::expr index_quotient(const z3::expr& a, const z3::expr& b);
  void note_run(const z3::expr& number, const z3::expr& length);
  Value element(const OpTerm& term, const Frame& frame);
  Value read_in_call(const OpTerm& read, const Frame& frame);
  Value fold_in_call(const OpTerm& fold, const Frame& frame);
  std::optional<List> in_runs(const OpTerm& position, const List& place, const Frame& frame, bool wants_run);
  List with_first_zero(const List& place, const List& extents);
  std::vector<List> places_of_interest(const OpTerm& tensor, const Frame& frame);

  // fibres.cpp
  /// The terms of one element of a reduction: those at `indices`, but for the marked axes.
  struct Fibre {
    const Term* term;
    ReduceKind reduction;
    DType dtype;
    List marks;
    List sizes;
    List indices;
    std::function<Value(const List&)> body;
    std::function<std::vector<List>()> steps_of_interest;  ///< at which it may read one of `places_`
    std::optional<z3::expr> condition;                     ///< under which it is the reduction at all
    /// Two reductions are related only if they have one depth or hold no others, since relating them makes
    /// more.
    int depth = 0;
    bool is_innermost = false;
    bool in_result = false;
  };
  static Scope within_reduction(Scope scope);
  /// A constant that stands for every axis, in the key of something remembered.
  z3::expr any_axis() const;
  Layout reduced_layout(const Term& reduce, const Scope& scope);
  Value reduced_element(const Term& reduce, const List& indices, const Scope& scope);
  z3::expr is_in(const Fibre& fibre, const List& indices);
  Value remembered_reduction(const Fibre& fibre, const std::string& name, const z3::expr& index,
                             const Scope& scope);
  Value new_reduction(Fibre fibre, const Scope& scope);
  std::vector<List> steps_of(const Fibre& fibre);
  void add_empty_reduction(const Fibre& fibre, const z3::expr& value);
  z3::expr has_no_value(const Fibre& fibre, const Scope& scope);
  Value sift(const Fibre& fibre, const z3::expr& sum, const std::vector<List>& steps);
  void relate_to_others(const Fibre& fibre, const z3::expr& value);
  Fibre as_line(const Fibre& box);
  void relate(const Fibre& a, const z3::expr& a_value, const Fibre& b, const z3::expr& b_value);
  List moved_place(const Term& move, const List& place, const Scope& scope);
  /// Guesses at the positions of a tensor whose elements depend on those at `places_`.
  std::vector<List> places_of_interest(const Term& term, const Scope& scope);

  // along_axes.cpp
  /// Which of a scatter's updates lands on one element.
  struct Contest {
    z3::expr winner;
    std::function<z3::expr(const z3::expr& turn)> names_it;
  };
  Layout directed_layout(const Term& term, const Scope& scope);
  Value directed_element(const Term& term, const List& indices, const Scope& scope);
  z3::expr place_in(const Term& positions, const List& indices, const Scope& scope);
  Value zero_unless(const z3::expr& condition, const Value& value, DType type);
  Value scattered(const Term& scatter, const List& indices, const z3::expr& axis, const Scope& scope);
  /// Makes a tensor variable 1 at some position and 0 elsewhere. Gives whether that position is within it.
  z3::expr make_unit(int tensor);
  Value unit_element(int tensor, const Position& one, const Position& position);
  Value jacobian_entry(const Term& vjp, const Position& position, const Scope& scope);

  // folds.cpp
  /// A reduction in a scope, as a function of how many terms it has taken in.
  struct Fold {
    const Term* term;
    Scope scope;
    bool weighs;        ///< the accumulator is a weight; see `weight`
    z3::expr identity;  ///< the same for folds that are the same function
  };
  static Scalar first_total(ReduceKind kind, DType type);
  Value fold_value(const Term& term, const Scope& scope);
  Value weight(const Term& term, Op op, const Scope& scope);
  z3::expr weight_of_leaf(const Term& leaf, Op op, const z3::expr& value);
  Value regrouped(const Term& term, Op op, const Scope& scope);
  bool starts_from_identity(const Term& term, Op op) const;
  z3::expr extent_of(const Term& fold, const Scope& scope);
  Value start(const Fold& fold);
  std::vector<Value> terms_at(const Fold& fold, const z3::expr& counter);
  Value step(const Fold& fold, const Value& total, const z3::expr& counter);
  Value prefix(const Fold& fold, const z3::expr& count);
  Value unfolded(const Fold& fold, const z3::expr& count);
  void add_fold_lemmas(const Fold& fold, const z3::expr& count);

  const Reading& reading_;
  const RuleInstance& instance_;
  const Case& case_;
  Query query_;
  Theory theory_;
  Axes axes_;
  Scope scope_;
  bool names_non_finite_;
  /// By variable: the entries of a list, the sizes of a tensor, or the indices at which a function is read.
  std::vector<Exprs> lists_;
  /// By variable: whose sizes it has. Tensors that share them are read at positions that are written alike.
  std::vector<int> size_owners_;
  /// In a rule that reshapes, and in a directed one at any rank, a tensor is a function of the row-major
  /// offset.
  bool by_offset_;
  Encoding encoding_;
  std::optional<UnitPlan> unit_plan_;
  /// By variable: where a unit has its 1, or where the result reads an element that may not be real.
  std::vector<std::vector<List>> places_;
  bool notes_places_ = false;
  std::map<std::pair<Term::Kind, int>, List> derived_lists_;  ///< each `inverse` and `stride`, by variable
  std::map<int, Position> units_;                             ///< from `make_unit`
  std::optional<Position> direction_;  ///< where the tangent of a derivative's operand is 1
  std::vector<List> probes_;           ///< the positions of both
  std::vector<std::pair<Fibre, z3::expr>> fibres_;
  std::vector<Contest> contests_;
  std::vector<std::pair<z3::expr, z3::expr>> runs_;  ///< the number and the length of each
  Exprs run_laws_;  ///< kept for the end, since they arise within statements about every axis
  std::map<std::tuple<Op, DType, DType>, size_t> opaque_ops_;
  std::map<std::string, size_t> opaque_scalars_;
  int reduce_count_ = 0;
  int rounded_count_ = 0;
  Exprs assumed_;
  std::vector<std::optional<z3::expr>> predecessors_;  ///< by induction: the k of its step
  std::vector<Fold> outer_folds_;
  Exprs search_limits_;  ///< what unrolling takes for granted when the case has a limit
  int64_t work_ = 0;
};

}  // namespace tenet::smt
