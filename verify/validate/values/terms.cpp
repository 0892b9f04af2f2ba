#include "verify/validate/values/terms.h"

#include <algorithm>

#include "ir/core/postorder.h"
#include "ir/core/traverse.h"
#include "ir/eval/arithmetic.h"

namespace tenet::values {
namespace {

constexpr size_t kMostTerms = 1'000'000;

}  // namespace

TermList subterms(const TermList& roots, const std::function<bool(Term)>& enter) {
  return postorder<Term>(roots, enter, [](Term term) { return std::span(term->operands); });
}

TermList symbols_in(const TermList& roots) {
  TermList found = subterms(roots);
  std::erase_if(found, [](Term term) { return term->kind != Kind::Symbol; });
  return found;
}

size_t Terms::Hash::operator()(Term term) const {
  size_t hash = hash_combine(static_cast<size_t>(term->op), term->value.bits());
  hash = hash_combine(hash, term->node ? term->node.id() : 0);
  for (const Term operand : term->operands) hash = hash_combine(hash, operand->id);
  for (const int64_t weight : term->weights) hash = hash_combine(hash, weight);
  return hash;
}

bool Terms::Equal::operator()(Term a, Term b) const {
  const auto identity = [](Term x) {
    return std::tie(x->kind, x->dtype, x->op, x->operands, x->weights, x->value, x->node, x->frame);
  };
  return identity(a) == identity(b);
}

Term Terms::intern(TermNode node) {
  if (const auto found = interned_.find(&node); found != interned_.end()) return *found;
  if (nodes_.size() >= kMostTerms) throw GaveUp("the expressions are too large once they are unfolded");
  node.id = nodes_.size();
  node.bounds = bounds_of(node);
  node.has_closure = node.kind == Kind::Closure || std::ranges::any_of(node.operands, &TermNode::has_closure);
  return *interned_.insert(&nodes_.emplace_back(std::move(node))).first;
}

Term Terms::constant(Scalar value) {
  return intern({.kind = Kind::Constant, .dtype = value.dtype(), .value = value});
}

Term Terms::symbol(int64_t least, int64_t greatest) {
  if (least == greatest) return index(least);
  const auto serial = static_cast<int64_t>(nodes_.size());
  return intern({.kind = Kind::Symbol, .dtype = DType::Index, .weights = {least, greatest, serial}});
}

Term Terms::memory(UOp buffer) {
  return intern({.kind = Kind::Memory, .dtype = DType::Void, .node = buffer});
}

Term Terms::read(DType type, Term memory, const TermList& indices) {
  TermList operands{memory};
  operands.insert(operands.end(), indices.begin(), indices.end());
  return intern({.kind = Kind::Read, .dtype = type, .operands = std::move(operands)});
}

Term Terms::closure(UOp node, int frame, TermList range_values) {
  return intern({.kind = Kind::Closure,
                 .dtype = node.dtype(),
                 .operands = std::move(range_values),
                 .node = node,
                 .frame = frame});
}

Term Terms::plain(Op op, DType result, TermList operands) {
  const bool commutes = op == Op::Fma || has_flag(op, Commutative);
  if (commutes && operands[1]->id < operands[0]->id) std::swap(operands[0], operands[1]);
  return intern({.kind = Kind::Apply, .dtype = result, .op = op, .operands = std::move(operands)});
}

Term Terms::where(Term condition, Term a, Term b) {
  if (condition->is_constant()) return condition->is_true() ? a : b;
  if (a->is(Op::Where) && a->operands[0] == condition) a = a->operands[1];
  if (b->is(Op::Where) && b->operands[0] == condition) b = b->operands[2];
  return a == b ? a : plain(Op::Where, a->dtype, {condition, a, b});
}

Term Terms::apply(Op op, DType result, TermList operands) {
  if (op == Op::Where) return where(operands[0], operands[1], operands[2]);
  // A product of indices may have more factors than the op takes.
  if (std::ssize(operands) == info(op).arity && std::ranges::all_of(operands, &TermNode::is_constant)) {
    std::vector<Scalar> scalars;
    std::ranges::transform(operands, std::back_inserter(scalars), &TermNode::value);
    return constant(tenet::apply(op, result, scalars));
  }
  const DType type = operands[0]->dtype;
  const Term simple = op == Op::Cast         ? simple_cast(result, operands[0])
                      : type == DType::Index ? simple_index_op(op, operands)
                      : type == DType::Bool  ? simple_logic(op, operands)
                                             : simple_arithmetic(op, operands);
  return simple != nullptr ? simple : plain(op, result, std::move(operands));
}

Term Terms::simple_cast(DType to, Term x) {
  if (x->dtype == to) return x;
  const bool kept_its_value = x->is(Op::Cast) && is_integer(x->dtype) && is_integer(x->operands[0]->dtype) &&
                              fits(x->operands[0], x->dtype);
  return kept_its_value ? apply(Op::Cast, to, {x->operands[0]}) : nullptr;
}

Term Terms::simple_logic(Op op, const TermList& operands) {
  const Term a = operands.front();
  const Term b = operands.back();
  if (op == Op::Not) return a->is(Op::Not) ? a->operands[0] : nullptr;
  if (op != Op::And && op != Op::Or) return nullptr;
  if (a == b) return a;
  if (a->is_constant()) return a->is_true() == (op == Op::And) ? b : a;
  if (b->is_constant()) return b->is_true() == (op == Op::And) ? a : b;
  return nullptr;
}

Term Terms::simple_arithmetic(Op op, const TermList& operands) {
  if (op != Op::Add && op != Op::Mul && op != Op::Max && op != Op::Min) return nullptr;
  const Term a = operands[0];
  const Term b = operands[1];
  const std::optional<Scalar> neutral = neutral_element(op, a->dtype);
  if (a->is_constant() && a->value == neutral) return b;
  if (b->is_constant() && b->value == neutral) return a;
  // The two operands of a dot are masked one by one.
  const auto is_masked = [](Term x) { return x->is(Op::Where) && x->operands[2]->is_constant(); };
  if (op != Op::Mul || !is_masked(a) || !is_masked(b) || a->operands[0] != b->operands[0]) return nullptr;
  return where(a->operands[0], plain(op, a->dtype, {a->operands[1], b->operands[1]}),
               apply(op, a->operands[2], b->operands[2]));
}

Term Terms::with_operands(Term term, TermList operands) {
  if (operands == term->operands) return term;
  if (term->kind == Kind::Apply) return apply(term->op, term->dtype, std::move(operands));
  if (term->kind == Kind::Linear) {
    Sum sum{.constant = term->weights.back()};
    for (size_t i = 0; i < operands.size(); ++i) sum.add(operands[i], term->weights[i]);
    return term_of(sum);
  }
  TermNode copy = *term;
  copy.operands = std::move(operands);
  return intern(std::move(copy));
}

Term Terms::rewrite(Term root, const std::function<Term(Term)>& replace) {
  TermMap done;
  const auto is_kept = [&](Term term) {
    const Term replacement = replace(term);
    if (replacement != nullptr) done.emplace(term, replacement);
    return replacement == nullptr;
  };
  for (const Term term : subterms({root}, is_kept)) {
    TermList operands;
    for (const Term operand : term->operands) operands.push_back(done.at(operand));
    done.emplace(term, with_operands(term, std::move(operands)));
  }
  return done.at(root);
}

Term Terms::substitute(Term root, const TermMap& values) {
  return rewrite(root, [&](Term term) {
    const auto found = values.find(term);
    return found == values.end() ? nullptr : found->second;
  });
}

}  // namespace tenet::values
