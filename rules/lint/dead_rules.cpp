// Finds rules that cannot fire. Every test here errs toward silence.

#include <algorithm>
#include <optional>

#include "rules/engine/match.h"
#include "rules/lint/checks.h"
#include "rules/lint/patterns.h"

namespace tenet::lint {
namespace {

using Reason = std::optional<std::string>;

/// Decides whether one rule, the general one, fires on every node that a part of another's pattern matches.
class Cover {
 public:
  Cover(const RuleInstance& general, const RuleInstance& specific, const Term& part)
      : general_(general), specific_(specific), part_(part), bound_(general.variables.size()) {}

  bool holds() {
    return general_.proposals.empty() && general_.lets.empty() && general_.rank_classes == 0 &&
           match({{&general_.pattern, &part_}});
  }

 private:
  /// Terms of the general rule, each with the term of the specific one that it has yet to match.
  using Goals = std::vector<std::pair<const Term*, const Term*>>;

  bool match(Goals goals) {
    if (goals.empty()) return guard_follows() && has_effect();
    const auto [general, specific] = goals.back();
    goals.pop_back();
    if (general->dtype != specific->dtype) return false;
    if (general->kind == Term::Kind::Variable || general->kind == Term::Kind::At) {
      return may_bind(*general, *specific) && match_bound(general->variable, *specific, goals);
    }
    if (has_rest(*general)) return match_chain(*general, *specific, goals);
    if (!same_head(*general, *specific) || has_rest(*specific)) return false;
    if (may_match_folded(*specific, specific_)) return false;

    for (size_t position = 0; position < general->operands.size(); ++position)
      goals.emplace_back(&general->operands[position], &specific->operands[position]);
    if (general->kind == Term::Kind::Fold) return match_bound(general->variable, *specific, goals);
    if (match(goals)) return true;
    if (general->kind != Term::Kind::Apply || !has_flag(general->op, Commutative)) return false;
    std::swap(goals[goals.size() - 2].second, goals.back().second);
    return match(goals);
  }

  bool may_bind(const Term& variable, const Term& term) const {
    const auto is_counter = [&](const Term& part) {
      return is_variable(part, specific_, Variable::Kind::Counter);
    };
    switch (general_.variables[variable.variable].kind) {
      case Variable::Kind::Constant: return is_constant(term, specific_);
      case Variable::Kind::Counter:
        return is_counter(term) && term.variable == bound_[variable.variable]->variable;
      case Variable::Kind::Function:
        return !contains(general_.pattern, [&](const Term& loop) {
          const Term* image = loop.kind == Term::Kind::Fold ? bound_[loop.variable] : nullptr;
          return image != nullptr && !mentions(variable, loop.variable) && mentions(term, image->variable);
        });
      default: return !has_fold(general_.pattern) || !contains(term, is_counter);
    }
  }

  static bool has_fold(const Term& term) {
    return contains(term, [](const Term& part) { return part.kind == Term::Kind::Fold; });
  }

  bool match_bound(int variable, const Term& term, const Goals& goals) {
    const Term*& slot = bound_[variable];
    if (slot != nullptr) {
      const bool counts = general_.variables[variable].kind == Variable::Kind::Counter;
      return (counts ? slot->variable == term.variable : is_one_node(*slot, term)) && match(goals);
    }
    slot = &term;
    const bool matched = match(goals);
    slot = nullptr;
    return matched;
  }

  /// `a + b` written twice may match `a + b` and `b + a`, which are different nodes.
  static bool is_one_node(const Term& a, const Term& b) { return same_term(a, b) && !commutes(a); }

  /// The rest stays unbound, so a guard that speaks of it does not follow.
  bool match_chain(const Term& general, const Term& specific, const Goals& goals) {
    if (!applies(specific, general.op) || may_match_folded(specific, specific_)) return false;
    const int rest = general.operands.back().variable;
    if (contains(general_.pattern, [&](const Term& part) {
          return part.variable == rest && &part != &general.operands.back();
        })) {
      return false;
    }
    std::vector<const Term*> terms = matched_parts(specific);
    if (!has_rest(specific)) {
      // An operand that may be a sum itself is not known to be one term.
      std::erase_if(terms, [&](const Term* term) {
        return !is_constant(*term, specific_) &&
               (term->kind != Term::Kind::Apply || term->op == general.op || has_rest(*term));
      });
    }
    return match_among(matched_parts(general), terms, goals);
  }

