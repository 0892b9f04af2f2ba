#include "rules/lint/steps.h"

#include <algorithm>
#include <map>

#include "ir/arithmetic.h"
#include "rules/lint/patterns.h"

namespace tenet::lint {
namespace {

using Rules = std::span<const Rule* const>;

/// A rule with more rests than this has too many cases to weigh.
constexpr size_t kMostRests = 10;

bool is_plain(const Term& term, const RuleInstance& instance) {
  return term.kind == Term::Kind::Variable && !is_constant(term, instance);
}

/// `x op e => x`, where `e` is the op's neutral element.
bool drops_neutral(const RuleInstance& instance) {
  const Term& pattern = instance.pattern;
  const auto is_neutral = [&](const Term& term) {
    const std::optional<Scalar> neutral = neutral_element(pattern.op, pattern.dtype);
    if (is_application(term, Op::Not) && term.operands[0].kind == Term::Kind::Literal)
      return apply(Op::Not, term.dtype, {&term.operands[0].value, 1}) == neutral;
    return term.kind == Term::Kind::Literal && term.value == neutral;
  };
  const auto is_result = [&](const Term& term) { return same_term(term, instance.result); };
  return instance.guard.empty() && is_plain(instance.result, instance) &&
         std::ranges::any_of(pattern.operands, is_neutral) &&
         std::ranges::any_of(pattern.operands, is_result);
}

/// The terms of `c + ..r` or `c1 + c2 + ..r`, if they are distinct constant variables; else 0.
size_t constants_taken(const RuleInstance& instance) {
  if (!has_rest(instance.pattern)) return 0;
  const std::vector<const Term*> parts = matched_parts(instance.pattern);
  const bool all_free = std::ranges::all_of(parts, [&](const Term* part) {
    return part->kind == Term::Kind::Variable && is_constant(*part, instance);
  });
  return all_free && instance.variables.size() == parts.size() + 1 ? parts.size() : 0;
}

/// What the order of the rules says about the next firing.
class Precedence {
 public:
  explicit Precedence(Rules rules) {
    for (const Rule* rule : rules) {
      for (const RuleInstance& instance : rule->instances())
        by_type_[instance.pattern.dtype].emplace_back(rule, &instance);
    }
  }

  /// Whether, after a firing of `rule`, `x op neutral` can only become `x` or a constant.
  bool neutral_vanishes(Op op, DType type, const Rule& rule) const {
    for (const auto& [other, instance] : at(type)) {
      const bool same_op = is_application(instance->pattern, op);
      if (same_op && drops_neutral(*instance) && rule.needs().covers(other->needs())) return true;
      if ((same_op || is_plain(instance->pattern, *instance)) && !is_constant(instance->result, *instance))
        break;
    }
    return false;
  }

  /// `c + ..r => r + c` would swap two constants for ever, so an earlier rule must have merged them.
  bool moves_only_constant(const Rule& rule, const RuleInstance& instance) const {
    const Term& pattern = instance.pattern;
    const Term& result = instance.result;
    if (constants_taken(instance) != 1 || !is_application(result, pattern.op) ||
        result.operands[0].kind != Term::Kind::Variable ||
        result.operands[0].variable != pattern.operands[1].variable ||
        !same_term(result.operands[1], pattern.operands[0])) {
      return false;
    }
    for (const auto& [other, earlier] : at(pattern.dtype)) {
      if (other == &rule) break;
      if (is_application(earlier->pattern, pattern.op) && constants_taken(*earlier) == 2 &&
          earlier->guard.empty() && rule.needs().covers(other->needs())) {
        return true;
      }
    }
    return false;
  }

 private:
  using Entries = std::vector<std::pair<const Rule*, const RuleInstance*>>;

  std::span<const Entries::value_type> at(DType type) const {
    const auto found = by_type_.find(type);
    return found == by_type_.end() ? std::span<const Entries::value_type>() : found->second;
  }

  std::map<DType, Entries> by_type_;
};

/// Makes the steps of one rule at one type. A sketch of the pattern is never more than what it matches, and
/// a sketch of the result is never less than what it makes.
class Sketcher {
 public:
  Sketcher(const Rule& rule, const RuleInstance& instance, const Precedence& precedence, Steps& out)
      : rule_(rule), instance_(instance), precedence_(precedence), out_(out) {}

  void add_steps() {
    find_rests(instance_.pattern);
    if (rests_.size() > kMostRests) return out_.steps.push_back({&rule_, &instance_});
    for (empty_ = 0; empty_ < size_t{1} << rests_.size(); ++empty_) {
      const Term& pattern = instance_.pattern;
      // The root is the op itself, so it has two terms or more.
      if (has_rest(pattern) && emptied(pattern.operands[1]) != nullptr && matched_parts(pattern).size() == 1)
        continue;
      lets_.clear();
      for (const Definition& let : instance_.lets) lets_.push_back(sketch(let.value, false));
      Step step{&rule_, &instance_, sketch(pattern, true), sketch(instance_.result, false), lets_};
      if (step.after.kind == Sketch::Kind::Constant && step.before.kind != Sketch::Kind::Constant) continue;
      for (const Term* chain : rests_) step.regrouped.push_back(symbol_of(*chain));
      out_.steps.push_back(std::move(step));
    }
  }

 private:
  void find_rests(const Term& term) {
    if (has_rest(term)) rests_.push_back(&term);
    for (const Term& operand : term.operands) find_rests(operand);
  }

