#include "rules/directed.h"

#include <algorithm>

#include "ir/build.h"
#include "ir/symbolic.h"
#include "rules/term_kinds.h"

namespace tenet {
namespace {

using Kind = Term::Kind;

/// A number or, as 0 or 1, a bool. It is absent if it differs with the values of the sizes.
using Known = std::optional<Size>;

DType in_graph(DType type) { return type == DType::Index ? DType::I64 : type; }

Known is_at_most(const Size& a, const Size& b) {
  return never_exceeds(a, b) ? Known(1) : never_exceeds(b + 1, a) ? Known(0) : std::nullopt;
}

Known negated(const Known& truth) { return truth ? Known(Size(1) - *truth) : truth; }
Known both(const Known& a, const Known& b) {
  return a == Size(0) || b == Size(1) ? a : b == Size(0) || a ? b : a;
}

Known computed(Op op, const Known& a, const Known& b) {
  if (op == Op::Not) return negated(a);
  if (op == Op::And) return both(a, b);
  if (op == Op::Or) return negated(both(negated(a), negated(b)));
  if (!a || !b) return std::nullopt;
  switch (op) {
    case Op::Neg: return *a * -1;
    case Op::Add: return *a + *b;
    case Op::Sub: return *a - *b;
    case Op::Mul: return *a * *b;
    case Op::Le: return is_at_most(*a, *b);
    case Op::Lt: return negated(is_at_most(*b, *a));
    case Op::Eq: return both(is_at_most(*a, *b), is_at_most(*b, *a));
    case Op::Ne: return negated(computed(Op::Eq, a, b));
    case Op::Min: return never_exceeds(*a, *b) ? a : never_exceeds(*b, *a) ? b : std::nullopt;
    case Op::Max: return never_exceeds(*a, *b) ? b : never_exceeds(*b, *a) ? a : std::nullopt;
    default: return std::nullopt;
  }
}

/// One attempt at one instance of a rule.
class Application {
 public:
  Application(const RuleInstance& rule, Graph& graph, const Given& given)
      : rule_(rule),
        graph_(graph),
        given_(given),
        nodes_(rule.variables.size()),
        lists_(rule.variables.size()),
        ranks_(rule.rank_classes, -1) {}

  bool match(const Term& term, UOp node) {
    if (node.dtype() != term.dtype || !has_rank(term.rank_class, node.shape().size())) return false;
    if (term.kind == Kind::Variable) {
      if (rule_.variables[term.variable].kind == Variable::Kind::Constant) return false;
      if (!nodes_[term.variable]) nodes_[term.variable] = node;
      return nodes_[term.variable] == node && bind(term, node.sizes());
    }
    if (term.kind == Kind::Fold) return match_fold(term, node);
    if (node.op() != op_of(term)) return false;
    for (size_t position = 0; position < node.sources().size(); ++position) {
      if (!match(term.operands[position], node[position])) return false;
    }
    if (term.kind == Kind::Apply) return true;
    if (term.kind != Kind::Move) return bind(term.operands.back(), {node.arg_as<int64_t>()});
    const bool has_sizes = term.op != Op::Permute && term.op != Op::Flip;
    const SizeLists lists = has_sizes ? size_lists(node) : SizeLists{sizes_of(node.arg_as<Ints>())};
    return bind(term.operands[1].operands[0], lists.front()) &&
           bind(term.operands.back().operands[0], lists.back());
  }

  /// That of a scalar rule has the shape of `like`.
  UOp result(UOp like) {
    if (!rule_.proposals.empty() || !take_given() ||
        !std::ranges::all_of(rule_.guard, [&](const Term& clause) { return holds(clause); }))
      return {};
    const UOp made = build(rule_.result);
    return made && rule_.rank_classes == 0 && made.shape().empty() ? broadcast_to_sizes(made, like.sizes())
                                                                   : made;
  }

  /// The op that a term of a pattern matches.
  static std::optional<Op> op_of(const Term& term) {
    if (term.kind == Kind::Apply || term.kind == Kind::Move) return term.op;
    if (term.kind == Kind::Gather) return Op::Gather;
    return term.kind == Kind::Scatter ? std::optional(Op::Scatter) : std::nullopt;
  }

 private:
  bool has_rank(int rank_class, size_t rank) {
    if (rank_class < 0) return true;
    if (ranks_[rank_class] < 0) ranks_[rank_class] = static_cast<int64_t>(rank);
    return ranks_[rank_class] == rank;
  }

