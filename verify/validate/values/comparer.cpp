#include "verify/validate/values/comparer.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace tenet::values {
namespace {

constexpr int kDeepestNesting = 200;
constexpr size_t kMostSuspects = 8;
constexpr Wide kMostCases = 512;

// Effort is counted, not timed, so that verdicts repeat.
constexpr int64_t kMostEffort = 40'000;
constexpr int64_t kQueryEffort = 10;
constexpr int64_t kUndecidedEffort = 1'500;

TermList with_closures(Term root) {
  return subterms({root}, [](Term term) { return term->has_closure; });
}

}  // namespace

bool Comparer::prove(Term a, Term b, Term given) {
  const auto run = [&] {
    return a->dtype == DType::Void ? same_closures(a, b, given) : a->dtype == b->dtype && same(a, b, given);
  };
  if (attempt(run)) return true;
  if (given->has_closure) {
    // What is given may speak of the same reductions in other terms.
    given = with_closures_of(a, given, terms_.truth(true), true);
    if (attempt(run)) return true;
  }
  // Unrolling comes last, as it would make every wrong guess costly.
  unrolls_ = true;
  return (a->has_closure || b->has_closure) && attempt(run);
}

bool Comparer::attempt(const std::function<bool()>& step) {
  if (++effort_ > kMostEffort) throw GaveUp("the proof takes too many steps");
  if (++depth_ > kDeepestNesting) throw GaveUp("the reductions nest too deeply");
  const int64_t reductions = reductions_;
  const size_t scripts = scripts_.size();
  const bool was_clear = obstacle_.empty();
  const bool holds = step();
  --depth_;
  if (holds && was_clear) obstacle_.clear();
  if (!holds) {
    reductions_ = reductions;
    scripts_.resize(scripts);
  }
  return holds;
}

bool Comparer::fail(std::string_view obstacle) {
  if (obstacle_.empty()) obstacle_ = obstacle;
  return false;
}

bool Comparer::same(Term a, Term b, Term given) {
  if (a != b && !given->is_false()) b = with_closures_of(a, b, given, true);
  if (a != b && !given->is_false()) a = with_closures_of(b, a, given, false);
  if (solve(a, b, given)) return true;
  if (!unrolls_) return false;
  const Term left = with_short_folds_unrolled(a, b);
  const Term right = with_short_folds_unrolled(b, a);
  return (left != a || right != b) && attempt([&] { return same(left, right, given); });
}

/// `term`, with each Closure that `model` lacks replaced, if possible, by an equal part of `model`.
Term Comparer::with_closures_of(Term model, Term term, Term given, bool model_is_left) {
  const TermList offered = with_closures(model);
  std::unordered_set<Term> settled(offered.begin(), offered.end());
  std::unordered_set<Term> taken;
  for (;;) {
    // Operands come first, so a Closure's own are settled before it is.
    const TermList own = with_closures(term);
    const auto next = std::ranges::find_if(
        own, [&](Term part) { return part->kind == Kind::Closure && !settled.contains(part); });
    if (next == own.end()) return term;
    const Term closure = *next;
    settled.insert(closure);

    TermList candidates;
    std::ranges::copy_if(offered, std::back_inserter(candidates), [&](Term other) {
      return other->dtype == closure->dtype &&
             (other->dtype == DType::Void ? other->kind == Kind::Closure
                                          : accumulating_op(other) == accumulating_op(closure));
    });
    std::ranges::stable_partition(candidates, [&](Term other) {
      return !taken.contains(other) && std::ranges::count(own, other) == 0;
    });
    const Term used = terms_.both(given, condition_of_use(term, closure));
    const auto match = std::ranges::find_if(candidates, [&](Term other) {
      return attempt([&] {
        return model_is_left ? same_closures(other, closure, used) : same_closures(closure, other, used);
      });
    });
    if (match == candidates.end()) continue;
    taken.insert(*match);
    term = terms_.substitute(term, {{closure, *match}});
  }
}

/// Where this is false, the value of `root` does not depend on that of `part`, which holds a Closure.
Term Comparer::condition_of_use(Term root, Term part) {
  TermMap used{{root, terms_.truth(true)}};
  for (const TermList order = with_closures(root); const Term term : std::views::reverse(order)) {
    if (term == part) break;
    for (size_t i = 0; i < term->operands.size(); ++i) {
      if (!term->operands[i]->has_closure) continue;
      Term condition = used.at(term);
      const auto only_if = [&](Term test, bool holds) {
        condition = terms_.both(condition, holds ? test : terms_.negated(test));
      };
      if (term->is(Op::Where) && i > 0) only_if(term->operands[0], i == 1);
      const bool is_logic = term->dtype == DType::Bool && (term->is(Op::And) || term->is(Op::Or));
      if (is_logic && !term->operands[1 - i]->has_closure) only_if(term->operands[1 - i], term->is(Op::And));
      const auto [entry, is_new] = used.try_emplace(term->operands[i], condition);
      if (!is_new) entry->second = terms_.either(entry->second, condition);
    }
  }
  return used.at(part);
}

bool Comparer::same_closures(Term a, Term b, Term given) {
  if (a == b) return true;
  const bool one_function = a->kind == Kind::Closure && a->node == b->node && a->frame == b->frame;
  if (one_function && attempt([&] { return solve(a, b, given); })) return true;
  if (a->dtype != DType::Void) return same_folds(a, b, given);
  return same_effects(a, b, {terms_.truth(true), terms_.truth(true), given});
}

bool Comparer::solve(Term a, Term b, Term given) {
  const auto proved = [&](Integers integers) {
    if (wants_scripts_) scripts_.push_back(queries_.script(a, b, given, integers));
    return true;
  };
  if (a == b || given->is_false()) return proved(Integers::Opaque);
  for (const Integers integers : {Integers::Opaque, Integers::Exact}) {
    if (integers == Integers::Exact && !has_integer_arithmetic({a, b, given})) break;
    smt::Answer<Point> answer = queries_.find_difference(a, b, given, integers);
    effort_ += answer.is_unknown() ? kUndecidedEffort : kQueryEffort;
    if (answer.is_unsat()) return proved(integers);
    if (answer.is_unknown()) {
      return (integers == Integers::Opaque && solve_by_cases(a, b, given)) ||
             fail("the solver could not compare two values");
    }
    if (suspects_.size() < kMostSuspects) suspects_.push_back(std::move(answer.model));
  }
  return fail("two values may differ");
}

bool Comparer::solve_by_cases(Term a, Term b, Term given) {
  const Term symbol = reader_.symbol_to_split({a, b, given}, kMostCases);
  if (symbol == nullptr) return false;
  for (Wide value = symbol->bounds.lo; value <= symbol->bounds.hi; ++value) {
    const auto at_value = [&](Term term) { return terms_.substitute(term, {{symbol, terms_.index(value)}}); };
    if (!attempt([&] { return solve(at_value(a), at_value(b), at_value(given)); })) return false;
  }
  return true;
}

}  // namespace tenet::values