  bool match_among(std::vector<const Term*> wanted, const std::vector<const Term*>& terms, Goals goals) {
    if (wanted.empty()) return match(goals);
    goals.emplace_back(wanted.back(), nullptr);
    wanted.pop_back();
    return std::ranges::any_of(terms, [&](const Term* term) {
      std::vector<const Term*> others = terms;
      std::erase(others, term);
      goals.back().second = term;
      return match_among(wanted, others, goals);
    });
  }

  /// Whether a term of the general rule, with its variables filled in, is this term of the specific one.
  bool becomes(const Term& general, const Term& specific) const {
    const Term* binding = general.variable < 0 ? nullptr : bound_[general.variable];
    if (general.variable >= 0 && binding == nullptr) return false;
    if (general.kind == Term::Kind::Variable) {
      return binding->kind != Term::Kind::Apply && same_term(*binding, specific);
    }
    if (binding != nullptr && binding->variable != specific.variable) return false;
    return same_head(general, specific) &&
           std::ranges::equal(general.operands, specific.operands,
                              [&](const Term& a, const Term& b) { return becomes(a, b); });
  }

  /// Whether all the variables of a clause of the general rule have matched literals, at which it is true.
  bool holds_of_literals(Term clause) const {
    change_terms(clause, [&](Term& part) {
      const Term* binding = part.kind == Term::Kind::Variable ? bound_[part.variable] : nullptr;
      if (binding != nullptr && binding->kind == Term::Kind::Literal) part = *binding;
    });
    return value_of_literals(clause) == Scalar::from_bool(true);
  }

  bool guard_follows() const {
    if (std::ranges::any_of(general_.variables,
                            [](const Variable& one) { return one.is_constant.has_value(); }))
      return false;
    return std::ranges::all_of(general_.guard, [&](const Term& clause) {
      return holds_of_literals(clause) ||
             std::ranges::any_of(specific_.guard, [&](const Term& known) { return becomes(clause, known); });
    });
  }

  /// A rule does not fire if its result cannot be made, or is the node that it matched.
  bool has_effect() const {
    const Term& result = general_.result;
    if (&part_ == &specific_.pattern && becomes(result, specific_.result)) return true;
    const auto may_fail = [&](const Term& term) {
      const bool needs_bound = term.kind == Term::Kind::Lo || term.kind == Term::Kind::Hi;
      return (needs_bound && term.dtype == DType::Index) || term.kind == Term::Kind::At ||
             term.kind == Term::Kind::Fold;
    };
    return !contains(result, may_fail) && differs(result, part_);
  }

  /// Whether a part of the general result is never the node that this part of the specific pattern matches.
  bool differs(const Term& result, const Term& matched) const {
    if (matched.kind == Term::Kind::Variable || matched.kind == Term::Kind::At ||
        is_constant(matched, specific_) || may_match_folded(matched, specific_) ||
        (has_rest(matched) && &matched != &specific_.pattern)) {
      return false;
    }
    if (is_constant(result, general_)) return true;
    if (result.kind == Term::Kind::Variable) {
      const Term* binding = bound_[result.variable];
      return binding != nullptr && binding != &matched && !has_rest(matched) &&
             contains(matched, [&](const Term& inner) { return &inner == binding; });
    }
    if (result.kind != Term::Kind::Apply) return false;
    if (!same_head(result, matched)) return true;
    if (has_rest(matched)) return false;
    const auto any_differs = [&](bool swapped) {
      for (size_t position = 0; position < result.operands.size(); ++position) {
        if (differs(result.operands[position], matched.operands[swapped ? 1 - position : position]))
          return true;
      }
      return false;
    };
    return any_differs(false) && (!has_flag(result.op, Commutative) || any_differs(true));
  }