  bool bind(const Term& name, const Sizes& list) {
    if (name.kind != Kind::Variable) return false;
    if (!lists_[name.variable]) lists_[name.variable] = list;
    return lists_[name.variable] == list;
  }

  bool match_fold(const Term& term, UOp node) {
    if (node.op() != Op::Reshape || node[0].op() != Op::Reduce || node != with_kept_axes(node[0]))
      return false;
    const auto& [kind, axes] = node[0].arg_as<ReduceArg>();
    Sizes marks(node.shape().size());
    for (const int64_t axis : axes) marks[axis] = 1;
    return kind == term.reduction && bind(term.operands[1].operands[0], marks) &&
           match(term.operands[0], node[0][0]);
  }

  bool take_given() {
    return std::ranges::all_of(rule_.given, [&](int position) {
      const Variable& variable = rule_.variables[position];
      const auto number = given_.numbers.find(variable.name);
      if (variable.rank_class < 0 && number == given_.numbers.end()) return false;
      lists_[position] = variable.rank_class < 0 ? Sizes{number->second} : sizes_of(given_.marks);
      return has_rank(variable.rank_class, given_.marks.size());
    });
  }

  bool holds(const Term& clause) const {
    for (int64_t axis = 0; axis < (clause.rank_class < 0 ? 1 : ranks_[clause.rank_class]); ++axis) {
      if (known(clause, axis) != Size(1)) return false;
    }
    return true;
  }

  Known known(const Term& term, int64_t axis) const {
    if (term.dtype != DType::Index && term.dtype != DType::Bool) return std::nullopt;
    if (term.kind == Kind::Literal) return static_cast<int64_t>(term.value.as_int());
    if (term.kind == Kind::Axis) return axis;
    if (term.kind == Kind::Apply) {
      const Known first = known(term.operands[0], axis);
      if (term.op != Op::Where) return computed(term.op, first, known(term.operands.back(), axis));
      return first ? known(term.operands[first == Size(1) ? 1 : 2], axis) : first;
    }
    if (is_let(term, rule_)) return known(rule_.definition_of(term.variable), axis);
    if (term.variable < 0 || !lists_[term.variable]) return std::nullopt;
    const Sizes& list = *lists_[term.variable];
    const auto entry = [&](const Known& at) {
      return at && at->is_fixed() && at->constant() >= 0 && at->constant() < std::ssize(list)
                 ? Known(list[at->constant()])
                 : std::nullopt;
    };
    switch (term.kind) {
      case Kind::Variable:
        return nodes_[term.variable] ? std::nullopt : entry(term.rank_class < 0 ? 0 : axis);
      case Kind::Dim: return entry(axis);
      case Kind::At: return entry(known(term.operands[0], axis));
      case Kind::Rank: return std::ssize(list);
      case Kind::Stride: return product_of(std::span(list).subspan(axis + 1));
      case Kind::Inverse: return std::ranges::find(list, Size(axis)) - list.begin();
      default: return std::nullopt;
    }
  }

  /// The entries of a List, or the one value of any other term.
  std::optional<Sizes> entries(const Term& term) const {
    const bool is_list = term.kind == Kind::List;
    Sizes list;
    for (int64_t axis = 0; axis < (is_list ? ranks_[term.rank_class] : 1); ++axis) {
      const Known entry = known(is_list ? term.operands[0] : term, axis);
      if (!entry) return std::nullopt;
      list.push_back(*entry);
    }
    return list;
  }

  UOp build(const Term& term) {
    if (term.kind == Kind::Literal) {
      return term.dtype == DType::Index ? graph_.constant(DType::I64, term.value.as_int())
                                        : graph_.constant(term.value);
    }
    if (is_let(term, rule_)) return build(rule_.definition_of(term.variable));
    if (term.kind == Kind::Variable && nodes_[term.variable]) return nodes_[term.variable];
    if (term.operands.empty()) {
      const Known number = term.dtype == DType::Index ? known(term, 0) : std::nullopt;
      return number ? size_node(graph_, *number, DType::I64) : UOp();
    }
    UOps tensors;
    SizeLists lists;
    for (const Term& operand : term.operands) {
      if (operand.kind == Kind::List || (takes_axis(term.kind) && &operand == &term.operands.back())) {
        const std::optional<Sizes> list = entries(operand);
        if (!list) return {};
        lists.push_back(*list);
      } else if (!tensors.emplace_back(build(operand))) {
        return {};
      }
    }
    return made(term, tensors, lists);
  }

