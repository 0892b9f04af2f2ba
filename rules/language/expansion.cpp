#include "rules/language/expansion.h"

#include "rules/language/definitions.h"
#include "rules/language/subterms.h"
#include "rules/language/term_graph.h"

namespace tenet {
namespace {

using Id = TermGraph::Id;

/// Functions that each call the last one twice would otherwise never finish.
constexpr size_t kMaxExpansionSteps = 100'000;
constexpr size_t kMaxTreeTerms = 5000;

/// Follows terms from left to right, and notes their effects. The first trap or undefined behaviour is the
/// one that counts.
class EffectTracer {
 public:
  struct Value {
    Id value;
    Id is_poison;
  };

  /// A `let` is written out unless `keeps_lets`.
  EffectTracer(TermGraph& graph, const RuleInstance& rule, bool keeps_lets)
      : graph_(graph),
        rule_(rule),
        keeps_lets_(keeps_lets),
        never_(graph.literal(Scalar::from_bool(false))) {}

  Id traps() const { return traps_; }
  Id is_undefined() const { return is_undefined_; }
  Id is_unmodelled() const { return is_unmodelled_; }
  bool has_frozen() const { return has_frozen_; }

  /// `locals` are those of the function around the term, if there is one.
  Value trace(const Term& term, const std::vector<Value>* locals = nullptr) {
    if (++steps_ > kMaxExpansionSteps) fail("with its functions written out, this rule is too large");
    if (is_variable(term)) return locals != nullptr ? (*locals)[term.variable] : variable(term);
    std::vector<Value> operands;
    std::vector<Id> values;
    Id any_poison = never_;
    for (const Term& operand : term.operands) {
      values.push_back(operands.emplace_back(trace(operand, locals)).value);
      any_poison = graph_.either(any_poison, operands.back().is_poison);
    }
    switch (term.kind) {
      case Term::Kind::Invoke: {
        const Value result = call(*term.function, std::move(operands));
        if (graph_[result.value].head.rank_class < 0 && term.rank_class >= 0)
          fail_at(term.where, "`{}` ignores its tensors here, so its result has no shape",
                  term.function->syntax->name.text);
        return result;
      }
      case Term::Kind::IsPoison: return {operands[0].is_poison, never_};
      case Term::Kind::Freeze: {
        has_frozen_ = true;
        const Id choice = variable_node(term.variable);
        return {graph_.apply(Op::Where, term.dtype, {operands[0].is_poison, choice, values[0]}), never_};
      }
      default:
        return {graph_.make(term, std::move(values)),
                applies(term, Op::Where) ? poison_of_where(operands) : any_poison};
    }
  }

  /// Whether a condition holds for some value of what is poison in it, and whether for all.
  struct Truth {
    Id may_hold;
    Id must_hold;
  };

  Truth truth(const Term& condition, const std::vector<Value>* locals = nullptr) {
    if (applies(condition, Op::Not)) {
      const Truth inner = truth(condition.operands[0], locals);
      return {graph_.negation(inner.must_hold), graph_.negation(inner.may_hold)};
    }
    if (applies(condition, Op::And) || applies(condition, Op::Or)) {
      const Truth a = truth(condition.operands[0], locals);
      const Truth b = truth(condition.operands[1], locals);
      const auto join = condition.op == Op::And ? &TermGraph::both : &TermGraph::either;
      return {(graph_.*join)(a.may_hold, b.may_hold), (graph_.*join)(a.must_hold, b.must_hold)};
    }
    const auto [value, is_poison] = trace(condition, locals);
    return {graph_.either(value, is_poison), graph_.both(value, graph_.negation(is_poison))};
  }

  Value call(const CheckedFunction& function, std::vector<Value> locals) {
    Id is_poison = never_;
    for (const auto& [kind, term] : function.steps) {
      if (kind == StepKind::Bind) {
        const Value bound = trace(term, &locals);
        locals.push_back(bound);
        continue;
      }
      const auto [may_hold, must_hold] = truth(term, &locals);
      if (kind == StepKind::Unmodelled) is_unmodelled_ = graph_.either(is_unmodelled_, must_hold);
      if (kind == StepKind::Poison) is_poison = graph_.either(is_poison, may_hold);
      if (kind == StepKind::Traps)
        traps_ = graph_.either(traps_, graph_.both(graph_.negation(is_undefined_), must_hold));
      // What may or may not trap is undefined.
      if (kind == StepKind::Undefined || (kind == StepKind::Traps && may_hold != must_hold))
        is_undefined_ = graph_.either(is_undefined_, graph_.both(graph_.negation(traps_), may_hold));
    }
    const Value result = trace(function.result, &locals);
    return {result.value, graph_.either(is_poison, result.is_poison)};
  }

