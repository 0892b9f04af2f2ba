// The forms that speak of whole tensors or of loops: movement ops, named ops, reductions and those of
// directed rules.

#include <algorithm>
#include <utility>

#include "rules/language/term_checker.h"
#include "rules/language/term_kinds.h"

namespace tenet {

/// An extent or the entry of a list: something that is known when the rule fires.
Term TermChecker::argument(const Expr& expr, DType type, int axes) {
  in_argument_ = true;
  axes_ = axes;
  Term term = check_as(expr, type, axes < 0 ? "an extent" : "this list's entry");
  in_argument_ = false;
  axes_ = -1;
  return term;
}

void TermChecker::expect_one_family(const Expr& expr) const {
  if (moves_ && folds_) fail_at(expr.where, "one rule cannot hold both tensors and reductions");
}

Term TermChecker::movement(const Expr& expr, Op op, DType hint) {
  expect_elements(expr);
  moves_ = true;
  expect_one_family(expr);
  const size_t lists = op == Op::Pad || op == Op::Shrink ? 2 : 1;
  const auto is_list = [](const Expr& e) { return e.kind == Expr::Kind::List && e.operands.size() == 1; };
  if (expr.operands.size() != 1 + lists || !std::ranges::all_of(Exprs(expr.operands).subspan(1), is_list)) {
    fail_at(expr.where, "write this as `{}(t, [a]{})`", op, lists == 2 ? ", [b]" : "");
  }
  Term tensor = check(expr.operands[0], hint);
  if (tensor.rank_class < 0 && op != Op::Expand)
    fail_at(tensor.where, "`{}` needs a tensor, not a constant", op);
  Term term{
      .kind = Term::Kind::Move,
      .dtype = tensor.dtype,
      .op = op,
      .rank_class = op == Op::Reshape || tensor.rank_class < 0 ? scope_.new_rank_class() : tensor.rank_class,
      .where = expr.where};
  term.operands.push_back(std::move(tensor));
  for (const Expr& entry : Exprs(expr.operands).subspan(1))
    term.operands.push_back(list(entry, op == Op::Flip ? DType::Bool : DType::Index, term.rank_class));
  return term;
}

Term TermChecker::list(const Expr& expr, DType type, int rank_class) {
  if (expr.kind != Expr::Kind::List || expr.operands.size() != 1)
    fail_at(expr.where, "expected a list with one entry for all its axes, as in `[a]`");
  return {.kind = Term::Kind::List,
          .dtype = type,
          .operands = {argument(expr.operands[0], type, rank_class)},
          .rank_class = rank_class,
          .where = expr.where};
}

Term TermChecker::named_call(const Expr& expr, const NamedOp& op, DType hint) {
  expect_elements(expr);
  moves_ = true;
  expect_one_family(expr);
  if (expr.operands.size() != op.tensors.size() + op.attributes.size())
    fail_at(expr.where, "write this as `{}({})`", op.name, op.parameters());
  const Exprs tensors = Exprs(expr.operands).first(op.tensors.size());
  Term term{.kind = Term::Kind::Call,
            .dtype = own_type(tensors).value_or(hint),
            .op = Op::Named,
            .callee = &op,
            .where = expr.where};
  if (!op.takes(term.dtype))
    type_error(expr.where, fmt::format("`{}` is not defined on {}", op.name, term.dtype));
  for (const Expr& operand : tensors) {
    const Term& tensor = term.operands.emplace_back(check_as(operand, term.dtype, "this operand"));
    if (const size_t slot = term.operands.size() - 1; op.is_scalar(slot)) {
      if (tensor.rank_class >= 0)
        fail_at(tensor.where, "`{}` must be a constant, such as `c` or a number", op.tensors[slot]);
    } else if (tensor.rank_class < 0) {
      fail_at(tensor.where, "`{}` needs a tensor, not a constant", op.name);
    }
    term.rank_class = scope_.merge(term.rank_class, tensor.rank_class);
  }
  const int axes = op.first_axis == 0 ? term.rank_class : scope_.spatial_class(term.rank_class);
  for (const NamedOp::Attribute& attribute : op.attributes) {
    const Expr& operand = expr.operands[term.operands.size()];
    term.operands.push_back(attribute.is_list ? list(operand, DType::Index, axes)
                                              : argument(operand, DType::Index, -1));
  }
  return term;
}

/// `dim(t, k)`, which differs from axis to axis only if `k` does.
Term TermChecker::size_on_axis(Term size, const Expr& axis) {
  const bool was_in_argument = std::exchange(in_argument_, true);
  size.rank_class = size.operands.emplace_back(check_as(axis, DType::Index, "an axis")).rank_class;
  in_argument_ = was_in_argument;
  return size;
}

Term TermChecker::special(const Expr& expr, Term::Kind kind, DType hint) {
  using enum Term::Kind;
  is_directed_ |= kind != Reduce && kind != Rank;
  const std::string_view usage = kind == Reduce ? "t, [r]" : form_of(kind).operands;
  if (expr.operands.size() != 1 + std::ranges::count(usage, ','))
    fail_at(expr.where, "write this as `{}({})`", expr.text, usage);
  if (kind == Vjp) return vjp(expr);
  return kind == Reduce || takes_axis(kind) ? along_axes(expr, kind, hint) : list_property(expr, kind);
}

/// `inverse(p)`, `stride(t)` or `rank(t)`.
Term TermChecker::list_property(const Expr& expr, Term::Kind kind) {
  if (part_ == Part::Pattern) fail_at(expr.where, "`{}` cannot stand in a pattern", expr.text);
  if (expr.operands[0].kind != Expr::Kind::Name) fail_at(expr.where, "`{}` takes one variable", expr.text);
  Term term = mention(kind, expr.operands[0]);
  const Variable::Kind holder = scope_[term.variable].kind;
  const bool takes_tensor = kind != Term::Kind::Inverse;
  if (holder == Variable::Kind::PerAxis ? term.dtype != DType::Index
                                        : holder != Variable::Kind::Tensor || !takes_tensor)
    fail_at(expr.where, "`{}` takes a list of numbers{}", expr.text, takes_tensor ? " or a tensor" : "");
  term.dtype = DType::Index;
  if (kind != Term::Kind::Rank) return per_axis(std::move(term), expr);
  term.rank_class = -1;
  return term;
}

/// A Reduce, or a form that names an axis. All its tensors and lists have one rank.
Term TermChecker::along_axes(const Expr& expr, Term::Kind kind, DType hint) {
  using enum Term::Kind;
  expect_elements(expr);
  moves_ = true;
  expect_one_family(expr);
  Term term{.kind = kind,
            .dtype = own_type(expr).value_or(hint),
            .rank_class = scope_.new_rank_class(),
            .where = expr.where};
  for (const Expr& operand : expr.operands) {
    const size_t position = term.operands.size();
    if (&operand == &expr.operands.back()) {
      term.operands.push_back(kind == Reduce ? list(operand, DType::Bool, term.rank_class)
                                             : argument(operand, DType::Index, -1));
    } else if (position == 0 && (kind == ScatterSum || kind == Places)) {
      term.operands.push_back(list(operand, DType::Index, term.rank_class));
    } else {
      const Term& tensor = term.operands.emplace_back(
          position == 1 ? check(operand, DType::I64) : check_as(operand, term.dtype, "this operand"));
      if (tensor.rank_class < 0) fail_at(tensor.where, "`{}` needs a tensor, not a constant", expr.text);
      if (position == 1 && !is_machine_int(tensor.dtype))
        type_error(tensor.where, "positions must be machine integers", "; annotate them, as in `p:i64`");
      scope_.merge(term.rank_class, tensor.rank_class);
    }
  }
  if (kind == Reduce) term.reduction = reduce_kind_named(expr.text).value();
  if ((kind == Reduce || kind == ScatterSum) &&
      (term.reduction == ReduceKind::Dot || term.dtype == DType::Index ||
       !accepts(combiner(term.reduction), term.dtype)))
    type_error(expr.where, fmt::format("`{}` is not defined on a tensor of {}", expr.text, term.dtype));
  return term;
}

Term TermChecker::vjp(const Expr& expr) {
  if (&expr != syntax_.patterns.data()) fail_at(expr.where, "`vjp` can only be the whole of a pattern");
  Term term{.kind = Term::Kind::Vjp, .where = expr.where};
  for (const Expr& operand : expr.operands) term.operands.push_back(check(operand, scope_.rule_type()));
  const Term& op = term.operands[0];
  const Term& operand = term.operands[1];
  const Term& cotangent = term.operands[2];
  const auto is_name = [](const Term& part) { return part.kind == Term::Kind::Variable; };
  const auto mentions = [&](const Term& name) {
    return is_name(name) && scope_[name.variable].kind != Variable::Kind::Constant
               ? std::ranges::count(op.operands, name.variable, &Term::variable)
               : -1;
  };
  if (op.operands.empty() || op.kind == Term::Kind::Fold || op.kind == Term::Kind::At ||
      !std::ranges::all_of(op.operands,
                           [&](const Term& part) { return is_name(part) || part.kind == Term::Kind::List; }))
    fail_at(op.where, "`vjp` takes one op, with a name for each operand");
  if (mentions(operand) != 1) fail_at(operand.where, "this must name one operand of the op");
  if (mentions(cotangent) != 0) fail_at(cotangent.where, "the cotangent needs a name of its own");
  if (!is_float(operand.dtype) || !is_float(op.dtype) || cotangent.dtype != op.dtype)
    type_error(expr.where, "the operand and the op must be floats, and the cotangent of the op's type");
  scope_.merge(op.rank_class, cotangent.rank_class);
  term.dtype = operand.dtype;
  term.rank_class = operand.rank_class;
  return term;
}

Term TermChecker::fold(const Expr& expr, ReduceKind kind, DType hint) {
  expect_elements(expr);
  folds_ = true;
  const Expr& header = fold_header(expr, kind);
  const Expr& counter = header.operands[0];
  const Expr& extent = header.operands[1];
  if (part_ == Part::Pattern && extent.kind != Expr::Kind::Name && extent.kind != Expr::Kind::Literal) {
    fail_at(extent.where, "in a pattern an extent is a name or a number");
  }
  if (scope_.find(counter.text) < 0) scope_.add(counter.text, Variable::Kind::Counter, DType::Index);
  Term term = mention(Term::Kind::Fold, counter);
  if (scope_[term.variable].kind != Variable::Kind::Counter || is_open(term.variable)) {
    fail_at(counter.where, "`{}` is already in use, so it cannot count this reduction", counter.text);
  }
  term.reduction = kind;
  term.where = expr.where;
  term.operands.push_back(argument(extent, DType::Index, -1));

  const Exprs bodies = Exprs(expr.operands).subspan(1);
  term.dtype = own_type(bodies).value_or(hint);
  counters_.push_back(term.variable);
  for (const Expr& body : bodies) {
    term.operands.push_back(check_as(body, term.dtype, "this operand"));
    moves_ |= term.operands.back().rank_class >= 0;
  }
  counters_.pop_back();
  expect_one_family(expr);
  const Op step = kind == ReduceKind::Dot ? Op::Fma : combiner(kind);
  if (!accepts(step, term.dtype) || (term.dtype == DType::Index && (step == Op::Max || step == Op::Min))) {
    type_error(expr.where, fmt::format("`{}` is not defined on {}", kind, term.dtype));
  }
  return term;
}

}  // namespace tenet
