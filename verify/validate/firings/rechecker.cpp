#include "verify/validate/firings/rechecker.h"

#include "ir/text.h"
#include "ir/typing.h"
#include "verify/terms.h"
#include "verify/validate/firings/instance.h"

namespace tenet {
namespace {

/// A rule on which Z3 has given up this often goes straight to the check that it is an instance.
constexpr int kMostUndecided = 2;

}  // namespace

Rechecker::Approach& Rechecker::approach_to(const Rule& rule) {
  const auto [entry, is_new] = approaches_.try_emplace(&rule);
  Approach& approach = entry->second;
  if (!is_new) return approach;
  const RuleInstance& instance = rule.instances().front();
  approach.is_direct = rule.needs().empty();
  for_each_term(instance, [&](const Term& term) {
    if (term.kind == Term::Kind::Apply) approach.hint.ops.set(static_cast<size_t>(term.op));
    approach.hint.needs_bounds |= term.kind == Term::Kind::Lo || term.kind == Term::Kind::Hi;
    approach.is_direct &= term.kind != Term::Kind::Reduction;
  });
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