 private:
  Id variable_node(int variable) {
    return graph_.make(
        {.kind = Term::Kind::Variable, .dtype = rule_.variables[variable].dtype, .variable = variable}, {});
  }

  Value variable(const Term& term) {
    if (is_let(term, rule_) && !keeps_lets_) {
      if (const auto known = lets_.find(term.variable); known != lets_.end()) return known->second;
      const Value value = trace(rule_.definition_of(term.variable));
      return lets_[term.variable] = value;
    }
    const auto flag = rule_.effects->poison_flags.find(term.variable);
    return {graph_.make(term, {}),
            flag == rule_.effects->poison_flags.end() ? never_ : variable_node(flag->second)};
  }

  /// Poison in the branch that is not chosen does no harm.
  Id poison_of_where(std::span<const Value> operands) {
    const auto& [condition, is_poison] = operands[0];
    return graph_.either(is_poison,
                         graph_.either(graph_.both(condition, operands[1].is_poison),
                                       graph_.both(graph_.negation(condition), operands[2].is_poison)));
  }

  TermGraph& graph_;
  const RuleInstance& rule_;
  bool keeps_lets_;
  Id never_;
  Id traps_ = never_;
  Id is_undefined_ = never_;
  Id is_unmodelled_ = never_;
  bool has_frozen_ = false;
  std::map<int, Value> lets_;
  size_t steps_ = 0;
};

struct TracedSide {
  Id value;
  Id is_poison;
  Id traps;
  Id is_undefined;
  Id is_unmodelled;
};

class Expander {
 public:
  explicit Expander(RuleInstance written)
      : written_(std::make_shared<const RuleInstance>(std::move(written))),
        instance_(*written_),
        is_scalar_(instance_.rank_classes == 0 && !instance_.is_directed &&
                   std::ranges::count(instance_.variables, Variable::Kind::Counter, &Variable::kind) == 0) {
    instance_.effects = nullptr;
  }

  RuleInstance run() {
    for (Proposal& proposal : instance_.proposals) {
      for (Term& argument : proposal.arguments) argument = tree(side(argument).value);
    }
    is_scalar_ ? expand_with_sharing() : expand_as_trees();
    return std::move(instance_);
  }

 private:
  TracedSide side(const Term& term) {
    EffectTracer tracer(graph_, *written_, !is_scalar_);
    const auto [value, is_poison] = tracer.trace(term);
    return {value, is_poison, tracer.traps(), tracer.is_undefined(), tracer.is_unmodelled()};
  }

  Id clause(const Term& term) {
    EffectTracer tracer(graph_, *written_, !is_scalar_);
    const Id may_hold = tracer.truth(term).may_hold;
    if (tracer.has_frozen()) fail_at(term.where, "a guard cannot use a `let` that holds a `freeze`");
    return graph_.either(may_hold, tracer.is_unmodelled());
  }

  bool has_effects(const TracedSide& one) const {
    return !std::ranges::all_of(std::array{one.is_poison, one.traps, one.is_undefined, one.is_unmodelled},
                                [&](Id condition) { return graph_.is(condition, false); });
  }

  bool has_own_effects() const {
    const Effects& own = *written_->effects;
    return !own.poison_flags.empty() || !own.source_choices.empty() || !own.result_choices.empty();
  }

  /// A `let` can hold neither a tensor nor a counter.
  void expand_as_trees() {
    const auto expand = [&](Term& term) {
      const TracedSide traced = side(term);
      if (has_effects(traced) || has_own_effects())
        fail("only a rule about scalars may trap, be poison or be undefined");
      term = tree(traced.value);
    };
    expand(instance_.pattern);
    expand(instance_.result);
    for (RuleOutput& other : instance_.others) {
      expand(other.pattern);
      expand(other.result);
    }
    for (Definition& let : instance_.lets) expand(let.value);
    for (Term& one : instance_.guard) one = tree(clause(one));
    if (instance_.is_for_proof) fail("only a rule about scalars may use an integer type that no machine has");
    for (const Term* pattern : patterns_of(*written_)) {
      const Id value = side(*pattern).value;
      if (!can_be_matched(*pattern, value) || (graph_[value].operands.empty() && !instance_.others.empty()))
        fail("with its functions written out, a pattern must keep each variable and have at most {} terms",
             kMaxPatternTerms);
    }
  }

  /// The matcher takes a pattern only as a tree, and binds only what is in that.
  bool can_be_matched(const Term& pattern, Id value) {
    if (graph_[value].tree_size > kMaxPatternTerms) return false;
    const Term whole = tree(value);
    return !contains(pattern,
                     [&](const Term& part) { return part.variable >= 0 && !mentions(whole, part.variable); });
  }