  /// The chain whose rest this variable is, if that rest is empty in the current case.
  const Term* emptied(const Term& term) const {
    if (term.kind != Term::Kind::Variable && term.kind != Term::Kind::Rest) return nullptr;
    for (size_t position = 0; position < rests_.size(); ++position) {
      if ((empty_ >> position & 1) != 0 && rests_[position]->operands[1].variable == term.variable)
        return rests_[position];
    }
    return nullptr;
  }

  size_t symbol_of(const Term& term) {
    const bool folds = term.kind == Term::Kind::Reduction;
    const bool applies = term.kind == Term::Kind::Apply;
    const Symbol symbol{folds ? Op::Fold : term.op, term.reduction,
                        applies ? term.operands.back().dtype : term.dtype, term.dtype};
    const auto position = static_cast<size_t>(std::ranges::find(out_.symbols, symbol) - out_.symbols.begin());
    if (position == out_.symbols.size()) out_.symbols.push_back(symbol);
    return position;
  }

  bool is_let(const Term& term) const {
    return term.variable >= 0 && instance_.variables[term.variable].kind == Variable::Kind::Let;
  }

  /// The `q * c + r` of a clause `x == q * c + r` that checks proposed terms.
  const Term* proposed_form(int variable) const {
    const auto is_proposed_term = [&](const Term& term) {
      return is_plain(term, instance_) && is_proposed(term.variable, instance_);
    };
    if (is_proposed(variable, instance_)) return nullptr;
    for (const Term& clause : instance_.guard) {
      if (!is_application(clause, Op::Eq)) continue;
      for (const size_t side : {0, 1}) {
        const Term& name = clause.operands[side];
        const Term& form = clause.operands[1 - side];
        if (is_plain(name, instance_) && name.variable == variable && contains(form, is_proposed_term) &&
            !contains(form, [&](const Term& part) { return is_let(part); })) {
          return &form;
        }
      }
    }
    return nullptr;
  }

  Sketch variable(const Term& term) {
    if (emptied(term) != nullptr) return {};
    if (instance_.variables[term.variable].kind == Variable::Kind::Counter) return {Sketch::Kind::Leaf};
    if (is_let(term)) {
      const auto position = static_cast<size_t>(term.variable - instance_.lets[0].variable);
      return lets_[position].kind == Sketch::Kind::Constant ? Sketch() : Sketch{Sketch::Kind::Let, position};
    }
    if (const Term* form = in_proposed_form_ ? nullptr : proposed_form(term.variable)) {
      in_proposed_form_ = true;
      Sketch regrouped = sketch(*form, true);
      in_proposed_form_ = false;
      return regrouped;
    }
    Sketch any{Sketch::Kind::Variable, static_cast<size_t>(term.variable)};
    // A tensor that is not a constant can still be a view of one, but no tensor holds an `index`.
    if (term.dtype != DType::Index || !is_never_constant(term.variable, instance_)) return any;
    return {Sketch::Kind::Together, 0, {std::move(any), {Sketch::Kind::Leaf}}};
  }

  Sketch chain(const Term& term) {
    std::vector<const Term*> parts = matched_parts(term);
    if (emptied(term.operands[1]) == nullptr) parts.push_back(&term.operands[1]);
    Sketch whole = sketch(*parts[0], true);
    for (const Term* part : std::span(parts).subspan(1))
      whole = {Sketch::Kind::Node, symbol_of(term), {std::move(whole), sketch(*part, true)}};
    return whole;
  }

  Sketch sketch(const Term& term, bool in_pattern) {
    if (is_constant(term, instance_)) return {};
    if (term.kind == Term::Kind::Variable || term.kind == Term::Kind::Rest) return variable(term);
    if (term.kind == Term::Kind::At) {
      Sketch body{Sketch::Kind::Variable, static_cast<size_t>(term.variable)};
      Sketch index = sketch(term.operands[0], in_pattern);
      if (index.kind == Sketch::Kind::Leaf) return body;
      return {Sketch::Kind::Together, 0, {std::move(body), std::move(index)}};
    }
    if (has_rest(term)) return chain(term);

    Sketch node{Sketch::Kind::Node, symbol_of(term)};
    for (const Term* part : matched_parts(term)) node.operands.push_back(sketch(*part, in_pattern));
    if (in_pattern || term.kind != Term::Kind::Apply) return node;
    if (std::ranges::count(node.operands, Sketch::Kind::Constant, &Sketch::kind) == std::ssize(node.operands))
      return {};
    for (size_t side = 0; side < node.operands.size(); ++side) {
      const Term* source = emptied(term.operands[side]);
      if (source != nullptr && source->op == term.op &&
          precedence_.neutral_vanishes(term.op, term.dtype, rule_))
        return std::move(node.operands[1 - side]);
    }
    return node;
  }

  const Rule& rule_;
  const RuleInstance& instance_;
  const Precedence& precedence_;
  Steps& out_;
  std::vector<const Term*> rests_;  ///< the chains of the pattern
  size_t empty_ = 0;                ///< one bit for each of them
  std::vector<Sketch> lets_;
  bool in_proposed_form_ = false;
};

}  // namespace

bool is_proposed(int variable, const RuleInstance& instance) {
  return std::ranges::any_of(instance.proposals, [&](const Proposal& proposal) {
    return std::ranges::count(proposal.results, variable) != 0;
  });
}

Steps steps_of(Rules rules) {
  const Precedence precedence(rules);
  Steps steps;
  for (const Rule* rule : rules) {
    for (const RuleInstance& instance : rule->instances()) {
      if (!precedence.moves_only_constant(*rule, instance))
        Sketcher(*rule, instance, precedence, steps).add_steps();
    }
  }
  return steps;
}

}  // namespace tenet::lint
