#include "rules/engine/matcher.h"

#include <algorithm>
#include <utility>

#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/eval/arithmetic.h"
#include "rules/engine/directed.h"
#include "rules/engine/over_reals.h"
#include "rules/language/subterms.h"

namespace tenet {
namespace {

/// A pattern that takes many terms from a long sum can match in factorially many ways. Past this many
/// steps the rule does not fire.
constexpr size_t kMaxSteps = 100'000;

bool is_same(const Binding& a, const Binding& b) {
  if (a.axes != nullptr) return *a.axes == *b.axes;
  return a.to_node() == b.to_node() &&
         (a.read == nullptr ||
          std::ranges::equal(a.read->operands, b.read->operands, {}, &Term::variable, &Term::variable));
}

bool has_symbolic_size(const Binding& bound) {
  return bound.axes != nullptr ? !all_fixed(*bound.axes) : bound.node && bound.node.is_symbolic();
}

/// An unbounded size says nothing of the tensors that a model really gets.
bool may_be_zero(const Size& size) { return !is_unbounded(size) && size.least() == 0; }

/// A symbolic match gives no lists, so its validator must vouch for all the sizes of its ranks.
TensorUse tensor_use(const Match& match) {
  TensorUse use = {{match.ranks.begin(), match.ranks.end()}};
  if (match.is_symbolic) return use;
  use.lists.resize(match.rule->variables.size());
  for (size_t variable = 0; variable < use.lists.size(); ++variable) {
    const Binding& bound = match.bindings[variable];
    if (match.rule->variables[variable].rank_class >= 0)
      use.lists[variable] = bound.axes != nullptr ? bounds_of(*bound.axes) : bound.node.shape();
  }
  return use;
}

bool mentions_from(const Term& term, int first_variable) {
  return contains(term, [&](const Term& part) { return part.variable >= first_variable; });
}

}  // namespace

std::optional<Op> matched_op(const Term& term) {
  switch (term.kind) {
    case Term::Kind::Apply:
    case Term::Kind::Call:
    case Term::Kind::Move: return term.op;
    case Term::Kind::Gather: return Op::Gather;
    case Term::Kind::Scatter: return Op::Scatter;
    case Term::Kind::Reduce: return Op::Reduce;
    default: return std::nullopt;
  }
}

MatchPlan::MatchPlan(const Rule& owner, const RuleInstance& instance)
    : rule(&instance),
      validator(owner.validator()),
      has_counters(std::ranges::count(instance.variables, Variable::Kind::Counter, &Variable::kind) != 0),
      asks_for_constants(std::ranges::any_of(
          instance.variables, [](const Variable& one) { return one.is_constant.has_value(); })),
      over_reals(may_ignore_rounding(owner.needs())),
      needs_elements(over_reals && !instance.is_directed && reduces_tensors(instance)) {
  const int first_made = !instance.proposals.empty() ? instance.proposals[0].results[0]
                         : !instance.lets.empty()    ? instance.lets[0].variable
                                                     : -1;
  for (const Term& clause : instance.guard)
    (first_made >= 0 && mentions_from(clause, first_made) ? late_clauses : early_clauses).push_back(&clause);
  for (const Proposal& proposal : instance.proposals) proposers.push_back(proposer_named(proposal.proposer));
}

bool Matcher::find(const MatchPlan& plan, UOp node, const MatchVisitor& visit,
                   std::span<const Binding> given) {
  const RuleInstance& rule = *plan.rule;
  plan_ = &plan;
  visit_ = &visit;
  match_.rule = &rule;
  match_.graph = &node.graph();
  match_.over_reals = plan.over_reals;
  if (match_.bindings.size() < rule.variables.size()) match_.bindings.resize(rule.variables.size());
  std::fill_n(match_.bindings.begin(), rule.variables.size(), Binding());
  if (rule.rank_classes > 0) match_.ranks.assign(rule.rank_classes, -1);
  steps_left_ = kMaxSteps;
  const Term& pattern = rule.pattern.kind == Term::Kind::Vjp ? rule.pattern.operands[0] : rule.pattern;
  return bind_given(given) && match(pattern, node, nullptr);
}

bool Matcher::bind_given(std::span<const Binding> given) {
  for (size_t position = 0; position < given.size(); ++position) {
    const Binding& bound = match_.bindings[position] = given[position];
    const Variable& variable = match_.rule->variables[position];
    if (bound.node && bound.node.dtype() != variable.dtype) return false;
    if (!bound.is_bound() || variable.rank_class < 0) continue;
    const auto rank = static_cast<int>(bound.node ? bound.node.shape().size() : bound.axes->size());
    const int before = std::exchange(match_.ranks[variable.rank_class], rank);
    if (before >= 0 && before != rank) return false;
  }
  return true;
}

bool Matcher::solve(const Goal* goal) {
  if (steps_left_ == 0) return false;
  --steps_left_;
  if (goal == nullptr) return meets_conditions() && (*visit_)(match_);
  return goal->chain != nullptr ? match_among(goal->term, *goal->chain, goal->next)
                                : match(goal->term, goal->node, goal->next);
}

bool Matcher::with_binding(int variable, const Binding& binding, const auto& rest_of_match) {
  Binding& slot = match_.bindings[variable];
  if (slot.is_bound()) return is_same(slot, binding) && rest_of_match();
  slot = binding;
  const bool matched = rest_of_match();
  slot = {};
  return matched;
}

bool Matcher::match(const Term& term, UOp node, const Goal* next) {
  if (node.dtype() != term.dtype) return false;
  if (term.rank_class < 0) return match_structure(term, node, next);

  if (plan_->needs_elements && std::ranges::any_of(node.sizes(), may_be_zero)) return false;
  int& rank = match_.ranks[term.rank_class];
  if (rank >= 0 && rank != node.shape().size()) return false;
  const int before = std::exchange(rank, static_cast<int>(node.shape().size()));
  const bool matched = match_structure(term, node, next);
  rank = before;
  return matched;
}

bool Matcher::match_structure(const Term& term, UOp node, const Goal* next) {
  switch (term.kind) {
    case Term::Kind::Literal: {
      const UOp constant = constant_behind(node);
      return constant && constant.value() == term.value && solve(next);
    }
    case Term::Kind::Apply: return match_application(term, node, next);
    case Term::Kind::Move: return match_movement(term, node, next);
    case Term::Kind::Call: return match_call(term, node, next);
    case Term::Kind::Gather:
    case Term::Kind::Scatter: return match_indexing(term, node, next);
    case Term::Kind::Reduce: return match_kept_axes(term, node, next);
    case Term::Kind::Fold: return match_fold(term, node, next);
    case Term::Kind::Variable:
    case Term::Kind::Rest:
    case Term::Kind::At: return match_variable(term, node, next);
    default: return false;
  }
}

bool Matcher::match_variable(const Term& term, UOp node, const Goal* next) {
  const Variable::Kind kind = match_.rule->variables[term.variable].kind;
  if (kind == Variable::Kind::Counter) {
    const std::span<const UOp> ranges = match_.bindings[term.variable].node.bound_ranges();
    return ranges.size() == 1 && ranges[0] == node && solve(next);
  }
  if (kind == Variable::Kind::Function)
    return with_binding(term.variable, {.node = node, .read = &term}, [&] { return solve(next); });

  // As `with_binding`, for the commonest case, without the cost of copying a Binding.
  if (kind == Variable::Kind::Constant) node = constant_behind(node);
  Binding& slot = match_.bindings[term.variable];
  if (!node || slot.is_bound()) return node && slot.to_node() == node && solve(next);
  slot.node = node;
  const bool matched = solve(next);
  slot.node = {};
  return matched;
}

bool Matcher::match_application(const Term& term, UOp node, const Goal* next) {
  if (has_rest(term)) return match_chain(term, node, next);
  if (node.op() != term.op) {
    // The rewriter has folded what the pattern spells as `~0` or `c1 * c2`. A directed rule sees no folding.
    const UOp constant = constant_behind(node);
    return constant && !match_.rule->is_directed && known_value(term, match_) == constant.value() &&
           (!plan_->over_reals || folds_faithfully(term, match_)) && solve(next);
  }
  const std::vector<Term>& operands = term.operands;
  if (operands.size() == 1) return match(operands[0], node[0], next);
  // A search among the terms of a dividend is quicker once it knows the divisor.
  if (operands.size() == 2 && operands[1].kind == Term::Kind::Variable && !has_flag(term.op, Commutative) &&
      has_rest(operands[0])) {
    const Goal first{operands[0], node[0], nullptr, next};
    return match(operands[1], node[1], &first);
  }
  const Goal last{operands.back(), node.sources().back(), nullptr, next};
  const Goal middle{operands[1], node[1], nullptr, &last};
  if (match(operands[0], node[0], operands.size() == 3 ? &middle : &last)) return true;
  if (!has_flag(term.op, Commutative) || node[0] == node[1]) return false;
  const Goal swapped{operands[1], node[0], nullptr, next};
  return match(operands[0], node[1], &swapped);
}

bool Matcher::match_chain(const Term& term, UOp node, const Goal* next) {
  Chain chain(term.op, node);
  const Goal rest{term.operands[1], {}, &chain, next};
  return match_among(term.operands[0], chain, &rest);
}

/// A quick look at the op, or at a variable that is bound already, which turns most terms of a chain away.
bool Matcher::may_match(const Term& term, UOp node) const {
  if (term.kind == Term::Kind::Variable) {
    const Binding& bound = match_.bindings[term.variable];
    return !bound.node || bound.node == node || bound.node.op() == Op::Fold ||
           constant_behind(node) == bound.node;
  }
  if (term.kind != Term::Kind::Apply || node.op() == term.op || constant_behind(node)) return true;
  return has_rest(term) && may_match(term.operands[0], node);
}

bool Matcher::match_among(const Term& term, Chain& chain, const Goal* next) {
  if (term.kind == Term::Kind::Rest) return match_rest(term, chain, next);
  if (applies(term, chain.op()) && !has_rest(term)) {
    const Goal second{term.operands[1], {}, &chain, next};
    return match_among(term.operands[0], chain, &second);
  }
  for (const size_t position : chain.available()) {
    if (!may_match(term, chain[position])) continue;
    chain.take(position);
    const bool matched = match(term, chain[position], next);
    chain.put_back(position);
    if (matched) return true;
  }
  return false;
}

bool Matcher::match_rest(const Term& term, const Chain& chain, const Goal* next) {
  if (!chain.has_left(1)) {
    const std::optional<Scalar> neutral = neutral_element(chain.op(), term.dtype);
    return neutral && match(term, match_.graph->constant(*neutral), next);
  }
  if (!chain.has_left(2) || term.rank_class >= 0) return match(term, chain.rest(), next);
  return with_binding(term.variable, {.rest = &chain}, [&] { return solve(next); });
}

bool Matcher::match_movement(const Term& term, UOp node, const Goal* next) {
  if (node.op() != term.op) return false;
  const Goal tensor{term.operands[0], node[0], nullptr, next};
  return match_lists(std::span(term.operands).subspan(1), size_lists(node), &tensor);
}

bool Matcher::match_call(const Term& term, UOp node, const Goal* next) {
  if (node.op() != Op::Named || node.arg_as<NamedArg>().name != term.callee->name) return false;
  SizeLists attributes;
  for (const Ints& values : node.arg_as<NamedArg>().attributes) attributes.push_back(sizes_of(values));
  std::vector<Goal> operands;
  operands.reserve(term.operands.size());  // they point to one another
  const auto add_goal = [&](size_t position, UOp value) {
    next = &operands.emplace_back(Goal{term.operands[position], value, nullptr, next});
  };
  for (size_t position = node.sources().size(); position-- > 0;) add_goal(position, node[position]);
  for (size_t slot = 0; slot < attributes.size(); ++slot) {
    if (!term.callee->attributes[slot].is_list)
      add_goal(node.sources().size() + slot, match_.graph->index(attributes[slot][0].constant()));
  }
  return match_lists(std::span(term.operands).last(attributes.size()), attributes, next);
}

/// Binds the name in each term that is a List.
bool Matcher::match_lists(std::span<const Term> terms, std::span<const Sizes> lists, const Goal* next) {
  if (terms.empty()) return solve(next);
  const auto others = [&] { return match_lists(terms.subspan(1), lists.subspan(1), next); };
  if (terms[0].kind != Term::Kind::List) return others();
  return with_binding(terms[0].operands[0].variable, {.axes = lists.data()}, others);
}

/// A gather or a scatter, whose axis must be a name.
bool Matcher::match_indexing(const Term& term, UOp node, const Goal* next) {
  if (node.op() != matched_op(term) || term.operands.back().kind != Term::Kind::Variable) return false;
  const Sizes axis{node.arg_as<int64_t>()};
  const Goal updates{term.operands[2], node.sources().back(), nullptr, next};
  const Goal positions{term.operands[1], node[1], nullptr, node.op() == Op::Scatter ? &updates : next};
  return with_binding(term.operands.back().variable, {.axes = &axis},
                      [&] { return match(term.operands[0], node[0], &positions); });
}

/// `sum(t, [r])` and the like.
bool Matcher::match_kept_axes(const Term& term, UOp node, const Goal* next) {
  if (node.op() != Op::Reshape || node[0].op() != Op::Reduce) return false;
  const ReduceArg& reduce = node[0].arg_as<ReduceArg>();
  if (reduce.kind != term.reduction || node != with_kept_axes(node[0])) return false;
  Sizes marks(node.shape().size());
  for (const int64_t axis : reduce.axes) marks[axis] = 1;
  return with_binding(term.operands[1].operands[0].variable, {.axes = &marks},
                      [&] { return match(term.operands[0], node[0][0], next); });
}

bool Matcher::match_fold(const Term& term, UOp node, const Goal* next) {
  if (node.op() != Op::Fold || node.arg_as<ReduceKind>() != term.reduction) return false;
  const UOp initial = constant_behind(node[0]);
  const std::optional<int64_t> steps = step_count(node);
  if (!steps || !initial || initial.value() != identity(term.reduction, term.dtype)) return false;

  // Reductions that share a counter must run over the same ranges.
  const UOp earlier = match_.bindings[term.variable].node;
  if (earlier && !std::ranges::equal(earlier.bound_ranges(), node.bound_ranges())) return false;
  const Goal last{term.operands.back(), node.operands().back(), nullptr, next};
  const Goal first{term.operands[1], node[1], nullptr, &last};
  return with_binding(term.variable, {.node = earlier ? earlier : node}, [&] {
    return match(term.operands[0], match_.graph->index(*steps), term.operands.size() == 3 ? &first : &last);
  });
}

/// Each counter has ranges of its own, which only its Functions use.
bool Matcher::counters_are_respected() const {
  const std::vector<Variable>& variables = match_.rule->variables;
  for (size_t counter = 0; counter < variables.size(); ++counter) {
    if (variables[counter].kind != Variable::Kind::Counter || !match_.bindings[counter].node) continue;
    for (size_t other = 0; other < variables.size(); ++other) {
      const Binding& binding = match_.bindings[other];
      if (other == counter || binding.is_indexed_by(static_cast<int>(counter)) || !binding.is_bound())
        continue;
      const UOp node = binding.to_node();
      const std::span<const UOp> used =
          variables[other].kind == Variable::Kind::Counter ? node.bound_ranges() : node.free_ranges();
      if (std::ranges::find_first_of(used, match_.bindings[counter].node.bound_ranges()) != used.end())
        return false;
    }
  }
  return true;
}

bool Matcher::is_constant(UOp node) {
  for (const UOp part : toposort(node, [&](UOp next) { return !is_constant_.contains(next); })) {
    const bool is_leaf = part.op() == Op::Const || part.op() == Op::Data || part.op() == Op::Iota;
    const auto is_known = [&](UOp source) { return is_constant_.at(source); };
    is_constant_[part] =
        is_leaf || (!part.sources().empty() && std::ranges::all_of(part.sources(), is_known));
  }
  return is_constant_.at(node);
}

bool Matcher::constants_are_as_asked() {
  for (size_t variable = 0; variable < match_.rule->variables.size(); ++variable) {
    const std::optional<bool> asked = match_.rule->variables[variable].is_constant;
    if (asked && is_constant(match_.bindings[variable].to_node()) != *asked) return false;
  }
  return true;
}

bool Matcher::run_proposers() {
  for (size_t number = 0; number < plan_->proposers.size(); ++number) {
    const Proposal& proposal = match_.rule->proposals[number];
    llvm::SmallVector<UOp, 4> arguments;
    for (const Term& argument : proposal.arguments) {
      arguments.push_back(instantiate(argument, match_));
      if (!arguments.back()) return false;
    }
    const UOps results = plan_->proposers[number]->propose(arguments);
    if (results.empty()) return false;
    for (size_t position = 0; position < results.size(); ++position) {
      const int variable = proposal.results[position];
      if (match_.rule->variables[variable].kind == Variable::Kind::Constant &&
          !results[position].is_const()) {
        return false;
      }
      match_.bindings[variable].node = results[position];
    }
  }
  return true;
}

bool Matcher::bind_lets() {
  return std::ranges::all_of(match_.rule->lets, [&](const Definition& let) {
    return static_cast<bool>(match_.bindings[let.variable].node = instantiate(let.value, match_));
  });
}

/// Completes a match of the whole pattern with its proposals and `let`s, and says whether the rule holds
/// there.
bool Matcher::meets_conditions() {
  const RuleInstance& rule = *match_.rule;
  for (const Proposal& proposal : rule.proposals) {
    for (const int variable : proposal.results) match_.bindings[variable] = {};
  }
  for (const Definition& let : rule.lets) match_.bindings[let.variable] = {};
  match_.is_symbolic =
      rule.rank_classes > 0 &&
      std::ranges::any_of(std::span(match_.bindings).first(rule.variables.size()), has_symbolic_size);
  set_spatial_ranks(rule, match_.ranks);
  if (plan_->asks_for_constants && !constants_are_as_asked()) return false;
  if (plan_->has_counters && !counters_are_respected()) return false;
  if (plan_->over_reals && !binds_real_numbers(match_)) return false;
  const auto all_established = [&](const std::vector<const Term*>& clauses) {
    return std::ranges::all_of(clauses, [&](const Term* clause) { return is_established(*clause, match_); });
  };
  if (!all_established(plan_->early_clauses) || !run_proposers() || !bind_lets() ||
      !all_established(plan_->late_clauses))
    return false;
  return !plan_->validator || rule.rank_classes == 0 || plan_->validator(rule, tensor_use(match_));
}

}  // namespace tenet