  const RuleInstance& general_;
  const RuleInstance& specific_;
  const Term& part_;
  std::vector<const Term*> bound_;  ///< by variable of the general rule; for a counter, its reduction
};

/// A part of the pattern that is folded before the matcher has learnt the constants in it.
const Term* folded_part(const RuleInstance& instance) {
  std::vector<bool> bound(instance.variables.size());
  std::vector<const Term*> folded;
  for (std::vector<const Term*> open{&instance.pattern}; !open.empty();) {
    const Term& term = *open.back();
    open.pop_back();
    if (term.kind == Term::Kind::Apply && is_constant(term, instance)) {
      folded.push_back(&term);
      continue;
    }
    if (term.kind == Term::Kind::Variable) bound[term.variable] = true;
    if (term.kind == Term::Kind::Fold) open.push_back(term.operands.data());
    for (const Term* part : matched_parts(term)) open.push_back(part);
  }
  const auto found = std::ranges::find_if(folded, [&](const Term* term) {
    return term == &instance.pattern ||
           contains(*term, [&](const Term& part) { return part.variable >= 0 && !bound[part.variable]; });
  });
  return found == folded.end() ? nullptr : *found;
}

/// Whether the matcher can show neither the condition nor its negation. Of a float that is not a constant,
/// it knows only whether it equals itself.
bool is_undecidable(const Term& condition, const RuleInstance& instance) {
  if (condition.kind != Term::Kind::Apply) return false;
  if (condition.op == Op::Not || condition.op == Op::And || condition.op == Op::Or) {
    return std::ranges::all_of(condition.operands,
                               [&](const Term& part) { return is_undecidable(part, instance); });
  }
  if (!has_flag(condition.op, Comparison) || !is_float(condition.operands[0].dtype)) return false;
  const bool may_be_one_node = std::ranges::all_of(condition.operands, [&](const Term& side) {
    return side.kind == Term::Kind::Variable && !is_constant(side, instance);
  });
  return !may_be_one_node && contains(condition, [&](const Term& part) {
    return part.kind == Term::Kind::Variable && is_never_constant(part.variable, instance);
  });
}

Reason own_fault(const RuleInstance& instance) {
  if (accumulates_halves(instance))
    return "kernels hold no sums or products of f16 or bf16, since they accumulate in f32";
  if (same_term(instance.pattern, instance.result) && !commutes(instance.pattern))
    return "its result is its pattern";
  if (const Term* part = folded_part(instance))
    return fmt::format("`{}` is folded to one constant before any rule is tried",
                       print_term(*part, instance));
  for (const Term& clause : instance.guard) {
    if (!is_undecidable(clause, instance)) continue;
    return fmt::format("`{}` cannot be established, since the rewriter knows no bounds of floats",
                       print_term(clause, instance));
  }
  return std::nullopt;
}

class DeadRules {
 public:
  explicit DeadRules(std::span<const Rule* const> rules) : rules_(rules) {
    for (size_t position = 0; position < rules.size(); ++position) {
      for (const RuleInstance& instance : rules[position]->instances()) {
        if (!own_fault(instance)) by_type_[instance.pattern.dtype].push_back({position, &instance});
      }
    }
  }

  /// Why the rule never fires at its first type, if it never fires at any.
  Reason reason(size_t position) const {
    Reason first;
    for (const RuleInstance& instance : rules_[position]->instances()) {
      Reason found = own_fault(instance);
      if (!found) found = rewritten_first(position, instance, instance.pattern);
      if (!found) return std::nullopt;
      if (!first) first = std::move(found);
    }
    return first;
  }

 private:
  struct Entry {
    size_t position;
    const RuleInstance* instance;
  };

  /// At the root only an earlier rule comes first. Below it every rule does.
  Reason rewritten_first(size_t position, const RuleInstance& instance, const Term& part) const {
    const bool is_root = &part == &instance.pattern;
    if (is_root || !has_rest(part)) {
      for (const auto& [rival, general] : by_type_[part.dtype]) {
        if (is_root && rival >= position) break;
        if (general->pattern.op != part.op || rival == position) continue;
        if (!rules_[position]->needs().covers(rules_[rival]->needs()) ||
            !Cover(*general, instance, part).holds())
          continue;
        const std::string& name = rules_[rival]->name();
        if (is_root) return fmt::format("`{}` comes earlier and fires wherever it would", name);
        return fmt::format("`{}` always rewrites `{}` first", name, print_term(part, instance));
      }
    }
    for (const Term* inner : matched_parts(part)) {
      if (Reason found = rewritten_first(position, instance, *inner)) return found;
    }
    return std::nullopt;
  }

  std::span<const Rule* const> rules_;
  ByType<Entry> by_type_;
};

}  // namespace

std::vector<RuleWarning> find_dead_rules(std::span<const Rule* const> rules) {
  const DeadRules dead(rules);
  std::vector<RuleWarning> warnings;
  for (size_t position = 0; position < rules.size(); ++position) {
    if (Reason reason = dead.reason(position))
      warnings.push_back({rules[position], RuleWarning::Kind::NeverFires, std::move(*reason)});
  }
  return warnings;
}

}  // namespace tenet::lint