  UOp made(const Term& term, const UOps& tensors, const SizeLists& lists) const {
    if (term.kind == Kind::Apply) {
      const bool converts = term.op == Op::Cast || term.op == Op::Bitcast;
      return graph_.make(term.op, tensors, converts ? Arg(in_graph(term.dtype)) : Arg());
    }
    if (lists.empty()) return {};
    if (term.kind == Kind::Move && term.op != Op::Permute && term.op != Op::Flip)
      return moved(term.op, tensors[0], lists);
    if (!all_fixed(lists.back())) return {};
    const Ints last = bounds_of(lists.back());
    switch (term.kind) {
      case Kind::Move: return graph_.make(term.op, tensors, last);
      case Kind::Gather:
      case Kind::Scatter: return graph_.make(op_of(term).value(), tensors, last[0]);
      case Kind::ScatterSum:
        return given_.scatter_sum ? given_.scatter_sum(lists[0], tensors[0], tensors[1], last[0]) : UOp();
      case Kind::Places: {
        Sizes line(lists[0].size(), 1);
        line.at(last[0]) = lists[0][last[0]];
        return broadcast_to_sizes(moved(Op::Reshape, iota(graph_, DType::I64, line[last[0]]), {line}),
                                  lists[0]);
      }
      default: {
        ReduceArg reduce{term.reduction};
        for (int64_t axis = 0; axis < std::ssize(last); ++axis) {
          if (last[axis] != 0) reduce.axes.push_back(axis);
        }
        return with_kept_axes(graph_.make(Op::Reduce, tensors, reduce));
      }
    }
  }

  const RuleInstance& rule_;
  Graph& graph_;
  const Given& given_;
  UOps nodes_;  ///< by variable
  /// By variable: the sizes of a tensor, the entries of a list, or the one value of a constant.
  std::vector<std::optional<Sizes>> lists_;
  Ints ranks_;
};

/// A quick look at the root, which turns most rules and types away.
bool may_match(const Term& term, UOp node) {
  if (term.dtype != node.dtype()) return false;
  if (term.kind == Kind::Variable) return true;
  if (term.kind == Kind::Fold) return node.op() == Op::Reshape;
  return node.op() == Application::op_of(term) && may_match(term.operands[0], node[0]);
}

}  // namespace

UOp apply_directed(const Rule& rule, UOp node, const Given& given) {
  for (const RuleInstance& instance : rule.instances()) {
    if (!may_match(instance.pattern, node)) continue;
    Application application(instance, node.graph(), given);
    if (application.match(instance.pattern, node)) return application.result(node);
  }
  return {};
}

UOp apply_derivative(const Rule& rule, UOp node, size_t position, UOp cotangent, const Given& given) {
  const Term& first = rule.instances()[0].pattern;
  if (first.kind != Kind::Vjp || (first.operands[0].kind == Kind::Fold) != (node.op() == Op::Reduce))
    return {};
  if (node.op() == Op::Reduce) {
    node = with_kept_axes(node);
    cotangent = moved(Op::Reshape, cotangent, {node.sizes()});
  }
  for (const RuleInstance& instance : rule.instances()) {
    const std::vector<Term>& parts = instance.pattern.operands;
    if (!may_match(parts[0], node) || parts[0].operands.at(position).variable != parts[1].variable) continue;
    Application application(instance, node.graph(), given);
    if (application.match(parts[0], node) && application.match(parts[2], cotangent))
      return application.result(node);
  }
  return {};
}

void check_none_is_directed(std::span<const Rule> rules) {
  for (const Rule& rule : rules) {
    if (!rule.instances()[0].is_directed) continue;
    fail_at(rule.where(), "`{}` is a directed rule, which can be proved but which the rewriter cannot apply",
            rule.name());
  }
}

UOp with_kept_axes(UOp reduce) {
  Sizes sizes = reduce[0].sizes();
  for (const int64_t axis : reduce.arg_as<ReduceArg>().axes) sizes[axis] = 1;
  return moved(Op::Reshape, reduce, {sizes});
}

Ints widened_axes(UOp expand) {
  const Sizes from = expand[0].sizes();
  Ints marks;
  for (const Size& size : expand.sizes()) marks.push_back(size == from[marks.size()] ? 0 : 1);
  return marks;
}

}  // namespace tenet
