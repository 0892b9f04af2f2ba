#include "verify/prover/abstraction.h"

#include "ir/named/definition.h"
#include "rules/lint/patterns.h"
#include "verify/prover/terms.h"

namespace tenet {
namespace {

bool is_matmul(const Term& term) { return term.callee != nullptr && term.callee->name == "matmul"; }

/// Makes each `(a b) d` into `a (b d)`. Gives whether there was one.
bool group_to_the_right(Term& term) {
  bool has_changed = false;
  while (is_matmul(term) && is_matmul(term.operands[0])) {
    Term inner = std::move(term.operands[0]);
    term.operands[0] = std::exchange(inner.operands[0], std::move(inner.operands[1]));
    inner.operands[1] = std::move(term.operands[1]);
    term.operands[1] = std::move(inner);
    has_changed = true;
  }
  for (Term& operand : term.operands) has_changed |= group_to_the_right(operand);
  return has_changed;
}

/// An empty product hides an infinity in one grouping only. No tensor of the pattern is empty in a rule over
/// the reals, but a result could cut one out.
bool may_regroup(const Reading& reading) {
  const auto may_cut = [](const Term& term) { return term.kind == Term::Kind::List; };
  if (!has_floats(reading.instance)) return true;
  return reading.over_reals && !reading.only_quotients && !contains(reading.instance.result, may_cut);
}

bool is_same_tensor(const Term& a, const Term& b) {
  return a.rank_class == b.rank_class && lint::same_term(a, b);
}

void replace(Term& term, const Term& old, const Term& variable) {
  if (is_same_tensor(term, old)) {
    term = variable;
    return;
  }
  for (Term& operand : term.operands) replace(operand, old, variable);
}

/// The first of the largest such tensors within `part` of the pattern, or null.
const Term* shared_tensor(const Term& part, const RuleInstance& rule) {
  if (!is_tensor(part, rule) || part.operands.empty()) return nullptr;
  if (contains(rule.result, [&](const Term& other) { return is_same_tensor(part, other); })) return &part;
  for (const Term& operand : part.operands) {
    if (const Term* found = shared_tensor(operand, rule)) return found;
  }
  return nullptr;
}

}  // namespace

std::optional<Reading> with_shared_tensors_abstracted(const Reading& reading) {
  Reading general = reading;
  RuleInstance& rule = general.instance;
  bool has_changed = false;
  if (may_regroup(reading)) {
    for (Term* side : {&rule.pattern, &rule.result}) has_changed |= group_to_the_right(*side);
  }
  while (const Term* found = shared_tensor(rule.pattern, rule)) {
    const Term shared = *found;
    const Term variable = {.kind = Term::Kind::Variable,
                           .dtype = shared.dtype,
                           .variable = static_cast<int>(rule.variables.size()),
                           .rank_class = shared.rank_class};
    rule.variables.push_back({fmt::format("shared'{}", variable.variable), Variable::Kind::Tensor,
                              shared.dtype, shared.rank_class});
    for (Term* side : {&rule.pattern, &rule.result}) replace(*side, shared, variable);
    has_changed = true;
  }
  return has_changed ? std::optional(general) : std::nullopt;
}

}  // namespace tenet
