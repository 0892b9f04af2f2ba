#include "rules/language/scope.h"

#include <algorithm>
#include <set>
#include <utility>

#include "rules/language/term_kinds.h"
#include "support/suggest.h"

namespace tenet {
namespace {

bool is_plain(Variable::Kind kind) { return kind == Variable::Kind::Any || kind == Variable::Kind::Constant; }

/// Whether an operand must be a bool, given whether `expr` itself must.
bool stands_as_condition(const Expr& expr, size_t operand, bool is_condition) {
  if (expr.is_logical()) return true;
  const std::optional<Op> op = expr.kind == Expr::Kind::Operator ? expr.op : op_named(expr.text);
  if (op == Op::Where && operand == 0) return true;
  if (expr.kind == Expr::Kind::Call && (expr.text == "freeze" || named_op(expr.text) != nullptr))
    return is_condition;
  return is_condition && op && op != Op::Cast && !has_flag(*op, Comparison);
}

}  // namespace

std::optional<Op> movement_called(const Expr& expr) {
  const std::optional<Op> op = expr.kind == Expr::Kind::Call ? op_named(expr.text) : std::nullopt;
  return op && is_movement(*op) ? op : std::nullopt;
}

std::optional<Term::Kind> special_form(const Expr& expr) {
  if (expr.kind != Expr::Kind::Call) return std::nullopt;
  if (reduce_kind_named(expr.text) && expr.operands.size() == 2 && expr.operands[1].kind == Expr::Kind::List)
    return Term::Kind::Reduce;
  const auto* form = std::ranges::find(kSpecialForms, expr.text, &SpecialForm::name);
  return form == kSpecialForms.end() ? std::nullopt : std::optional(form->kind);
}

Variable::Kind kind_by_name(std::string_view name) {
  const bool numbered = name.size() == 2 && name[0] == 'c' && name[1] >= '0' && name[1] <= '9';
  return name == "c" || numbered ? Variable::Kind::Constant : Variable::Kind::Any;
}

const Expr& fold_header(const Expr& call, ReduceKind kind) {
  if (call.operands.size() != 1 + operand_count(kind) || call.operands[0].text != "<" ||
      call.operands[0].op != Op::Lt || call.operands[0].operands[0].kind != Expr::Kind::Name) {
    fail_at(call.where, "write this as `{}(i < n, {})`", kind, kind == ReduceKind::Dot ? "a, b" : "a");
  }
  return call.operands[0];
}

Scope::Scope(const RuleSyntax& syntax, std::span<const TypeChoice> types) : Scope(syntax.functions, types) {
  for (const Expr& pattern : syntax.patterns) declare(pattern, false);
  // Elementwise ops join every part of a pattern, so beside one tensor all that varies is a tensor.
  const bool tensors = syntax.patterns.size() > 1 || speaks_of_tensors(syntax.patterns[0]) ||
                       speaks_of_tensors(syntax.results[0]) ||
                       std::ranges::any_of(syntax.guard, std::bind_front(&Scope::speaks_of_tensors, this),
                                           &ClauseSyntax::condition);
  for (Variable& variable : variables_) {
    if (variable.dtype == DType::Void) variable.dtype = rule_type();
    if (tensors && variable.kind == Variable::Kind::Any) variable.kind = Variable::Kind::Tensor;
    if (variable.kind == Variable::Kind::Tensor || variable.kind == Variable::Kind::PerAxis)
      variable.rank_class = new_rank_class();
  }
}

DType Scope::expect_type(std::string_view name, const Location& where) const {
  const std::optional<DType> type = name.empty() ? std::nullopt : type_named(name);
  if (!type) fail_at(where, "`{}` is not a type{}", name, did_you_mean(name, type_names()));
  return *type;
}

DType Scope::expect_type(const Expr& expr) const {
  if (expr.kind == Expr::Kind::Name) return expect_type(expr.text, expr.where);
  const std::optional<DType> type = type_spelt(expr);
  if (!type) fail_at(expr.where, "expected a type, such as `u32`, `T` or `unsigned(T)`");
  return *type;
}

bool Scope::takes_type(const Expr& call, size_t position) const {
  return std::ranges::any_of(overloads_of(call), [&](const auto& function) {
    return function->parameters.size() == call.operands.size() && !function->parameters[position].type;
  });
}

std::vector<std::string_view> Scope::type_names() const {
  std::vector<std::string_view> names = {name_of(DType::Index)};
  for (const DType type : kMachineTypes) names.push_back(name_of(type));
  for (const TypeChoice& choice : types_) {
    if (!choice.name.empty()) names.push_back(choice.name);
  }
  return names;
}

std::vector<std::string_view> Scope::value_names() const {
  std::vector<std::string_view> names;
  names.reserve(variables_.size());
  for (const Variable& variable : variables_) names.push_back(variable.name);
  names.insert(names.end(), {"true", "false", "inf", "nan"});
  return names;
}

int Scope::find(std::string_view name) const {
  int position = size() - 1;
  while (position >= 0 && variables_[position].name != name) --position;
  return position;
}

int Scope::add(const std::string& name, Variable::Kind kind, DType dtype) {
  variables_.push_back({name, kind, dtype, kind == Variable::Kind::PerAxis ? new_rank_class() : -1});
  return static_cast<int>(variables_.size()) - 1;
}

bool Scope::calls_built_in(const Expr& expr) const {
  return expr.kind == Expr::Kind::Call && !calls_a_function(expr) && !type_named(expr.text);
}

const NamedOp* Scope::callee_of(const Expr& expr) const {
  return calls_built_in(expr) ? named_op(expr.text) : nullptr;
}

bool Scope::speaks_of_tensors(const Expr& expr) const {
  if (callee_of(expr) != nullptr) return true;
  const std::optional<Term::Kind> form = special_form(expr);
  if (calls_built_in(expr) &&
      (movement_called(expr) || (form && form != Term::Kind::Vjp) || expr.text == "dim"))
    return true;
  return std::ranges::any_of(expr.operands, std::bind_front(&Scope::speaks_of_tensors, this));
}

// A variable's type is Void until something in the pattern settles it.
void Scope::declare(const Expr& expr, bool is_condition) {
  if (expr.kind == Expr::Kind::Name || expr.kind == Expr::Kind::Rest)
    return declare_plain(expr, is_condition);
  if (expr.kind == Expr::Kind::Subscript) {
    declare_as(expr, Variable::Kind::Function, DType::Void);
    return declare_plain(expr, is_condition);
  }
  if (calls_a_function(expr)) return declare_arguments(expr, is_condition);
  if (const NamedOp* op = callee_of(expr)) declare_attributes(expr, *op);
  const bool is_built_in = calls_built_in(expr);
  if (is_built_in && expr.text == "width") return;
  const std::optional<Term::Kind> form = is_built_in ? special_form(expr) : std::nullopt;
  if (form && takes_axis(*form) && !expr.operands.empty() && expr.operands.back().kind == Expr::Kind::Name)
    declare_as(expr.operands.back(), Variable::Kind::Constant, DType::Index);
  if (const auto kind = is_built_in && !form ? reduce_kind_named(expr.text) : std::nullopt) {
    const Expr& header = fold_header(expr, *kind);
    declare_as(header.operands[0], Variable::Kind::Counter, DType::Index);
    if (header.operands[1].kind == Expr::Kind::Name)
      declare_as(header.operands[1], Variable::Kind::Constant, DType::Index);
    for (const Expr& body : std::span(expr.operands).subspan(1)) declare(body, is_condition);
    return;
  }
  const bool names_type = is_built_in && (expr.text == "bitcast" || expr.text == "cast");
  for (size_t position = names_type ? 1 : 0; position < expr.operands.size(); ++position) {
    const Expr& operand = expr.operands[position];
    if (operand.kind != Expr::Kind::List) {
      declare(operand, stands_as_condition(expr, position, is_condition));
    } else if (operand.operands.size() == 1 && operand.operands[0].kind == Expr::Kind::Name) {
      declare_as(operand.operands[0], Variable::Kind::PerAxis,
                 expr.text == "flip" || form == Term::Kind::Reduce ? DType::Bool : DType::Index);
    } else {
      fail_at(operand.where, "in a pattern a list is one name, as in `[a]`; a guard can say what it holds");
    }
  }
}

// A variable takes its parameter's type, if every definition gives that the same plain one.
void Scope::declare_arguments(const Expr& call, bool is_condition) {
  for (size_t position = 0; position < call.operands.size(); ++position) {
    if (takes_type(call, position)) continue;
    std::set<DType> types;
    for (const auto& function : overloads_of(call)) {
      if (function->parameters.size() != call.operands.size()) continue;
      const Expr& type = *function->parameters[position].type;
      const bool is_generic = std::ranges::count(function->types, type.text, &TypeWords::name) != 0;
      const bool is_bool = is_condition && is_generic && type.text == function->result_type.text;
      types.insert(is_bool ? DType::Bool
                           : (is_generic ? std::nullopt : any_dtype_named(type.text)).value_or(DType::Void));
    }
    const DType type = types.size() == 1 ? *types.begin() : DType::Void;
    const Expr& operand = call.operands[position];
    declare(operand, type == DType::Bool);
    if (operand.kind != Expr::Kind::Name) continue;
    if (Variable& variable = variables_[find(operand.text)]; variable.dtype == DType::Void)
      variable.dtype = type;
  }
}

void Scope::declare_attributes(const Expr& call, const NamedOp& op) {
  if (call.operands.size() != op.tensors.size() + op.attributes.size())
    fail_at(call.where, "write this as `{}({})`", op.name, op.parameters());
  for (size_t slot = 0; slot < op.attributes.size(); ++slot) {
    const Expr& given = call.operands[op.tensors.size() + slot];
    if (op.attributes[slot].is_list || given.kind == Expr::Kind::Literal) continue;
    if (given.kind != Expr::Kind::Name) {
      fail_at(given.where, "in a pattern `{}` is a name or a number; a guard can say what it is",
              op.attributes[slot].name);
    }
    declare_as(given, Variable::Kind::Constant, DType::Index);
  }
}

void Scope::declare_plain(const Expr& name, bool is_condition) {
  const int known = find(name.text);
  Variable& variable = variables_[known >= 0 ? known : add(name.text, kind_by_name(name.text), DType::Void)];
  if (variable.dtype != DType::Void) return;
  if (is_condition) variable.dtype = DType::Bool;
  if (!name.annotation.empty()) variable.dtype = expect_type(name.annotation, name.where);
}

void Scope::declare_as(const Expr& name, Variable::Kind kind, DType dtype) {
  const int known = find(name.text);
  if (known < 0) {
    add(name.text, kind, dtype);
    return;
  }
  Variable& variable = variables_[known];
  if (variable.kind != kind && !is_plain(variable.kind)) {
    fail_at(name.where, "`{}` already stands for something else in this pattern", name.text);
  }
  variable.kind = kind;
  if (dtype != DType::Void) variable.dtype = dtype;
}

int Scope::new_rank_class() {
  parents_.push_back(static_cast<int>(parents_.size()));
  return parents_.back();
}

int Scope::representative(int rank_class) const {
  while (parents_[rank_class] != rank_class) rank_class = parents_[rank_class];
  return rank_class;
}

int Scope::merge(int a, int b) {
  if (a < 0 || b < 0) return std::max(a, b);
  const auto [older, newer] = std::minmax({representative(a), representative(b)});
  return parents_[newer] = older;
}

int Scope::spatial_class(int tensors) {
  return spatial_.emplace_back(Spatial{tensors, new_rank_class()}).lists;
}

bool Scope::has_spatial_lists(int rank_class) const {
  return std::ranges::any_of(spatial_, [&](const Spatial& one) {
    return representative(one.tensors) == representative(rank_class);
  });
}

bool Scope::is_spatial(int rank_class) const {
  return std::ranges::any_of(
      spatial_, [&](const Spatial& one) { return representative(one.lists) == representative(rank_class); });
}

// Calls whose tensors have one rank have lists of one length, and the reverse.
void Scope::settle_spatial_classes() {
  for (bool has_merged = true; std::exchange(has_merged, false);) {
    for (const Spatial& a : spatial_) {
      for (const Spatial& b : spatial_) {
        const bool same_tensors = representative(a.tensors) == representative(b.tensors);
        if (same_tensors == (representative(a.lists) == representative(b.lists))) continue;
        merge(a.tensors, b.tensors);
        merge(a.lists, b.lists);
        has_merged = true;
      }
    }
  }
}

void Scope::renumber(Term& term, std::span<const int> numbers) const {
  const bool is_tensor = term.kind == Term::Kind::Move || term.kind == Term::Kind::Call ||
                         (term.variable >= 0 && term.kind != Term::Kind::Dim &&
                          variables_[term.variable].kind == Variable::Kind::Tensor);
  if (is_tensor && term.rank_class >= 0 && is_spatial(term.rank_class)) {
    fail_at(term.where,
            "this has all the axes of a tensor, but is tied to a list that has only the spatial ones; "
            "index one by the other, as in `a[axis + 2]` or `dim(t, axis + 2)`");
  }
  for (Term& operand : term.operands) renumber(operand, numbers);
  if (term.rank_class < 0) return;
  term.rank_class = numbers[representative(term.rank_class)];
  if (term.rank_class < 0) fail_at(term.where, "nothing here says how many axes there are");
}

void Scope::finish(RuleInstance& instance, std::span<RuleOutput> outputs) {
  settle_spatial_classes();
  for (const auto& [a, b] : loose_ties_) {
    if ((is_spatial(a) && has_spatial_lists(b)) || (is_spatial(b) && has_spatial_lists(a))) continue;
    merge(a, b);
    settle_spatial_classes();
  }
  std::vector<int> numbers(parents_.size(), -1);
  for (Variable& variable : variables_) {
    if (variable.rank_class < 0) continue;
    int& number = numbers[representative(variable.rank_class)];
    if (number < 0) number = instance.rank_classes++;
    variable.rank_class = number;
  }
  for (const Spatial& one : spatial_) {
    int& number = numbers[representative(one.lists)];
    if (number < 0) number = instance.rank_classes++;
  }
  instance.spatial_of.assign(instance.rank_classes, -1);
  for (const Spatial& one : spatial_)
    instance.spatial_of[numbers[representative(one.lists)]] = numbers[representative(one.tensors)];
  for (auto& [pattern, result] : outputs) {
    renumber(pattern, numbers);
    renumber(result, numbers);
  }
  for (Term& clause : instance.guard) renumber(clause, numbers);
  instance.variables = std::move(variables_);
}

}  // namespace tenet
