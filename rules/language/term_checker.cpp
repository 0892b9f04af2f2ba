#include "rules/language/term_checker.h"

#include <algorithm>
#include <utility>

#include "ir/eval/arithmetic.h"
#include "rules/engine/proposers.h"
#include "rules/language/overloads.h"
#include "rules/language/term_kinds.h"
#include "support/suggest.h"

namespace tenet {
namespace {

constexpr size_t kMaxWrittenOut = 1000;
/// A proof by induction has twice as many cases for each index.
constexpr size_t kMaxIndices = 3;

size_t size_of(const Term& term) {
  size_t size = 1;
  for (const Term& operand : term.operands) size += size_of(operand);
  return size;
}

/// Of a term that is made of literals.
Scalar computed(const Term& term) {
  std::vector<Scalar> operands;
  std::ranges::transform(term.operands, std::back_inserter(operands), computed);
  return operands.empty() ? term.value : apply(term.op, term.dtype, operands);
}

/// What a rule can call, apart from types.
std::vector<std::string_view> function_names() {
  std::vector<std::string_view> names;
  for (const OpInfo& row : op_table()) {
    if (has_flag(row.op, Elementwise) || is_movement(row.op)) names.push_back(row.name);
  }
  using enum ReduceKind;
  for (const ReduceKind kind : {Sum, Product, Maximum, Minimum, Dot}) names.push_back(name_of(kind));
  names.insert(names.end(), kPlainForms.begin(), kPlainForms.end());
  std::ranges::copy(library_functions().names(), std::back_inserter(names));
  for (const SpecialForm& form : kSpecialForms) names.push_back(form.name);
  for (const NamedOp& op : named_ops()) names.push_back(op.name);
  return names;
}

/// The end of the message about an op that does not take operands of these types.
std::string advice_on(Op op, std::span<const DType> types) {
  if (types.size() != info(op).arity) return "";
  if (op == Op::Where && types[0] != DType::Bool) return "; compare it, as in `x != 0`";
  const std::span values = types.subspan(op == Op::Where ? 1 : 0);
  if (std::ranges::count(values, values[0]) != values.size())
    return fmt::format("; cast one, as in `{}(x)`", values[0]);
  if (op == Op::Div && is_integer(values[0])) return "; did you mean `//`?";
  if (op == Op::FloorDiv && is_float(values[0])) return "; did you mean `/`?";
  return "";
}

}  // namespace

void TermChecker::begin(Part part, int axes) {
  part_ = part;
  in_argument_ = false;
  counters_.clear();
  axes_ = axes;
}

void TermChecker::define_tensor(const Token& name, Term value) {
  if (scope_.find(name.text) >= 0 || !tensor_lets_.emplace(name.text, std::move(value)).second)
    fail_at(name.where, "`{}` is already bound", name.text);
}

void TermChecker::type_error(const Location& where, std::string_view message, std::string_view advice) const {
  fail_at(where, "{} (with {}){}", message, types_, advice);
}

std::optional<DType> TermChecker::own_type(const Expr& expr) const {
  using enum Expr::Kind;
  if (expr.kind == Literal) {
    return expr.text == "true" || expr.text == "false" ? std::optional(DType::Bool) : std::nullopt;
  }
  if (expr.kind == Name || expr.kind == Rest || expr.kind == Subscript) {
    if (const auto let = tensor_lets_.find(expr.text); let != tensor_lets_.end()) return let->second.dtype;
    const int variable = scope_.find(expr.text);
    return variable < 0 ? DType::Index : scope_[variable].dtype;  // `axis`, or a new counter
  }
  if (calls_a_function(expr)) return result_type_of(scope_.overloads_of(expr), argument_types(expr));
  if (expr.operands.empty()) return std::nullopt;
  if (expr.kind == Call) {
    if (const auto type = scope_.type_named(expr.text)) return type;
    if (expr.text == "dim") return DType::Index;
    if (expr.text == "width") return std::nullopt;
    if (expr.text == "is_poison") return DType::Bool;
    if (changes_sign(expr)) {
      const std::optional<DType> type = own_type(expr.operands);
      return type ? std::optional(integer_type(bit_width(*type), expr.text == "signed")) : std::nullopt;
    }
    if (const auto form = special_form(expr)) return own_type(expr.operands, *form);
    // Sizes and attributes say nothing of the type of the elements.
    if (movement_called(expr)) return own_type(expr.operands[0]);
    if (const NamedOp* op = named_op(expr.text))
      return own_type(Exprs(expr.operands).first(std::min(op->tensors.size(), expr.operands.size())));
    if (expr.text == "bitcast" || expr.text == "cast") return scope_.type_spelt(expr.operands[0]);
    if (expr.text == "where" || reduce_kind_named(expr.text))
      return own_type(Exprs(expr.operands).subspan(1));
  }
  const Op op = expr.kind == Call ? op_named(expr.text).value_or(Op::Const) : expr.op;
  return has_flag(op, Comparison) || expr.is_logical() ? DType::Bool : own_type(expr.operands);
}

std::optional<DType> TermChecker::own_type(Exprs operands) const {
  for (const Expr& operand : operands) {
    if (const auto type = own_type(operand)) return type;
  }
  return std::nullopt;
}

std::optional<DType> TermChecker::own_type(Exprs operands, Term::Kind form) const {
  using enum Term::Kind;
  if (form == Places || form == Inverse || form == Stride || form == Rank) return DType::Index;
  const size_t typed = form == ScatterSum ? 2 : form == Vjp ? 1 : 0;
  return typed < operands.size() ? own_type(operands[typed]) : std::nullopt;
}

Term TermChecker::check_as(const Expr& expr, DType type, std::string_view what) {
  Term term = check(expr, type);
  if (term.dtype != type) {
    type_error(
        expr.where, fmt::format("{} must be {}, not {}", what, type, term.dtype),
        type == DType::Bool ? "; compare it, as in `x != 0`" : fmt::format("; cast it, as in `{}(x)`", type));
  }
  return term;
}

Term TermChecker::check(const Expr& expr, DType hint) {
  Term term = unmarked(expr, hint);
  has_proof_types_ |= is_proof_type(term.dtype);
  return term;
}

Term TermChecker::unmarked(const Expr& expr, DType hint) {
  switch (expr.kind) {
    case Expr::Kind::Literal: return literal(expr, own_type(expr).value_or(hint));
    case Expr::Kind::Name: return name(expr);
    case Expr::Kind::Operator: return operation(expr, expr.op, expr.operands, hint);
    case Expr::Kind::Call: return call(expr, hint);
    case Expr::Kind::Subscript: return subscript(expr);
    case Expr::Kind::Rest:
      if (part_ != Part::Pattern)
        fail_at(expr.where, "outside the pattern, write `{}` with no `..`", expr.text);
      fail_at(expr.where, "`..{}` must be the last operand of a sum, a product or the like", expr.text);
    case Expr::Kind::List: fail_at(expr.where, "a list can only be an argument of a movement op");
    default: fail_at(expr.where, "a rule has no strings");
  }
}

Term TermChecker::literal(const Expr& expr, DType type) const {
  const std::optional<Scalar> value = Scalar::parse(type, expr.text);
  if (!value) {
    type_error(expr.where, fmt::format("`{}` is not a value of {}", expr.text, type),
               expr.text == "-1" && is_unsigned(type) ? "; write `~0` for all ones" : "");
  }
  return {.kind = Term::Kind::Literal, .dtype = type, .value = *value, .where = expr.where};
}

/// A term of this kind about the variable that `expr` names.
Term TermChecker::mention(Term::Kind kind, const Expr& expr) const {
  const int position = scope_.find(expr.text);
  if (position < 0 &&
      std::ranges::any_of(syntax_.lets, [&](const LetSyntax& let) { return let.name.text == expr.text; })) {
    fail_at(expr.where, "`{}` is not yet defined: a `let` serves the result, the guard and later `let`s",
            expr.text);
  }
  if (position < 0) {
    fail_at(expr.where, "the {} does not bind `{}`{}", part_ == Part::Function ? "function" : "pattern",
            expr.text, did_you_mean(expr.text, scope_.value_names()));
  }
  const Variable& variable = scope_[position];
  if (!expr.annotation.empty() && scope_.expect_type(expr.annotation, expr.where) != variable.dtype) {
    type_error(expr.where, fmt::format("`{}` is {}, not {}", expr.text, variable.dtype, expr.annotation));
  }
  return {.kind = kind,
          .dtype = variable.dtype,
          .variable = position,
          .rank_class = variable.rank_class,
          .where = expr.where};
}

/// Ties a term to the axes over which the enclosing list or clause ranges.
Term TermChecker::per_axis(Term term, const Expr& expr) {
  if (axes_ < 0)
    fail_at(expr.where, "`{}` differs from axis to axis, so it belongs in a list or a guard", expr.text);
  term.rank_class = scope_.merge(axes_, term.rank_class);
  return term;
}

/// Whether the current place computes elements, rather than something that the matcher must decide.
bool TermChecker::computes_elements() const {
  return (part_ == Part::Pattern || part_ == Part::Result) && !in_argument_;
}

void TermChecker::expect_elements(const Expr& expr) const {
  if (!computes_elements()) {
    fail_at(expr.where, "`{}` cannot stand {}", expr.text,
            in_argument_              ? "in a list or an extent"
            : part_ == Part::Function ? "in a `fn`"
            : part_ == Part::Let      ? "in a `let`"
                                      : "in a guard");
  }
}

Term TermChecker::name(const Expr& expr) {
  const auto let = tensor_lets_.find(expr.text);
  // A tensor cannot stand in a list or a guard, so there its name hides nothing.
  if (expr.text == "axis" && scope_.find(expr.text) < 0 &&
      (let == tensor_lets_.end() || !computes_elements())) {
    return per_axis({.kind = Term::Kind::Axis, .dtype = DType::Index, .where = expr.where}, expr);
  }
  if (let != tensor_lets_.end()) {
    expect_elements(expr);
    written_out_ += size_of(let->second);
    if (written_out_ > kMaxWrittenOut)
      fail_at(expr.where, "with its `let`s written out, this rule has over {} terms", kMaxWrittenOut);
    return let->second;
  }
  Term term = mention(Term::Kind::Variable, expr);
  switch (scope_[term.variable].kind) {
    case Variable::Kind::PerAxis: return per_axis(std::move(term), expr);
    case Variable::Kind::Function: fail_at(expr.where, "`{0}` needs an index, as in `{0}[i]`", expr.text);
    case Variable::Kind::Tensor: expect_elements(expr); break;
    case Variable::Kind::Counter:
      if (!is_open(term.variable)) fail_at(expr.where, "`{}` is used outside its reduction", expr.text);
      expect_elements(expr);
      break;
    case Variable::Kind::Any:
    case Variable::Kind::Let:
      if (in_argument_) expect_elements(expr);
      break;
    case Variable::Kind::Constant: break;
  }
  return term;
}

bool TermChecker::is_open(int counter) const {
  return std::ranges::find(counters_, counter) != counters_.end();
}

Term TermChecker::subscript(const Expr& expr) {
  Term term = mention(Term::Kind::At, expr);
  const Variable::Kind kind = scope_[term.variable].kind;
  if (kind != Variable::Kind::Function && kind != Variable::Kind::PerAxis) {
    fail_at(expr.where, "`{}` takes no index", expr.text);
  }
  if (kind == Variable::Kind::Function && (expr.operands.empty() || expr.operands.size() > kMaxIndices))
    fail_at(expr.where, "`{}` takes from 1 to {} indices", expr.text, kMaxIndices);
  const size_t count = kind == Variable::Kind::PerAxis
                           ? 1
                           : index_counts_.try_emplace(term.variable, expr.operands.size()).first->second;
  if (expr.operands.size() != count)
    fail_at(expr.where, "`{}` takes {}", expr.text,
            count == 1 ? "one index" : fmt::format("{} indices", count));
  for (const Expr& index : expr.operands) {
    if (part_ == Part::Pattern && (index.kind != Expr::Kind::Name || !is_open(scope_.find(index.text)))) {
      fail_at(index.where, "in a pattern, the index of `{}` must be the counter of a reduction around it",
              expr.text);
    }
    if (part_ == Part::Pattern &&
        std::ranges::count(term.operands, scope_.find(index.text), &Term::variable) != 0)
      fail_at(index.where, "in a pattern, each index of `{}` must be a different counter", expr.text);
    term.operands.push_back(check_as(index, DType::Index, "an index"));
  }
  if (kind == Variable::Kind::PerAxis) {
    const int own = std::exchange(term.rank_class, -1);
    term = per_axis(std::move(term), expr);
    scope_.merge_if_possible(term.rank_class, own);
    return term;
  }
  expect_elements(expr);
  return term;
}

Term TermChecker::rest(const Expr& expr, Op op) const {
  Term term = mention(Term::Kind::Rest, expr);
  const Variable::Kind kind = scope_[term.variable].kind;
  if (kind != Variable::Kind::Any && kind != Variable::Kind::Tensor) {
    fail_at(expr.where, "`..{}` binds any terms, so it needs a name of its own", expr.text);
  }
  if (!is_associative(op, term.dtype) && !syntax_.needs.has(Licence::Reassoc)) {
    type_error(expr.where, fmt::format("`..{}` regroups `{}`, which on {} needs the licence `reassoc`",
                                       expr.text, op, term.dtype));
  }
  return term;
}

Term TermChecker::operation(const Expr& expr, Op op, Exprs operands, DType hint, DType target) {
  const size_t conditions = std::min<size_t>(op == Op::Where ? 1 : 0, operands.size());
  if (has_flag(op, Comparison))
    hint = in_argument_ || is_about_widths(expr) ? DType::Index : scope_.rule_type();
  const DType type = own_type(operands.subspan(conditions)).value_or(hint);
  if (expr.is_logical() && type != DType::Bool) {
    type_error(expr.where, fmt::format("`{}` takes bools, not {}", expr.text, type),
               accepts(op, type) ? fmt::format("; did you mean `{}`?", info(op).symbol) : "");
  }
  Term term{.kind = Term::Kind::Apply, .op = op, .where = expr.where};
  term.operands.reserve(operands.size());
  std::vector<DType> types;
  for (const Expr& operand : operands) {
    const bool is_rest = operand.kind == Expr::Kind::Rest && part_ == Part::Pattern && types.size() == 1 &&
                         has_flag(op, Associative);
    term.operands.push_back(is_rest ? rest(operand, op)
                                    : check(operand, types.size() < conditions ? DType::Bool : type));
    types.push_back(term.operands.back().dtype);
    term.rank_class = scope_.merge(term.rank_class, term.operands.back().rank_class);
  }
  try {
    term.dtype = elementwise_type(op, types, target);
  } catch (const InputError& error) {
    type_error(expr.where, error.what(), advice_on(op, types));
  }
  // So that `width(T) - 1` in a pattern matches a constant.
  if (!is_about_widths(expr)) return term;
  const Scalar value = located(expr.where, [&] { return computed(term); });
  return {.kind = Term::Kind::Literal, .dtype = term.dtype, .value = value, .where = expr.where};
}

Term TermChecker::call(const Expr& expr, DType hint) {
  if (calls_a_function(expr)) return invocation(expr, hint);
  if (const auto type = scope_.type_named(expr.text))
    return operation(expr, Op::Cast, expr.operands, *type, *type);
  if (const auto form = special_form(expr)) return special(expr, *form, hint);
  if (const NamedOp* op = scope_.callee_of(expr)) return named_call(expr, *op, hint);
  if (const auto kind = reduce_kind_named(expr.text)) return fold(expr, *kind, hint);
  if (expr.text == "lo" || expr.text == "hi" || expr.text == "dim") return property(expr);
  if (expr.text == "width") return width(expr, hint);
  if (expr.text == "signed" || expr.text == "unsigned") return with_other_sign(expr, hint);
  if (expr.text == "freeze" || expr.text == "is_poison") return about_poison(expr, hint);
  if (const auto op = movement_called(expr)) return movement(expr, *op, hint);
  const std::optional<Op> op = op_named(expr.text);
  if (!op || !has_flag(*op, Elementwise)) {
    if (proposer_named(expr.text) != nullptr)
      fail_at(expr.where, "`{}` is a proposer, so it can only be called by `with`", expr.text);
    std::vector<std::string_view> names = function_names();
    std::ranges::copy(scope_.type_names(), std::back_inserter(names));
    if (syntax_.context.definitions)
      std::ranges::copy(syntax_.context.definitions->names(), std::back_inserter(names));
    fail_at(expr.where, "rules have no function `{}`{}", expr.text, did_you_mean(expr.text, names));
  }
  if (op != Op::Bitcast && op != Op::Cast) return operation(expr, *op, expr.operands, hint);
  if (expr.operands.size() != 2 ||
      (expr.operands[0].kind != Expr::Kind::Name && !changes_sign(expr.operands[0]))) {
    fail_at(expr.where, "write this as `{}(TYPE, x)`", expr.text);
  }
  const DType target = scope_.expect_type(expr.operands[0]);
  return operation(expr, *op, Exprs(expr.operands).subspan(1),
                   op == Op::Cast ? target : integer_type(bit_width(target), false), target);
}

/// `lo(x)`, `hi(x)` or `dim(t)`.
Term TermChecker::property(const Expr& expr) {
  if (part_ == Part::Pattern) fail_at(expr.where, "`{}` cannot stand in a pattern", expr.text);
  const bool names_an_axis = expr.text == "dim" && expr.operands.size() == 2;
  if (expr.operands.size() != (names_an_axis ? 2 : 1) || expr.operands[0].kind != Expr::Kind::Name) {
    fail_at(expr.where, "`{}` takes one variable", expr.text);
  }
  using enum Term::Kind;
  Term term = mention(expr.text == "dim" ? Dim : expr.text == "lo" ? Lo : Hi, expr.operands[0]);
  const Variable::Kind kind = scope_[term.variable].kind;
  if (term.kind == Dim) {
    if (kind != Variable::Kind::Tensor) fail_at(expr.where, "`dim` takes a tensor");
    term.dtype = DType::Index;
    return names_an_axis ? size_on_axis(std::move(term), expr.operands[1]) : per_axis(std::move(term), expr);
  }
  if ((kind != Variable::Kind::Any && kind != Variable::Kind::Constant) || is_float(term.dtype)) {
    type_error(expr.where, fmt::format("`{}` takes a scalar integer or bool", expr.text));
  }
  return term;
}

}  // namespace tenet
