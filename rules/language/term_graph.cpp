#include "rules/language/term_graph.h"

#include "ir/eval/arithmetic.h"

namespace tenet {

TermGraph::Id TermGraph::make(const Term& head, std::vector<Id> operands) {
  constexpr size_t kLargestSize = size_t{1} << 32;
  int rank_class = head.rank_class;
  if (head.kind == Term::Kind::Apply) {
    rank_class = -1;
    for (const Id operand : operands) rank_class = std::max(rank_class, nodes_[operand].head.rank_class);
    if (const std::optional<Id> known = folded(head, operands, rank_class)) return *known;
  }
  const auto number = [](auto field) { return static_cast<int>(field); };
  const std::array fields = {number(head.kind),      number(head.dtype), number(head.op),
                             number(head.reduction), head.variable,      rank_class};
  const auto [entry, is_new] = ids_.try_emplace({fields, head.callee, head.value.all_bits(), operands},
                                                static_cast<Id>(nodes_.size()));
  if (!is_new) return entry->second;
  Node node = {{.kind = head.kind,
                .dtype = head.dtype,
                .op = head.op,
                .reduction = head.reduction,
                .value = head.value,
                .variable = head.variable,
                .rank_class = rank_class,
                .callee = head.callee,
                .where = head.where},
               std::move(operands),
               1,
               1};
  for (const Id operand : node.operands) {
    node.tree_size = std::min(node.tree_size + nodes_[operand].tree_size, kLargestSize);
    node.height = std::max(node.height, nodes_[operand].height + 1);
  }
  nodes_.push_back(std::move(node));
  return entry->second;
}

// Floats are left alone, since a licence may read them as real numbers.
std::optional<TermGraph::Id> TermGraph::folded(const Term& head, std::span<const Id> operands,
                                               int rank_class) {
  if (head.op == Op::Cast && nodes_[operands[0]].head.dtype == head.dtype) return operands[0];
  if (head.op == Op::Where && nodes_[operands[0]].head.kind == Term::Kind::Literal) {
    const Id chosen = operands[is(operands[0], true) ? 1 : 2];
    return nodes_[chosen].head.rank_class == rank_class ? std::optional(chosen) : std::nullopt;
  }
  std::vector<Scalar> values;
  for (const Id operand : operands) {
    const Term& term = nodes_[operand].head;
    if (term.kind != Term::Kind::Literal || is_float(term.dtype) || is_float(head.dtype)) return std::nullopt;
    values.push_back(term.value);
  }
  try {
    return literal(tenet::apply(head.op, head.dtype, values));
  } catch (const IndexOverflow&) {
    return std::nullopt;
  }
}

TermGraph::Id TermGraph::literal(Scalar value) {
  return make({.kind = Term::Kind::Literal, .dtype = value.dtype(), .value = value}, {});
}

TermGraph::Id TermGraph::apply(Op op, DType result, std::vector<Id> operands) {
  return make({.kind = Term::Kind::Apply, .dtype = result, .op = op}, std::move(operands));
}

bool TermGraph::is(Id id, bool truth) const {
  return nodes_[id].head.kind == Term::Kind::Literal && nodes_[id].head.value == Scalar::from_bool(truth);
}

TermGraph::Id TermGraph::either(Id a, Id b) {
  if (a == b || is(a, true) || is(b, false)) return a;
  return is(a, false) || is(b, true) ? b : apply(Op::Or, DType::Bool, {a, b});
}

TermGraph::Id TermGraph::both(Id a, Id b) {
  if (a == b || is(a, false) || is(b, true)) return a;
  return is(a, true) || is(b, false) ? b : apply(Op::And, DType::Bool, {a, b});
}

TermGraph::Id TermGraph::negation(Id a) { return apply(Op::Not, DType::Bool, {a}); }

}  // namespace tenet
