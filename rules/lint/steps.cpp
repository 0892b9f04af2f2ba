#include "rules/lint/steps.h"

#include <algorithm>
#include <optional>
#include <set>

#include "ir/eval/arithmetic.h"
#include "rules/engine/match.h"
#include "rules/lint/divisors.h"
#include "rules/lint/patterns.h"

namespace tenet::lint {
namespace {

using Rules = std::span<const Rule* const>;

/// A rule with more two-way choices than this has too many cases to weigh.
constexpr size_t kMostChoices = 10;

bool is_plain(const Term& term, const RuleInstance& instance) {
  return term.kind == Term::Kind::Variable && !is_constant(term, instance);
}

/// `x op e => x`, where `e` is the op's neutral element.
bool drops_neutral(const RuleInstance& instance) {
  const Term& pattern = instance.pattern;
  const auto is_neutral = [&](const Term& term) {
    const std::optional<Scalar> neutral = neutral_element(pattern.op, pattern.dtype);
    if (applies(term, Op::Not) && term.operands[0].kind == Term::Kind::Literal)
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
  const bool all_free = std::ranges::all_of(
      parts, [&](const Term* part) { return is_variable(*part, instance, Variable::Kind::Constant); });
  return all_free && instance.variables.size() == parts.size() + 1 ? parts.size() : 0;
}

/// What the order of the rules says about the next firing.
class Precedence {
 public:
  explicit Precedence(Rules rules) {
    for (const Rule* rule : rules) {
      for (const RuleInstance& instance : rule->instances()) {
        by_type_[instance.pattern.dtype].emplace_back(rule, &instance);
        makes_broadcasts_ |=
            contains(instance.result, [](const Term& term) { return is_broadcast(term.op); });
      }
    }
  }

  /// Such a rule may turn a broadcast constant into a view that does not fold, at no cost in any measure.
  bool makes_broadcasts() const { return makes_broadcasts_; }

  /// Whether, after a firing of `rule`, `x op neutral` can only become `x` or a constant.
  bool neutral_vanishes(Op op, DType type, const Rule& rule) const {
    for (const auto& [other, instance] : by_type_[type]) {
      const bool same_op = applies(instance->pattern, op);
      if (same_op && drops_neutral(*instance) && rule.needs().covers(other->needs())) return true;
      if ((same_op || is_plain(instance->pattern, *instance)) && !is_constant(instance->result, *instance))
        break;
    }
    return false;
  }

  /// `c + ..r => r + c` would swap two constants for ever, so an earlier rule must have merged them.
  bool moves_only_constant(const Rule& rule, const RuleInstance& instance) const {
    const Term& pattern = instance.pattern;
    if (constants_taken(instance) != 1 || !moves_a_term_last(instance)) return false;
    for (const auto& [other, earlier] : by_type_[pattern.dtype]) {
      if (other == &rule) break;
      if (applies(earlier->pattern, pattern.op) && constants_taken(*earlier) == 2 && earlier->guard.empty() &&
          rule.needs().covers(other->needs())) {
        return true;
      }
    }
    return false;
  }

 private:
  ByType<std::pair<const Rule*, const RuleInstance*>> by_type_;
  bool makes_broadcasts_ = false;
};

/// The variables of a sketch, as often as they occur. A leaf counts as one that no rule has.
void add_variables(const Sketch& sketch, std::vector<size_t>& variables) {
  if (sketch.kind == Sketch::Kind::Variable) variables.push_back(sketch.id);
  if (sketch.kind == Sketch::Kind::Leaf) variables.push_back(SIZE_MAX);
  for (const Sketch& operand : sketch.operands) add_variables(operand, variables);
}

/// Makes the steps of one rule at one type. A sketch of the pattern is never more than what it matches, and
/// a sketch of the result is never less than what it makes.
class Sketcher {
 public:
  Sketcher(const Rule& rule, const RuleInstance& instance, const Precedence& precedence, Steps& out)
      : rule_(rule), instance_(instance), precedence_(precedence), bounds_(instance), out_(out) {}

  void add_steps() {
    survey(instance_.pattern);
    const size_t choices = rests_.size() + foldable_.size();
    if (choices > kMostChoices) return out_.steps.push_back({&rule_, &instance_});
    for (chosen_ = 0; chosen_ < size_t{1} << choices; ++chosen_) add_step();
  }

 private:
  enum class Side : uint8_t { Pattern, Result };

  void add_step() {
    const Term& pattern = instance_.pattern;
    // The root is the op itself, so it has two terms or more.
    if (has_rest(pattern) && emptied(pattern.operands[1]) != nullptr && matched_parts(pattern).size() == 1)
      return;
    unfolded_.clear();
    marks_divisors_ = false;
    const Sketch bare = sketch(pattern, Side::Pattern);
    if (bare.kind == Sketch::Kind::Constant && pattern.kind == Term::Kind::Apply) return;
    find_unfolded(bare);
    marks_divisors_ = true;

    lets_.clear();
    for (const Definition& let : instance_.lets) lets_.push_back(sketch(let.value, Side::Result));
    Step step{&rule_, &instance_, sketch(pattern, Side::Pattern), sketch(instance_.result, Side::Result),
              lets_};
    if (step.after.kind == Sketch::Kind::Constant && step.before.kind != Sketch::Kind::Constant) return;
    for (const Term* chain : rests_) step.regrouped.push_back(symbol_of(*chain));
    out_.steps.push_back(std::move(step));
  }

  void survey(const Term& term) {
    if (has_rest(term)) rests_.push_back(&term);
    if (is_division(term.op) && term.operands[1].kind == Term::Kind::Variable)
      divisors_.insert(term.operands[1].variable);
    for (const Term* part : matched_parts(term)) {
      note_if_foldable(*part);
      survey(*part);
    }
  }

  void note_if_foldable(const Term& part) {
    if (!may_match_folded(part, instance_)) return;
    for (int variable = 0; variable < std::ssize(instance_.variables); ++variable) {
      const bool is_any = instance_.variables[variable].kind == Variable::Kind::Any;
      if (is_any && mentions(part, variable) && std::ranges::count(foldable_, variable) == 0)
        foldable_.push_back(variable);
    }
  }

  /// An elementwise op on one variable and constants has not been folded, so that variable is no constant.
  void find_unfolded(const Sketch& sketch) {
    for (const Sketch& operand : sketch.operands) find_unfolded(operand);
    if (sketch.kind != Sketch::Kind::Node || !has_flag(out_.symbols[sketch.id].op, Elementwise)) return;
    std::vector<size_t> variables;
    add_variables(sketch, variables);
    if (variables.empty() || variables[0] == SIZE_MAX ||
        std::ranges::count(variables, variables[0]) != std::ssize(variables))
      return;
    const bool is_scalar = instance_.variables[variables[0]].dtype == DType::Index;
    if (is_scalar || !precedence_.makes_broadcasts()) unfolded_.insert(variables[0]);
  }

  /// The chain whose rest this variable is, if that rest is empty in the current case.
  const Term* emptied(const Term& term) const {
    if (!is_variable(term)) return nullptr;
    for (size_t position = 0; position < rests_.size(); ++position) {
      if ((chosen_ >> position & 1) != 0 && rests_[position]->operands[1].variable == term.variable)
        return rests_[position];
    }
    return nullptr;
  }

  bool is_taken_as_constant(int variable) const {
    const auto position = static_cast<size_t>(std::ranges::find(foldable_, variable) - foldable_.begin());
    return position < foldable_.size() && (chosen_ >> (rests_.size() + position) & 1) != 0;
  }

  size_t symbol_of(const Term& term) {
    const bool folds = term.kind == Term::Kind::Fold;
    const bool applies = term.kind == Term::Kind::Apply;
    const Symbol symbol{folds ? Op::Fold : matched_op(term).value_or(term.op), term.reduction,
                        applies ? term.operands.back().dtype : term.dtype, term.dtype,
                        term.callee != nullptr ? term.callee->name : std::string_view()};
    const auto position = static_cast<size_t>(std::ranges::find(out_.symbols, symbol) - out_.symbols.begin());
    if (position == out_.symbols.size()) out_.symbols.push_back(symbol);
    return position;
  }

  /// The `q * c + r` of a clause `x == q * c + r` that checks proposed terms.
  std::optional<Sketch> proposed_form(int variable) {
    const auto is_subject = [&](const Term& term) {
      return is_plain(term, instance_) && term.variable == variable;
    };
    const auto is_form = [&](const Term& term) {
      return !contains(term, [&](const Term& part) { return is_let(part, instance_); }) &&
             contains(term, [&](const Term& part) {
               return is_plain(part, instance_) && instance_.is_proposed(part.variable);
             });
    };
    if (in_proposed_form_ || instance_.is_proposed(variable)) return std::nullopt;
    for (const Term& clause : instance_.guard) {
      if (!applies(clause, Op::Eq)) continue;
      const std::vector<Term>& sides = clause.operands;
      const size_t form = is_subject(sides[0]) ? 1 : 0;
      if (!is_subject(sides[1 - form]) || !is_form(sides[form])) continue;
      in_proposed_form_ = true;
      Sketch regrouped = sketch(sides[form], Side::Pattern);
      in_proposed_form_ = false;
      return regrouped;
    }
    return std::nullopt;
  }

  Sketch variable(const Term& term) {
    if (emptied(term) != nullptr || is_taken_as_constant(term.variable)) return {};
    if (instance_.variables[term.variable].kind == Variable::Kind::Counter) return {Sketch::Kind::Leaf};
    if (is_let(term, instance_)) {
      const auto position = static_cast<size_t>(term.variable - instance_.lets[0].variable);
      return lets_[position].kind == Sketch::Kind::Constant ? Sketch() : Sketch{Sketch::Kind::Let, position};
    }
    if (std::optional<Sketch> form = proposed_form(term.variable)) return std::move(*form);
    const Sketch any{Sketch::Kind::Variable, static_cast<size_t>(term.variable)};
    return unfolded_.contains(any.id) ? Sketch{Sketch::Kind::Together, 0, {any, {Sketch::Kind::Leaf}}} : any;
  }

  /// 0 for a divisor that is a constant and not negative, and 1 for any other.
  Sketch mark_of(const Term& divisor, const Sketch& sketched, Side side) const {
    const Facts facts = bounds_.of(divisor);
    if (sketched.kind == Sketch::Kind::Constant && facts.lo >= 0) return {};
    if (facts.hi < 0) return {Sketch::Kind::Leaf};
    const auto own_mark = [&](int variable) {
      const auto position = static_cast<size_t>(std::distance(divisors_.begin(), divisors_.find(variable)));
      return Sketch{Sketch::Kind::Variable, instance_.variables.size() + position};
    };
    if (divisor.kind == Term::Kind::Variable && divisors_.contains(divisor.variable))
      return own_mark(divisor.variable);
    if (side == Side::Pattern)
      return {sketched.kind == Sketch::Kind::Node ? Sketch::Kind::Leaf : Sketch::Kind::Constant};

    // A divisor that is made of the pattern's divisors is a constant if they all are.
    Sketch marks{Sketch::Kind::Together};
    const bool has_others = contains(divisor, [&](const Term& term) {
      if (term.variable < 0 || is_constant(term, instance_)) return false;
      if (divisors_.contains(term.variable)) marks.operands.push_back(own_mark(term.variable));
      return !divisors_.contains(term.variable);
    });
    return has_others || facts.lo < 0 ? Sketch{Sketch::Kind::Leaf} : marks;
  }

  Sketch chain(const Term& term) {
    std::vector<const Term*> parts = matched_parts(term);
    if (emptied(term.operands[1]) == nullptr) parts.push_back(&term.operands[1]);
    Sketch whole = sketch(*parts[0], Side::Pattern);
    for (const Term* part : std::span(parts).subspan(1))
      whole = {Sketch::Kind::Node, symbol_of(term), {std::move(whole), sketch(*part, Side::Pattern)}};
    std::vector<size_t> variables;
    add_variables(whole, variables);
    return variables.empty() ? Sketch() : whole;
  }

  Sketch sketch(const Term& term, Side side) {
    if (is_constant(term, instance_)) return {};
    if (is_variable(term)) return variable(term);
    if (term.kind == Term::Kind::At) {
      Sketch body{Sketch::Kind::Variable, static_cast<size_t>(term.variable)};
      for (const Term& operand : term.operands) {
        Sketch index = sketch(operand, side);
        if (index.kind != Sketch::Kind::Leaf)
          body = {Sketch::Kind::Together, 0, {std::move(body), std::move(index)}};
      }
      return body;
    }
    if (has_rest(term)) return chain(term);

    Sketch node{Sketch::Kind::Node, symbol_of(term)};
    for (const Term* part : matched_parts(term)) node.operands.push_back(sketch(*part, side));
    if (term.kind != Term::Kind::Apply) {
      // Its ranges or lists keep it from being a constant, whatever its operand.
      if (!is_broadcast(term.op)) node.operands.push_back({Sketch::Kind::Leaf});
      return node;
    }
    if (std::ranges::count(node.operands, Sketch::Kind::Constant, &Sketch::kind) == std::ssize(node.operands))
      return {};
    if (marks_divisors_ && is_division(term.op))
      node.operands.push_back(mark_of(term.operands[1], node.operands[1], side));
    for (size_t position = 0; position < term.operands.size() && side == Side::Result; ++position) {
      const Term* source = emptied(term.operands[position]);
      if (source != nullptr && source->op == term.op &&
          precedence_.neutral_vanishes(term.op, term.dtype, rule_))
        return std::move(node.operands[1 - position]);
    }
    return node;
  }

  const Rule& rule_;
  const RuleInstance& instance_;
  const Precedence& precedence_;
  GuardBounds bounds_;
  Steps& out_;
  std::vector<const Term*> rests_;  ///< the chains of the pattern
  std::vector<int> foldable_;       ///< variables that change the pattern's shape by being constants
  std::set<int> divisors_;          ///< variables that the pattern divides by

  /// The current case: a bit for each rest that is empty, then for each constant `foldable_`.
  size_t chosen_ = 0;
  std::set<size_t> unfolded_;
  std::vector<Sketch> lets_;
  bool marks_divisors_ = false;
  bool in_proposed_form_ = false;
};

}  // namespace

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
