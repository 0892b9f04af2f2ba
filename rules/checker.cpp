#include "rules/checker.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "ir/suggest.h"
#include "rules/proposers.h"
#include "rules/scope.h"
#include "rules/term_kinds.h"

namespace tenet {
namespace {

using Exprs = std::span<const Expr>;

constexpr size_t kMaxWrittenOut = 1000;

size_t size_of(const Term& term) {
  size_t size = 1;
  for (const Term& operand : term.operands) size += size_of(operand);
  return size;
}

std::string describe(std::span<const TypeChoice> types) {
  if (types[0].name.empty()) return std::string(name_of(types[0].dtype));
  std::string text;
  for (const auto& [name, dtype] : types)
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", name, dtype);
  return text;
}

DType unsigned_like(DType type) {
  const int bytes = byte_size(type);
  return bytes == 1 ? DType::U8 : bytes == 2 ? DType::U16 : bytes == 4 ? DType::U32 : DType::U64;
}

/// What a rule can call, apart from types.
std::vector<std::string_view> function_names() {
  std::vector<std::string_view> names;
  for (const OpInfo& row : op_table()) {
    if (has_flag(row.op, Elementwise) || is_movement(row.op)) names.push_back(row.name);
  }
  using enum ReduceKind;
  for (const ReduceKind kind : {Sum, Product, Maximum, Minimum, Dot}) names.push_back(name_of(kind));
  names.insert(names.end(), {"lo", "hi", "dim"});
  for (const DirectedForm& form : kDirectedForms) names.push_back(form.name);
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

class Checker {
 public:
  Checker(const RuleSyntax& syntax, std::span<const TypeChoice> types)
      : syntax_(syntax), scope_(syntax, types), instance_{.types = describe(types)} {}

  RuleInstance run() {
    instance_.pattern = check(syntax_.pattern, scope_.rule_type());
    for (const Expr& choice : syntax_.given) instance_.given.push_back(given(choice));
    instance_.is_directed |= !instance_.given.empty();
    part_ = Part::Guard;
    for (const ProposalSyntax& proposal : syntax_.proposals) instance_.proposals.push_back(propose(proposal));
    for (const LetSyntax& let : syntax_.lets) define(let);
    // Nothing depends on the result or on a clause, so an error in one need not hide those in the others.
    std::vector<std::string> errors;
    const auto check_part = [&](Part part, const Expr& expr, DType type, std::string_view what) {
      part_ = part;
      in_argument_ = false;
      counters_.clear();
      axes_ = part == Part::Guard ? scope_.new_rank_class() : -1;
      try {
        return check_as(expr, type, what);
      } catch (const LocatedError& error) {
        errors.emplace_back(error.what());
        return Term{};
      }
    };
    instance_.result =
        check_part(Part::Result, syntax_.result, instance_.pattern.dtype, "the result, like the pattern,");
    for (const Expr& clause : syntax_.guard)
      instance_.guard.push_back(check_part(Part::Guard, clause, DType::Bool, "a guard"));
    if (!errors.empty()) fail("{}", fmt::join(errors, "\n"));
    scope_.finish(instance_);
    return std::move(instance_);
  }

 private:
  enum class Part : uint8_t { Pattern, Result, Guard, Let };

  [[noreturn]] void type_error(const Location& where, std::string_view message,
                               std::string_view advice = "") const {
    fail_at(where, "{} (with the rule at {}){}", message, instance_.types, advice);
  }

  /// The type that an expression has of itself. One made of literals alone has none.
  std::optional<DType> own_type(const Expr& expr) const {
    using enum Expr::Kind;
    if (expr.kind == Literal) {
      return expr.text == "true" || expr.text == "false" ? std::optional(DType::Bool) : std::nullopt;
    }
    if (expr.kind == Name || expr.kind == Rest || expr.kind == Subscript) {
      if (const auto let = tensor_lets_.find(expr.text); let != tensor_lets_.end()) return let->second.dtype;
      const int variable = scope_.find(expr.text);
      return variable < 0 ? DType::Index : scope_[variable].dtype;  // `axis`, or a new counter
    }
    if (expr.operands.empty()) return std::nullopt;
    if (expr.kind == Call) {
      if (const auto type = scope_.type_named(expr.text)) return type;
      if (expr.text == "dim") return DType::Index;
      if (const auto form = directed_form(expr)) return own_type(expr.operands, *form);
      if (expr.text == "bitcast" || expr.text == "cast") return scope_.type_named(expr.operands[0].text);
      if (expr.text == "where" || reduce_kind_named(expr.text))
        return own_type(Exprs(expr.operands).subspan(1));
    }
    const Op op = expr.kind == Call ? op_named(expr.text).value_or(Op::Const) : expr.op;
    return has_flag(op, Comparison) || expr.is_logical() ? DType::Bool : own_type(expr.operands);
  }

  std::optional<DType> own_type(Exprs operands) const {
    for (const Expr& operand : operands) {
      if (const auto type = own_type(operand)) return type;
    }
    return std::nullopt;
  }

  std::optional<DType> own_type(Exprs operands, Term::Kind form) const {
    using enum Term::Kind;
    if (form >= Places && form != Vjp) return DType::Index;
    const size_t typed = form == ScatterSum ? 2 : form == Vjp ? 1 : 0;
    return typed < operands.size() ? own_type(operands[typed]) : std::nullopt;
  }

  Term check_as(const Expr& expr, DType type, std::string_view what) {
    Term term = check(expr, type);
    if (term.dtype != type) {
      type_error(expr.where, fmt::format("{} must be {}, not {}", what, type, term.dtype),
                 type == DType::Bool ? "; compare it, as in `x != 0`"
                                     : fmt::format("; cast it, as in `{}(x)`", type));
    }
    return term;
  }

  /// `hint` is the type of literals that are combined with nothing typed.
  Term check(const Expr& expr, DType hint) {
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

  Term literal(const Expr& expr, DType type) const {
    const std::optional<Scalar> value = Scalar::parse(type, expr.text);
    if (!value) type_error(expr.where, fmt::format("`{}` is not a value of {}", expr.text, type));
    return {.kind = Term::Kind::Literal, .dtype = type, .value = *value, .where = expr.where};
  }

  /// A term of this kind about the variable that `expr` names.
  Term mention(Term::Kind kind, const Expr& expr) const {
    const int position = scope_.find(expr.text);
    if (position < 0 &&
        std::ranges::any_of(syntax_.lets, [&](const LetSyntax& let) { return let.name.text == expr.text; })) {
      fail_at(expr.where, "`{}` is not yet defined: a `let` serves the result, the guard and later `let`s",
              expr.text);
    }
    if (position < 0) {
      fail_at(expr.where, "the pattern does not bind `{}`{}", expr.text,
              did_you_mean(expr.text, scope_.value_names()));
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
  Term per_axis(Term term, const Expr& expr) {
    if (axes_ < 0)
      fail_at(expr.where, "`{}` differs from axis to axis, so it belongs in a list or a guard", expr.text);
    term.rank_class = scope_.merge(axes_, term.rank_class);
    return term;
  }

  /// Whether the current place computes elements, rather than something that the matcher must decide.
  bool computes_elements() const { return part_ <= Part::Result && !in_argument_; }

  void expect_elements(const Expr& expr) const {
    if (!computes_elements()) {
      fail_at(expr.where, "`{}` cannot stand {}", expr.text,
              in_argument_         ? "in a list or an extent"
              : part_ == Part::Let ? "in a `let`"
                                   : "in a guard");
    }
  }

  Term name(const Expr& expr) {
    if (expr.text == "axis" && scope_.find(expr.text) < 0) {
      return per_axis({.kind = Term::Kind::Axis, .dtype = DType::Index, .where = expr.where}, expr);
    }
    if (const auto let = tensor_lets_.find(expr.text); let != tensor_lets_.end()) {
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

  bool is_open(int counter) const { return std::ranges::find(counters_, counter) != counters_.end(); }

  Term subscript(const Expr& expr) {
    Term term = mention(Term::Kind::At, expr);
    const Variable::Kind kind = scope_[term.variable].kind;
    if (kind != Variable::Kind::Function && kind != Variable::Kind::PerAxis) {
      fail_at(expr.where, "`{}` takes no index", expr.text);
    }
    if (expr.operands.size() != 1) fail_at(expr.where, "`{}` takes one index", expr.text);
    const Expr& index = expr.operands[0];
    if (part_ == Part::Pattern && (index.kind != Expr::Kind::Name || !is_open(scope_.find(index.text)))) {
      fail_at(index.where, "in a pattern, the index of `{}` must be the counter of a reduction around it",
              expr.text);
    }
    term.operands.push_back(check_as(index, DType::Index, "an index"));
    if (kind == Variable::Kind::PerAxis) return per_axis(std::move(term), expr);
    expect_elements(expr);
    return term;
  }

  Term rest(const Expr& expr, Op op) const {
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

  Term operation(const Expr& expr, Op op, Exprs operands, DType hint, DType target = DType::Void) {
    const size_t conditions = std::min<size_t>(op == Op::Where ? 1 : 0, operands.size());
    if (has_flag(op, Comparison)) hint = in_argument_ ? DType::Index : scope_.rule_type();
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
    return term;
  }

  Term call(const Expr& expr, DType hint) {
    if (const auto type = scope_.type_named(expr.text))
      return operation(expr, Op::Cast, expr.operands, *type, *type);
    if (const auto form = directed_form(expr)) return directed(expr, *form, hint);
    if (const auto kind = reduce_kind_named(expr.text)) return reduction(expr, *kind, hint);
    if (expr.text == "lo" || expr.text == "hi" || expr.text == "dim") return property(expr);
    if (const auto op = movement_called(expr)) return movement(expr, *op, hint);
    const std::optional<Op> op = op_named(expr.text);
    if (!op || !has_flag(*op, Elementwise)) {
      if (proposer_named(expr.text) != nullptr)
        fail_at(expr.where, "`{}` is a proposer, so it can only be called by `with`", expr.text);
      std::vector<std::string_view> names = function_names();
      std::ranges::copy(scope_.type_names(), std::back_inserter(names));
      fail_at(expr.where, "rules have no function `{}`{}", expr.text, did_you_mean(expr.text, names));
    }
    if (op != Op::Bitcast && op != Op::Cast) return operation(expr, *op, expr.operands, hint);
    if (expr.operands.size() != 2 || expr.operands[0].kind != Expr::Kind::Name) {
      fail_at(expr.where, "write this as `{}(TYPE, x)`", expr.text);
    }
    const DType target = scope_.expect_type(expr.operands[0].text, expr.operands[0].where);
    return operation(expr, *op, Exprs(expr.operands).subspan(1),
                     op == Op::Cast ? target : unsigned_like(target), target);
  }

  /// `lo(x)`, `hi(x)` or `dim(t)`.
  Term property(const Expr& expr) {
    if (part_ == Part::Pattern) fail_at(expr.where, "`{}` cannot stand in a pattern", expr.text);
    if (expr.operands.size() != 1 || expr.operands[0].kind != Expr::Kind::Name) {
      fail_at(expr.where, "`{}` takes one variable", expr.text);
    }
    using enum Term::Kind;
    Term term = mention(expr.text == "dim" ? Dim : expr.text == "lo" ? Lo : Hi, expr.operands[0]);
    const Variable::Kind kind = scope_[term.variable].kind;
    if (term.kind == Dim) {
      if (kind != Variable::Kind::Tensor) fail_at(expr.where, "`dim` takes a tensor");
      term.dtype = DType::Index;
      return per_axis(std::move(term), expr);
    }
    if ((kind != Variable::Kind::Any && kind != Variable::Kind::Constant) || is_float(term.dtype)) {
      type_error(expr.where, fmt::format("`{}` takes a scalar integer or bool", expr.text));
    }
    return term;
  }

  /// An extent or the entry of a list: something that is known when the rule fires.
  Term argument(const Expr& expr, DType type, int axes) {
    in_argument_ = true;
    axes_ = axes;
    Term term = check_as(expr, type, axes < 0 ? "an extent" : "this list's entry");
    in_argument_ = false;
    axes_ = -1;
    return term;
  }

  void expect_one_family(const Expr& expr) const {
    if (moves_ && reduces_) fail_at(expr.where, "one rule cannot hold both tensors and reductions");
  }

  Term movement(const Expr& expr, Op op, DType hint) {
    expect_elements(expr);
    moves_ = true;
    expect_one_family(expr);
    const size_t lists = op == Op::Pad || op == Op::Shrink ? 2 : 1;
    const auto is_list = [](const Expr& e) { return e.kind == Expr::Kind::List && e.operands.size() == 1; };
    if (expr.operands.size() != 1 + lists || !std::ranges::all_of(Exprs(expr.operands).subspan(1), is_list)) {
      fail_at(expr.where, "write this as `{}(t, [a]{})`", op, lists == 2 ? ", [b]" : "");
    }
    Term tensor = check(expr.operands[0], hint);
    if (tensor.rank_class < 0) fail_at(tensor.where, "`{}` needs a tensor, not a constant", op);
    Term term{.kind = Term::Kind::Move,
              .dtype = tensor.dtype,
              .op = op,
              .rank_class = op == Op::Reshape ? scope_.new_rank_class() : tensor.rank_class,
              .where = expr.where};
    term.operands.push_back(std::move(tensor));
    for (const Expr& entry : Exprs(expr.operands).subspan(1))
      term.operands.push_back(list(entry, op == Op::Flip ? DType::Bool : DType::Index, term.rank_class));
    return term;
  }

  Term list(const Expr& expr, DType type, int rank_class) {
    if (expr.kind != Expr::Kind::List || expr.operands.size() != 1)
      fail_at(expr.where, "expected a list with one entry for all its axes, as in `[a]`");
    return {.kind = Term::Kind::List,
            .dtype = type,
            .operands = {argument(expr.operands[0], type, rank_class)},
            .rank_class = rank_class,
            .where = expr.where};
  }

  Term directed(const Expr& expr, Term::Kind kind, DType hint) {
    using enum Term::Kind;
    instance_.is_directed = true;
    const std::string_view usage = kind == Fold ? "t, [r]" : form_of(kind).operands;
    if (expr.operands.size() != 1 + std::ranges::count(usage, ','))
      fail_at(expr.where, "write this as `{}({})`", expr.text, usage);
    if (kind == Vjp) return vjp(expr);
    return kind == Fold || takes_axis(kind) ? along_axes(expr, kind, hint) : list_property(expr, kind);
  }

  /// `inverse(p)`, `stride(t)` or `rank(t)`.
  Term list_property(const Expr& expr, Term::Kind kind) {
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

  /// A fold, or a form that names an axis. All its tensors and lists have one rank.
  Term along_axes(const Expr& expr, Term::Kind kind, DType hint) {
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
        term.operands.push_back(kind == Fold ? list(operand, DType::Bool, term.rank_class)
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
    if (kind == Fold) term.reduction = reduce_kind_named(expr.text).value();
    if ((kind == Fold || kind == ScatterSum) &&
        (term.reduction == ReduceKind::Dot || term.dtype == DType::Index ||
         !accepts(combiner(term.reduction), term.dtype)))
      type_error(expr.where, fmt::format("`{}` is not defined on a tensor of {}", expr.text, term.dtype));
    return term;
  }

  Term vjp(const Expr& expr) {
    if (&expr != &syntax_.pattern) fail_at(expr.where, "`vjp` can only be the whole of a pattern");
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
    if (op.operands.empty() || op.kind == Term::Kind::Reduction || op.kind == Term::Kind::At ||
        !std::ranges::all_of(
            op.operands, [&](const Term& part) { return is_name(part) || part.kind == Term::Kind::List; }))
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

  Term reduction(const Expr& expr, ReduceKind kind, DType hint) {
    expect_elements(expr);
    reduces_ = true;
    const Expr& header = reduction_header(expr, kind);
    const Expr& counter = header.operands[0];
    const Expr& extent = header.operands[1];
    if (part_ == Part::Pattern && extent.kind != Expr::Kind::Name && extent.kind != Expr::Kind::Literal) {
      fail_at(extent.where, "in a pattern an extent is a name or a number");
    }
    if (scope_.find(counter.text) < 0) scope_.add(counter.text, Variable::Kind::Counter, DType::Index);
    Term term = mention(Term::Kind::Reduction, counter);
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

  Proposal propose(const ProposalSyntax& syntax) {
    const Expr& call = syntax.call;
    const Proposer* proposer = proposer_named(call.text);
    if (proposer == nullptr)
      fail_at(call.where, "there is no proposer `{}`{}", call.text,
              nearest_or_all(call.text, proposer_names()));
    if (call.operands.size() != proposer->arguments || syntax.results.size() != proposer->results) {
      fail_at(call.where, "`{}` takes {} arguments and gives {} results", call.text, proposer->arguments,
              proposer->results);
    }
    Proposal proposal{.proposer = call.text};
    const DType type = own_type(call.operands).value_or(scope_.rule_type());
    if (!proposer->takes(type))
      type_error(call.where, fmt::format("`{}` is not defined on {}", call.text, type));
    for (const Expr& operand : call.operands)
      proposal.arguments.push_back(check_as(operand, type, "a proposer's argument"));
    for (const Token& result : syntax.results)
      proposal.results.push_back(introduce(result, kind_by_name(result.text), type));
    return proposal;
  }

  void define(const LetSyntax& let) {
    const bool is_tensor = instance_.pattern.kind == Term::Kind::Vjp && instance_.pattern.rank_class >= 0;
    part_ = is_tensor ? Part::Result : Part::Let;
    Term value = check(let.value, scope_.rule_type());
    if (is_tensor) {
      if (scope_.find(let.name.text) >= 0 || !tensor_lets_.emplace(let.name.text, std::move(value)).second)
        fail_at(let.name.where, "`{}` is already bound", let.name.text);
      return;
    }
    let_heights_.push_back(height_of(value));
    if (let_heights_.back() > kMaxExpressionHeight) {
      fail_at(let.name.where, "with the names in it written out, `{}` is nested more than {} deep",
              let.name.text, kMaxExpressionHeight);
    }
    const int variable = introduce(let.name, Variable::Kind::Let, value.dtype);
    instance_.lets.push_back({variable, std::move(value)});
  }

  /// Counts through definitions, since code that recurses over a term follows them.
  int height_of(const Term& term) const {
    if (term.variable >= 0 && scope_[term.variable].kind == Variable::Kind::Let)
      return 1 + let_heights_[term.variable - instance_.lets[0].variable];
    int below = 0;
    for (const Term& operand : term.operands) below = std::max(below, height_of(operand));
    return 1 + below;
  }

  int given(const Expr& choice) {
    const bool is_list = choice.kind == Expr::Kind::List && choice.operands.size() == 1;
    const Expr& name = is_list ? choice.operands[0] : choice;
    if (name.kind != Expr::Kind::Name) fail_at(choice.where, "`given` takes names, as in `given k, [r]`");
    return introduce({.text = name.text, .where = name.where},
                     is_list ? Variable::Kind::PerAxis : Variable::Kind::Constant,
                     is_list ? DType::Bool : DType::Index);
  }

  int introduce(const Token& name, Variable::Kind kind, DType type) {
    if (scope_.find(name.text) >= 0) fail_at(name.where, "`{}` is already bound", name.text);
    return scope_.add(name.text, kind, type);
  }

  const RuleSyntax& syntax_;
  Scope scope_;
  RuleInstance instance_;
  Part part_ = Part::Pattern;
  bool in_argument_ = false;
  int axes_ = -1;              ///< the rank class of the enclosing list or guard clause
  std::vector<int> counters_;  ///< of the enclosing reductions
  std::vector<int> let_heights_;
  std::map<std::string, Term> tensor_lets_;  ///< those of a derivative of tensors, which are written out
  size_t written_out_ = 0;
  bool moves_ = false;
  bool reduces_ = false;
};

}  // namespace

std::string nearest_or_all(std::string_view word, std::span<const std::string_view> names) {
  const std::string nearest = did_you_mean(word, names);
  return nearest.empty() ? fmt::format("; there are {}", fmt::join(names, ", ")) : nearest;
}

RuleInstance check_rule(const RuleSyntax& syntax, std::span<const TypeChoice> types) {
  return Checker(syntax, types).run();
}

}  // namespace tenet
