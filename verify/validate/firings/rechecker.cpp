#include "verify/validate/firings/rechecker.h"

#include <algorithm>

#include "ir/core/typing.h"
#include "ir/text/text.h"
#include "verify/prover/terms.h"
#include "verify/validate/firings/instance.h"

namespace tenet {
namespace {

/// A rule on which Z3 has given up this often goes straight to the check that it is an instance.
constexpr int kMostUndecided = 2;

/// Whether a loop that is in `after` alone holds another loop over one of its ranges.
bool nests_a_loop_in_itself(UOp before, UOp after) {
  const UOps known = toposort(before);
  const std::unordered_set<UOp> old(known.begin(), known.end());
  return std::ranges::any_of(toposort(after, [&](UOp node) { return !old.contains(node); }), [](UOp loop) {
    if (loop.op() != Op::Fold) return false;
    return std::ranges::any_of(toposort(loop.operands().subspan(1)), [&](UOp inner) {
      return std::ranges::find_first_of(inner.bound_ranges(), loop.bound_ranges()) !=
             inner.bound_ranges().end();
    });
  });
}

}  // namespace

Rechecker::Approach& Rechecker::approach_to(const Rule& rule) {
  const auto [entry, is_new] = approaches_.try_emplace(&rule);
  Approach& approach = entry->second;
  if (!is_new) return approach;
  const RuleInstance& instance = rule.instances().front();
  for_each_term(instance, [&](const Term& term) {
    if (term.kind == Term::Kind::Apply) approach.hint.ops.set(static_cast<size_t>(term.op));
    approach.hint.needs_bounds |= term.kind == Term::Kind::Lo || term.kind == Term::Kind::Hi;
    approach.has_loops |= term.kind == Term::Kind::Fold;
  });
  approach.is_direct = rule.needs().empty() && !approach.has_loops && !moves_tensors(rule);
  for (const Term& clause : instance.guard) {
    // An equation between terms usually holds at all their values.
    if (applies(clause, Op::Eq)) continue;
    for_each_term(clause, [&](const Term& term) {
      approach.hint.needs_bounds |=
          is_variable(term) && instance.variables[term.variable].kind != Variable::Kind::Constant;
    });
  }
  return approach;
}

UOp Rechecker::copy_of(UOp node) {
  UOps sources;
  for (const UOp part : toposort(node, [&](UOp reached) { return !copies_.contains(reached); })) {
    sources.clear();
    for (const UOp source : part.sources()) sources.push_back(copies_.at(source));
    copies_.emplace(part, own_.make(part.op(), sources, part.arg()));
  }
  return copies_.at(node);
}

Ruling Rechecker::as_instance(const Rule& rule, const StepHint& hint, UOp before, UOp after) {
  const UOp source = copy_of(before);
  return is_instance(rule, source, copy_of(after),
                     [&](UOp condition) { return prover_.same(condition, own_.boolean(true), hint); });
}

Ruling Rechecker::recheck(const Rule& rule, UOp before, UOp after) {
  if (type_of(before) != type_of(after))
    return Ruling::refuted(fmt::format("it turns {} into {}", type_of(before), type_of(after)));
  if (!granted_.covers(rule.needs())) return Ruling::refuted("it needs a licence that was not granted");
  Approach& approach = approach_to(rule);
  if (!std::ranges::all_of(after.free_ranges(), [&](UOp range) { return before.depends_on(range); }))
    return Ruling::refuted("it uses a counter outside its loop");
  if (approach.has_loops && nests_a_loop_in_itself(before, after))
    return Ruling::refuted("it puts a loop inside another over the same range");
  const auto compare_sides = [&] { return prover_.same(before, after, approach.hint); };
  const bool compares_first = approach.is_direct && approach.times_undecided < kMostUndecided;
  Ruling ruling = compares_first ? compare_sides() : Ruling::unknown("");
  if (ruling.verdict == Verdict::Unknown) {
    ++approach.times_undecided;
    ruling = as_instance(rule, approach.hint, before, after);
  }
  if (ruling.verdict == Verdict::Unknown && approach.is_direct && !compares_first) ruling = compare_sides();
  if (ruling.is_proved()) return ruling;
  return ruling.about(fmt::format("{}  =>  {}", print_expression(before), print_expression(after)));
}

}  // namespace tenet
