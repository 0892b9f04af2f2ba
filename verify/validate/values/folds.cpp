// Two folds are the same if they start alike and take the same terms, each once. A trip that only one of them
// has must take a term that changes nothing.

#include <algorithm>

#include "ir/eval/arithmetic.h"
#include "verify/validate/values/comparer.h"

namespace tenet::values {
namespace {

constexpr int64_t kMostUnrolledTrips = 32;
constexpr size_t kMostParts = 64;

bool is_fold(Term term) { return term->kind == Kind::Closure && term->node.op() == Op::Fold; }
Op op_of_fold(Term fold) { return combiner(fold->node.arg_as<ReduceKind>()); }

bool is_plus_zero(Term term) {
  return term->is_constant() && is_float(term->dtype) && term->value.bits() == 0;
}

}  // namespace

bool is_reorderable(Op op, DType type, Licences licences) {
  return is_associative(op, type) || (licences.has(Licence::Reorder) && !is_half(type));
}

std::optional<Op> Comparer::accumulating_op(Term term) {
  if (is_fold(term)) return op_of_fold(term);
  if (term->kind != Kind::Apply) return std::nullopt;
  const auto is_its_fold = [&](Term part) { return is_fold(part) && op_of_fold(part) == term->op; };
  return std::ranges::any_of(term->operands, is_its_fold) ? std::optional(term->op) : std::nullopt;
}

/// The term of one trip. For a dot that must stay fused, it is the whole step from `accumulator`.
Term Comparer::step_of(const OpenFold& fold, DType type, Term accumulator) {
  if (fold.kind != ReduceKind::Dot) return fold.operands[0];
  if (!is_float(type) || licences_.has(Licence::Contract))
    return terms_.apply(Op::Mul, fold.operands[0], fold.operands[1]);
  return terms_.apply(Op::Fma, type, {fold.operands[0], fold.operands[1], accumulator});
}

std::optional<Comparer::Accumulation> Comparer::accumulation_of(Term term, Op op, Term accumulator) {
  const bool regroups = is_reorderable(op, term->dtype, licences_);
  Accumulation found{terms_.constant(*neutral_element(op, term->dtype))};
  size_t fused = 0;
  // The last terms are met first. Each entry says whether it is where a fold starts.
  std::vector<std::pair<Term, bool>> pending{{term, false}};
  while (!pending.empty()) {
    const auto [next, is_start] = pending.back();
    pending.pop_back();
    if (found.parts.size() > kMostParts) return std::nullopt;
    if (is_fold(next) && op_of_fold(next) == op) {
      const OpenFold fold = reader_.open_fold(next);
      found.parts.push_back({fold.loops, step_of(fold, term->dtype, accumulator)});
      fused += found.parts.back().body->is(Op::Fma) ? 1 : 0;
      pending.emplace_back(fold.initial, true);
    } else if (regroups && accumulating_op(next) == op) {
      for (const Term operand : next->operands) pending.emplace_back(operand, false);
    } else if (is_start || next->is_constant()) {
      found.starts_from_zero |= op == Op::Add && is_plus_zero(next);
      found.start = terms_.apply(op, found.start, next);
    } else if (regroups) {
      found.parts.push_back({{}, next});
    } else {
      return std::nullopt;
    }
  }
  if (fused != 0 && fused != found.parts.size()) return std::nullopt;
  found.is_fused = fused != 0;
  std::ranges::reverse(found.parts);
  return found;
}

/// Gives the loops of each term that is itself such a fold, perhaps masked, to the fold around it. Says
/// whether there was one.
bool Comparer::flatten(Accumulation& sum, Op op) {
  bool changed = false;
  for (Part& part : sum.parts) {
    Term inner = reader_.resolved(part.body);
    const Term neutral = terms_.constant(*neutral_element(op, inner->dtype));
    const auto is_idle = [&](Term x) { return x == neutral || (sum.starts_from_zero && is_plus_zero(x)); };
    Term mask = terms_.truth(true);
    for (; inner->is(Op::Where) && is_idle(inner->operands[2]); inner = inner->operands[1])
      mask = terms_.both(mask, inner->operands[0]);
    if (!is_fold(inner) || op_of_fold(inner) != op) continue;
    const OpenFold fold = reader_.open_fold(inner);
    const Term step = step_of(fold, inner->dtype, neutral);
    if (!is_idle(fold.initial) || step->is(Op::Fma)) continue;
    std::ranges::copy(fold.loops, std::back_inserter(part.loops));
    part.body = terms_.where(mask, step, neutral);
    changed = true;
  }
  return changed;
}

bool Comparer::same_terms(const Accumulation& a, const Accumulation& b, Op op, Term idle, Term given) {
  const bool regroups = is_reorderable(op, idle->dtype, licences_);
  // +0.0 is not neutral: it turns -0.0 into +0.0. But a sum that has taken it in once is never -0.0 again, so
  // there the sign of a zero term does not matter.
  const bool ignores_sign = a.starts_from_zero && b.starts_from_zero && !a.is_fused;
  const auto term_of = [&](const Trip& trip) {
    const Term term = terms_.where(trip.exists, reader_.resolved(trip.body), idle);
    return ignores_sign ? terms_.apply(Op::Add, terms_.constant(Scalar::from_int(idle->dtype, 0)), term)
                        : term;
  };
  const auto are_same = [&](const Part& left, const Part& right) {
    return std::ranges::any_of(groupings(left, right, regroups), [&](const Grouping& grouping) {
      const auto trips = paired_trips(terms_, left, right, grouping);
      return attempt([&] { return same(term_of(trips.first), term_of(trips.second), given); });
    });
  };
  const auto may_separate = [&](const Part&, const Part&) { return regroups; };
  return match_parts(terms_, a.parts, b.parts, {are_same, may_separate, regroups});
}

bool Comparer::same_folds(Term a, Term b, Term given) {
  const std::optional<Op> op = accumulating_op(a);
  const DType type = a->dtype;
  if (!op || op != accumulating_op(b) || !neutral_element(*op, type)) return false;
  const bool is_first_obstacle = obstacle_.empty();
  const bool regroups = is_reorderable(*op, type, licences_);
  // Any value at all: nothing else reads this memory.
  const Term accumulator =
      terms_.read(type, terms_.memory((is_fold(a) ? a : b)->node), {terms_.symbol(0, INT32_MAX)});
  std::optional<Accumulation> left = accumulation_of(a, *op, accumulator);
  std::optional<Accumulation> right = accumulation_of(b, *op, accumulator);
  if (!left || !right || left->is_fused != right->is_fused)
    return fail("two reductions have different forms");
  if (!same(left->start, right->start, given)) return false;

  const Term idle = left->is_fused ? accumulator : terms_.constant(*neutral_element(*op, type));
  while (!attempt([&] { return same_terms(*left, *right, *op, idle, given); })) {
    const bool flattens = regroups && !left->is_fused;
    const bool left_changed = flattens && flatten(*left, *op);
    const bool right_changed = flattens && flatten(*right, *op);
    if (left_changed || right_changed) continue;
    if (is_first_obstacle) obstacle_.clear();
    return fail(regroups ? "two reductions may not take the same terms, each exactly once"
                         : "two reductions may not take the same terms in the same order");
  }
  ++reductions_;
  return true;
}

/// `term`, with the steps written out of each short Fold that `other` lacks.
Term Comparer::with_short_folds_unrolled(Term term, Term other) {
  const TermList shared = subterms({other}, [](Term part) { return part->has_closure; });
  return terms_.rewrite(term, [&](Term part) -> Term {
    if (!part->has_closure) return part;
    if (!is_fold(part) || std::ranges::count(shared, part) > 0) return nullptr;
    const OpenFold fold = reader_.open_fold(part);
    const int64_t trips = Part{fold.loops}.trips();
    if (trips > kMostUnrolledTrips) return nullptr;
    Term total = fold.initial;
    for (int64_t trip = 0; trip < trips; ++trip) {
      TermMap counters;
      int64_t stride = trips;
      for (const Loop& loop : fold.loops) {
        stride /= loop.extent;
        if (loop.extent > 1) counters[loop.counter] = terms_.index(trip / stride % loop.extent);
      }
      OpenFold now = fold;
      for (Term& operand : now.operands) operand = reader_.resolved(terms_.substitute(operand, counters));
      const Term step = step_of(now, part->dtype, total);
      const bool is_whole =
          fold.kind == ReduceKind::Dot && is_float(part->dtype) && !licences_.has(Licence::Contract);
      total = is_whole ? step : terms_.apply(combiner(fold.kind), total, step);
    }
    return total;
  });
}

}  // namespace tenet::values
