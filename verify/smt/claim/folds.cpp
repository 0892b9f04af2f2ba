// A reduction is an unknown function of how many terms it has taken in. The query holds only instances of
// its definition and of two lemmas about folds; the induction is in Claim::failure.

#include <algorithm>
#include <cmath>

#include "verify/smt/claim/claim.h"

namespace tenet::smt {
namespace {

/// How deeply reductions nest in the term. It differs between a reduction and each one around it.
int nesting_of(const Term& term) {
  int deepest = 0;
  for (const Term& operand : term.operands) deepest = std::max(deepest, nesting_of(operand));
  return deepest + (term.kind == Term::Kind::Fold ? 1 : 0);
}

}  // namespace

/// Written apart from the evaluator's `identity`, as the ops in Theory are.
Scalar Claim::first_total(ReduceKind kind, DType type) {
  if (kind == ReduceKind::Sum || kind == ReduceKind::Dot) return Scalar::from_int(type, 0);
  if (kind == ReduceKind::Product) return Scalar::from_int(type, 1);
  const bool greatest = kind == ReduceKind::Minimum;
  if (is_float(type)) return Scalar::from_double(type, greatest ? HUGE_VAL : -HUGE_VAL);
  return Scalar::from_int(type, greatest ? max_value(type) : min_value(type));
}

z3::expr Claim::extent_of(const Term& fold, const Scope& scope) {
  const Term& extent = fold.operands[0];
  for (size_t position = 0; position < scope.inducted.size(); ++position) {
    if (is_variable(extent) && extent.variable == case_.inductions[position].variable)
      return scope.inducted[position];
  }
  const Value count = scalar(extent, scope);
  if (reading_.over_reals && !count.undefined.is_false()) throw Unsupported("an extent may have no value");
  return count.term;
}

Claim::Value Claim::fold_value(const Term& term, const Scope& scope) {
  Fold fold = {&term, scope, reading_.reorders && regrouped_op(term), z3::expr(query_.context())};
  fold.scope.in_fold = true;
  // Two folds are one function if their terms are the same expressions of a counter that stands for any.
  const z3::expr any_counter = theory_.unknown(fmt::format("counter.{}", nesting_of(term)), DType::Index);
  Exprs key;
  for (const Value& value : terms_at(fold, any_counter)) {
    if (is_extended(value.term))
      throw Unsupported("over the reals, a reduction may meet an infinity or a NaN");
    key.insert(key.end(), {value.term, value.undefined});
  }
  fold.identity =
      query_.remember(fmt::format("{} of {} over counter {}", term.reduction, term.dtype, nesting_of(term)),
                      key, [&] { return Exprs{query_.fresh("fold", query_.context().int_sort())}; })[0];

  const z3::expr count = extent_of(term, scope);
  if (int64_t known = 0; count.simplify().is_numeral_i64(known) && known <= kMaxUnrolled) {
    Value total = start(fold);
    for (int64_t i = 0; i < known; ++i) total = step(fold, total, query_.integer(i));
    return total;
  }
  if (case_.limit && *case_.limit <= kMaxUnrolled) {
    search_limits_.push_back(count <= query_.integer(*case_.limit));
    Value total = start(fold);
    for (int i = 0; i < *case_.limit; ++i) {
      const Value next = step(fold, total, query_.integer(i));
      total = {z3::ite(i < count, next.term, total.term),
               z3::ite(i < count, next.undefined, total.undefined)};
    }
    return total;
  }
  if (!scope.in_fold) add_fold_lemmas(fold, count);
  return unfolded(fold, count);
}

Claim::Value Claim::start(const Fold& fold) {
  const Term& term = *fold.term;
  if (fold.weighs) return {query_.integer(0), query_.truth(false)};
  const z3::expr first = theory_.literal(first_total(term.reduction, term.dtype));
  return {real_part(first), query_.truth(is_extended(first))};
}

/// What the fold takes in at one value of its counter: one value, or a dot's two factors.
std::vector<Claim::Value> Claim::terms_at(const Fold& fold, const z3::expr& counter) {
  const Term& term = *fold.term;
  Scope scope = fold.scope;
  scope.scalars[term.variable] = counter;
  if (term.reduction == ReduceKind::Dot)
    return {scalar(term.operands[1], scope), scalar(term.operands[2], scope)};
  return {fold.weighs ? weight(term.operands[1], combiner(term.reduction), scope)
                      : scalar(term.operands[1], scope)};
}

Claim::Value Claim::step(const Fold& fold, const Value& total, const z3::expr& counter) {
  const Term& term = *fold.term;
  std::vector<Value> operands = terms_at(fold, counter);
  if (fold.weighs) {
    const z3::expr undefined =
        either(total.undefined, either(operands[0].undefined, operands.back().undefined));
    if (term.reduction != ReduceKind::Dot) return {total.term + operands[0].term, undefined};
    const z3::sort weights = total.term.get_sort();
    const Exprs factors = {operands[0].term, operands[1].term};
    return {total.term + query_.call(fmt::format("weight.dot.{}", term.dtype), factors, weights), undefined};
  }
  const Op op = term.reduction == ReduceKind::Dot ? Op::Fma : combiner(term.reduction);
  const Value latest = operands[0];
  operands.insert(op == Op::Fma ? operands.end() : operands.begin(), total);
  Value next =
      applied(applied_term(op, term.dtype, {literal_term(Scalar::from_int(term.dtype, 0))}), operands);
  // No real number is as extreme as the infinity that a maximum starts from.
  if (reading_.over_reals && is_float(term.dtype) && (op == Op::Max || op == Op::Min)) {
    next = {z3::ite(counter == 0, latest.term, next.term),
            z3::ite(counter == 0, latest.undefined, next.undefined)};
  }
  return next;
}

/// The total of the first `count` terms, of which nothing is said here but where it starts.
Claim::Value Claim::prefix(const Fold& fold, const z3::expr& count) {
  const Value first = start(fold);
  const std::string name = fold.identity.decl().name().str() + "total";
  Value total = {query_.call(name, {&count, 1}, first.term.get_sort()), first.undefined};
  if (reading_.no_nans || reading_.over_reals) {
    total.undefined = query_.call(name + ".undefined", {&count, 1}, query_.context().bool_sort());
  }
  query_.define(z3::implies(
      count <= 0,
      total.term == first.term && (first.undefined.is_false() ? !total.undefined : total.undefined)));
  return total;
}

/// The same, with its last step spelt out.
Claim::Value Claim::unfolded(const Fold& fold, const z3::expr& count) {
  Value total = prefix(fold, count);
  const auto is_total = [&](const Value& value) {
    return total.term == value.term && total.undefined == value.undefined;
  };
  for (size_t position = 0; position < predecessors_.size(); ++position) {
    const std::optional<z3::expr>& before = predecessors_[position];
    if (before && z3::eq(count, *before)) return total;
    if (!before || !z3::eq(count, scope_.inducted[position])) continue;
    // The solver's algebra does better with the step itself than with a symbol that equals it.
    Value value = step(fold, prefix(fold, *before), *before);
    query_.define(is_total(value));
    return value;
  }
  query_.define(z3::implies(count > 0, is_total(step(fold, prefix(fold, count - 1), count - 1))));
  return total;
}

void Claim::add_fold_lemmas(const Fold& fold, const z3::expr& count) {
  const auto some_counter = [&] { return query_.fresh("j", query_.context().int_sort()); };
  const Value total = prefix(fold, count);

  // A total leaves its starting value only if some term moves that value.
  const Value first = start(fold);
  const z3::expr mover = some_counter();
  query_.define(total.term == first.term ||
                (within(mover, count) && step(fold, first, mover).term != first.term));

  // Two folds of one kind differ only if their terms do somewhere.
  for (const Fold& other : outer_folds_) {
    if (z3::eq(other.identity, fold.identity) || other.term->reduction != fold.term->reduction ||
        other.term->dtype != fold.term->dtype) {
      continue;
    }
    const z3::expr counter = some_counter();
    const std::vector<Value> ours = terms_at(fold, counter);
    const std::vector<Value> theirs = terms_at(other, counter);
    Exprs same_terms;
    for (size_t i = 0; i < ours.size(); ++i) {
      same_terms.push_back(ours[i].term == theirs[i].term && ours[i].undefined == theirs[i].undefined);
    }
    const Value other_total = prefix(other, count);
    query_.define((total.term == other_total.term && total.undefined == other_total.undefined) ||
                  (within(counter, count) && !query_.all(same_terms)));
  }
  outer_folds_.push_back(fold);
}

// `reorder` admits that the op is associative and commutative, and no more: two trees of it are equal if
// they have the same leaves, in any order. So each leaf gets an unknown integer weight, and a tree is an
// unknown function of the sum of its leaves' weights. Sums that are equal for every choice of weights have
// the same leaves.
Claim::Value Claim::weight(const Term& term, Op op, const Scope& scope) {
  if (term.kind == Term::Kind::Fold && combiner(term.reduction) == op) return fold_value(term, scope);
  if (!applies(term, op)) {
    const Value leaf = scalar(term, scope);
    return {weight_of_leaf(term, op, leaf.term), leaf.undefined};
  }
  const Value a = weight(term.operands[0], op, scope);
  const Value b = weight(term.operands[1], op, scope);
  return {a.term + b.term, either(a.undefined, b.undefined)};
}

// A factor of one changes nothing, and nor does a zero in a sum that already has +0.0 as a leaf.
z3::expr Claim::weight_of_leaf(const Term& leaf, Op op, const z3::expr& value) {
  const z3::expr is_neutral =
      op == Op::Add ? value.mk_is_zero() : value == theory_.literal(Scalar::from_int(leaf.dtype, 1));
  const std::string name = fmt::format("weight.{}.{}", op, leaf.dtype);
  return z3::ite(is_neutral, query_.integer(0), query_.call(name, {&value, 1}, query_.context().int_sort()));
}

Claim::Value Claim::regrouped(const Term& term, Op op, const Scope& scope) {
  const Value total = weight(term, op, scope);
  return {theory_.unknown(fmt::format("total.{}.{}", op, term.dtype), term.dtype, {&total.term, 1}),
          total.undefined};
}

/// Whether the term is a tree of `op` in which neutral leaves make no difference.
bool Claim::starts_from_identity(const Term& term, Op op) const {
  if (op == Op::Mul || reading_.no_signed_zeros || regrouped_op(term) == op) return true;
  if (term.kind == Term::Kind::Literal) return term.value.bits() == 0;
  return applies(term, op) &&
         (starts_from_identity(term.operands[0], op) || starts_from_identity(term.operands[1], op));
}

}  // namespace tenet::smt