  void expand_with_sharing() {
    const TracedSide source = side(written_->pattern);
    const TracedSide result = side(written_->result);
    const bool has_any_effects = has_effects(source) || has_effects(result) || has_own_effects();
    std::vector<Id> roots = {result.value};
    for (const Term& one : written_->guard) roots.push_back(clause(one));
    if (has_any_effects) roots.insert(roots.end(), {are_refined(source, result), values_matter(source)});
    const bool is_matchable = !has_any_effects && can_be_matched(written_->pattern, source.value);
    instance_.is_for_proof |= !is_matchable;
    if (is_matchable) instance_.pattern = tree(source.value);
    if (!is_matchable) roots.push_back(source.value);

    instance_.lets.clear();
    define_repeats(roots);
    auto root = roots.begin();
    instance_.result = term_of(*root++);
    for (Term& one : instance_.guard) one = term_of(*root++);
    if (has_any_effects) {
      Effects effects = *written_->effects;
      effects.are_refined = define(*root++);
      effects.values_matter = define(*root++);
      instance_.effects = std::make_shared<Effects>(std::move(effects));
    }
    if (!is_matchable) instance_.pattern = term_of(*root);
    instance_.written = written_;
  }

  Id are_refined(const TracedSide& source, const TracedSide& result) {
    const Id adds_no_poison = graph_.either(source.is_poison, graph_.negation(result.is_poison));
    const Id both_trap = graph_.both(source.traps, result.traps);
    const Id neither_traps = graph_.negation(graph_.either(source.traps, result.traps));
    const Id agree = graph_.either(both_trap, graph_.both(neither_traps, adds_no_poison));
    const Id is_modelled = graph_.negation(graph_.either(source.is_unmodelled, result.is_unmodelled));
    return graph_.both(is_modelled, graph_.either(source.is_undefined,
                                                  graph_.both(graph_.negation(result.is_undefined), agree)));
  }

  Id values_matter(const TracedSide& source) {
    return graph_.negation(graph_.either(source.is_poison, graph_.either(source.traps, source.is_undefined)));
  }

  /// Gives a `let` to each op that the roots use more than once.
  void define_repeats(std::span<const Id> roots) {
    std::vector<int> uses(graph_.size());
    for (const Id root : roots) ++uses[root];
    for (Id id = static_cast<Id>(uses.size()) - 1; id >= 0; --id) {
      for (const Id operand : graph_[id].operands) uses[operand] += std::min(uses[id], 1);
    }
    for (Id id = 0; id < std::ssize(uses); ++id) {
      if (uses[id] > 1 && !graph_[id].operands.empty()) lets_[id] = define(id);
    }
  }

  int define(Id id) {
    const auto variable = static_cast<int>(instance_.variables.size());
    instance_.lets.push_back({variable, term_of(id)});
    instance_.variables.push_back({fmt::format("_{}", variable), Variable::Kind::Let, graph_[id].head.dtype});
    return variable;
  }

  Term term_of(Id id) {
    const TermGraph::Node& node = graph_[id];
    if (node.height > kMaxTreeHeight)
      fail("with its functions written out, this rule is nested more than {} deep", kMaxTreeHeight);
    if (const auto let = lets_.find(id); let != lets_.end())
      return {.kind = Term::Kind::Variable, .dtype = node.head.dtype, .variable = let->second};
    instance_.is_for_proof |= is_proof_type(node.head.dtype);
    Term term = node.head;
    term.operands.reserve(node.operands.size());
    for (const Id operand : node.operands) term.operands.push_back(term_of(operand));
    return term;
  }

  /// Before there are any `let`s.
  Term tree(Id id) {
    if (graph_[id].tree_size > kMaxTreeTerms)
      fail("with its functions written out, this rule has more than {} terms", kMaxTreeTerms);
    return term_of(id);
  }

  std::shared_ptr<const RuleInstance> written_;
  RuleInstance instance_;
  bool is_scalar_;
  TermGraph graph_;
  std::map<Id, int> lets_;
};

}  // namespace

RuleInstance expanded(RuleInstance written) {
  const Location where = written.pattern.where;
  return located(where, [&] { return Expander(std::move(written)).run(); });
}

std::optional<Scalar> constant_result(const CheckedFunction& function, std::span<const Scalar> arguments) {
  TermGraph graph;
  const RuleInstance no_rule{};
  EffectTracer tracer(graph, no_rule, false);
  const Id never = graph.literal(Scalar::from_bool(false));
  std::vector<EffectTracer::Value> locals;
  for (const Scalar argument : arguments) locals.push_back({graph.literal(argument), never});
  const auto [value, is_poison] = tracer.call(function, std::move(locals));
  const bool has_value = is_poison == never && tracer.traps() == never && tracer.is_undefined() == never;
  return has_value && graph[value].head.kind == Term::Kind::Literal ? std::optional(graph[value].head.value)
                                                                    : std::nullopt;
}

}  // namespace tenet
