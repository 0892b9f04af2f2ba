// Every shipped rule, through the real rewriter: it fires on instances that are drawn from its guard, what
// it makes has the same value, and it does not fire on near misses. All are generated from the parsed rule.

#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "ir/core/traverse.h"
#include "ir/eval/evaluator.h"
#include "tests/rules/firing_cases.h"
#include "tests/rules/first_firing.h"
#include "tests/rules/values.h"
#include "tests/support/effort.h"
#include "tests/verify/scene.h"
#include "verify/prover/terms.h"

namespace tenet::testing {
namespace {

/// Under a licence, values are tame and the sides need only be close.
bool agree(Scalar a, Scalar b, bool licensed) {
  if (a == b) return true;
  if (!licensed || !is_float(a.dtype())) return false;
  const double x = a.as_double();
  const double y = b.as_double();
  return !std::isfinite(x) || !std::isfinite(y) || std::abs(x - y) <= 0.05 * std::max(1.0, std::abs(x));
}

/// Whether the guard reads nothing but constants and sizes, so that the matcher can always decide it.
bool is_decidable(const RuleInstance& instance) {
  using Kind = Variable::Kind;
  for (int variable = 0; variable < std::ssize(instance.variables); ++variable) {
    const Kind kind = instance.variables[variable].kind;
    if (kind != Kind::Constant && kind != Kind::PerAxis && kind != Kind::Tensor &&
        is_examined(variable, instance))
      return false;
  }
  return instance.proposals.empty();
}

/// Whether the pattern has only one way to match, so that a near miss leaves it none.
bool is_rigid(const Term& term, const RuleInstance& instance) {
  const auto is_constant = [&](const Term& part) {
    return part.kind == Term::Kind::Literal ||
           (part.kind == Term::Kind::Variable &&
            instance.variables[part.variable].kind == Variable::Kind::Constant);
  };
  if (term.kind == Term::Kind::Apply &&
      (has_rest(term) ||
       (has_flag(term.op, Commutative) && std::ranges::none_of(term.operands, is_constant)))) {
    return false;
  }
  return std::ranges::all_of(term.operands, [&](const Term& part) { return is_rigid(part, instance); });
}

/// The term with one op dropped or slipped in, one op, reduction or literal changed, or `stranger` for one
/// mention of a variable.
std::vector<Term> changed_terms(const Term& term, const std::function<int(int variable)>& stranger) {
  std::vector<Term> changed;
  if (term.kind == Term::Kind::Literal)
    changed.emplace_back(term).value = Scalar::from_bits(term.dtype, term.value.bits() ^ 1);
  if (term.kind == Term::Kind::Fold && term.reduction != ReduceKind::Dot)
    changed.emplace_back(term).reduction = static_cast<ReduceKind>(static_cast<int>(term.reduction) ^ 1);
  if (is_variable(term) && stranger(term.variable) >= 0)
    changed.emplace_back(term).variable = stranger(term.variable);
  if (term.kind == Term::Kind::Apply || term.kind == Term::Kind::Move) {
    if (term.operands[0].dtype == term.dtype && term.operands[0].kind != Term::Kind::Literal)
      changed.push_back(term.operands[0]);
    // The two neighbours in the op table are the likeliest to be confused with it.
    for (const int offset : {-1, 1}) {
      const auto op = static_cast<Op>(static_cast<int>(term.op) + offset);
      const auto lists = [](Op move) { return move == Op::Pad || move == Op::Shrink ? 2 : 1; };
      const auto converts = [](Op one) { return one == Op::Cast || one == Op::Bitcast; };
      const bool suits = term.kind == Term::Kind::Move
                             ? op >= Op::Reshape && op <= Op::Flip && lists(op) == lists(term.op)
                             : has_flag(op, Elementwise) && info(op).arity == info(term.op).arity &&
                                   converts(op) == converts(term.op) &&
                                   accepts(op, term.operands.back().dtype) &&
                                   has_flag(op, Comparison) == has_flag(term.op, Comparison);
      if (suits) changed.emplace_back(term).op = op;
    }
  }
  for (size_t position = 0; position < term.operands.size(); ++position) {
    const Term& inner = term.operands[position];
    if (inner.kind == Term::Kind::Apply && !has_rest(inner) && inner.op != Op::Neg && inner.op != Op::Not) {
      changed.emplace_back(term).operands[position] =
          applied_term(inner.dtype == DType::Bool ? Op::Not : Op::Neg, inner.dtype, {inner});
    }
    for (Term& operand : changed_terms(inner, stranger))
      changed.emplace_back(term).operands[position] = std::move(operand);
  }
  return changed;
}

struct Tally {
  int firings = 0;
  int refusals = 0;  ///< of near misses
  int guard_refusals = 0;
  bool from_cases = false;
};

class RuleTrial {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat
  explicit RuleTrial(const Rule& rule) : rule_(rule), alone_(std::array{&rule}, rule.needs()) {}

  Tally run() {
    for (const RuleInstance& instance : rule_.instances()) try_instance(instance);
    if (tally_.firings == 0) try_cases();
    return tally_;
  }

 private:
  static Spread spread_of(int draw) { return static_cast<Spread>(draw % 3); }

  void try_instance(const RuleInstance& instance) {
    SCOPED_TRACE(instance.types);
    const int wanted = effort(4, 12);
    GuardSearch search(instance, !rule_.needs().empty());
    int fired = 0;
    for (int draw = 0, built = 0; draw < 3000 && built < 30 * wanted && fired < wanted; ++draw) {
      const std::optional<Assignment> values = search.draw(spread_of(draw));
      if (!values) {
        ++built;
        continue;
      }
      Scene scene(instance, *values, spread_of(draw));
      const UOp root = scene.build(instance.pattern);
      if (!root || root.is_const()) continue;
      ++built;
      const std::optional<Firing> firing = checked_firing(alone_, root, scene.point());
      if (firing) {
        if (fired++ == 0) try_near_misses(instance, *values, spread_of(draw), root);
      } else if (is_decidable(instance) && !is_refused_for_halves(instance)) {
        const UOp result = scene.build(instance.result);
        ASSERT_TRUE(!result || result == root) << "it did not fire on " << print_expression(root);
      }
    }
    tally_.firings += fired;
    try_false_clauses(instance, search);
  }

  /// The language sums half floats in f32 and a Fold does not, so such rules match nothing.
  static bool is_refused_for_halves(const RuleInstance& instance) {
    return any_term(instance,
                    [](const Term& term) { return term.kind == Term::Kind::Fold && is_half(term.dtype); });
  }

  void try_false_clauses(const RuleInstance& instance, GuardSearch& search) {
    for (int clause = 0; clause < std::ssize(drawable_clauses(instance)); ++clause) {
      for (int draw = 0, tried = 0, given_up = 0; draw < 500 && tried < effort(3, 9) && given_up < 8;
           ++draw) {
        // A constant in place of a variable gives the pattern other ways to match.
        const Spread spread = draw % 2 == 0 ? Spread::Narrow : Spread::Point;
        const std::optional<Assignment> values = search.draw(spread, clause);
        if (!values) {
          ++given_up;
          continue;
        }
        Scene scene(instance, *values, spread);
        const UOp root = scene.build(instance.pattern);
        if (!root) continue;
        ++tried;
        if (expect_refusal(root, scene, is_rigid(instance.pattern, instance), "a false clause"))
          ++tally_.guard_refusals;
      }
    }
  }

  /// From values at which the rule fired on `root`.
  void try_near_misses(const RuleInstance& instance, const Assignment& values, Spread spread, UOp root) {
    for (size_t missing = 0; missing < kLicenceCount; ++missing) {
      if (!rule_.needs().has(static_cast<Licence>(missing))) continue;
      Licences others;
      for (size_t other = 0; other < kLicenceCount; ++other) {
        if (other != missing) others.add(static_cast<Licence>(other));
      }
      EXPECT_FALSE(first_firing(RuleSet(std::array{&rule_}, others), rule_, root))
          << "it fired without a licence";
      ++tally_.refusals;
    }
    try_changed_patterns(instance, values, spread);
    try_other_types(instance, values, spread);
  }

  void try_changed_patterns(RuleInstance instance, Assignment values, Spread spread) {
    // Each variable that the pattern repeats gets a stranger, which differs from it.
    std::vector<int> mentions(instance.variables.size());
    for_each_term(instance.pattern, [&](const Term& term) {
      if (is_variable(term)) ++mentions[term.variable];
    });
    std::vector<int> strangers(mentions.size(), -1);
    for (size_t variable = 0; variable < mentions.size(); ++variable) {
      if (mentions[variable] < 2 || instance.variables[variable].kind == Variable::Kind::Counter) continue;
      Assigned other = values.variables[variable];
      if (other.values.empty()) continue;
      other.values[0] = Scalar::from_bits(other.values[0].dtype(), other.values[0].bits() ^ 1);
      strangers[variable] = static_cast<int>(instance.variables.size());
      instance.variables.push_back(Variable(instance.variables[variable]));
      values.variables.push_back(std::move(other));
    }
    Scene scene(instance, values, spread);
    const UOp original = scene.build(instance.pattern);
    const bool rigid = spread != Spread::Constant && is_rigid(instance.pattern, instance);
    for (const Term& pattern :
         changed_terms(instance.pattern, [&](int variable) { return strangers[variable]; })) {
      const UOp root = scene.build(pattern);
      if (root && root != original) expect_refusal(root, scene, rigid, "a changed pattern");
    }
  }

  /// Puts a type that the rule never has in place of its own.
  void try_other_types(const RuleInstance& instance, const Assignment& values, Spread spread) {
    std::set<DType> known = {DType::Bool};
    for (const RuleInstance& other : rule_.instances())
      for_each_term(other.pattern, [&](const Term& term) { known.insert(term.dtype); });
    const Term& pattern = instance.pattern;
    const DType from = pattern.dtype == DType::Bool && !pattern.operands.empty()
                           ? pattern.operands.back().dtype
                           : pattern.dtype;
    const bool counts = std::ranges::count(instance.variables, Variable::Kind::Counter, &Variable::kind) != 0;
    if (from == DType::Bool || (from == DType::Index && (counts || instance.rank_classes > 0))) return;
    const auto* to = std::ranges::find_if(
        kMachineTypes, [&](DType type) { return !known.contains(type) && is_float(type) == is_float(from); });
    if (to == kMachineTypes.end()) return;
    const auto convert = [&](Scalar& value) {
      if (value.dtype() == from) value = apply(Op::Cast, *to, {&value, 1});
    };
    RuleInstance retyped = with_changed_terms(instance, [&](Term& term) {
      if (term.dtype == from) term.dtype = *to;
      convert(term.value);
    });
    Assignment converted = values;
    for (size_t variable = 0; variable < retyped.variables.size(); ++variable) {
      if (retyped.variables[variable].dtype != from) continue;
      retyped.variables[variable].dtype = *to;
      std::ranges::for_each(converted.variables[variable].values, convert);
      converted.variables[variable].lo = converted.variables[variable].hi = std::nullopt;
    }
    retyped.lets.clear();
    retyped.guard.clear();
    Scene scene(retyped, converted, spread);
    if (const UOp root = scene.build(retyped.pattern)) expect_refusal(root, scene, true, "another type");
  }

  /// Unless the pattern is rigid it may match in some other way, and then only its result must be right.
  bool expect_refusal(UOp root, const Scene& scene, bool rigid, std::string_view why) {
    const std::optional<Firing> firing = checked_firing(alone_, root, scene.point());
    EXPECT_FALSE(rigid && firing && firing->before == root)
        << "it fired despite " << why << " on " << print_expression(root);
    if (!firing) ++tally_.refusals;
    return !firing;
  }

  /// For a guard that drawn values do not establish: the rule's written cases, with one number changed.
  void try_cases() {
    tally_.from_cases = true;
    const RuleSet company(company_of(rule_), rule_.needs());
    for (const auto& [name, before, after] : read_cases()) {
      if (name != rule_.name()) continue;
      Sandbox box;
      const UOp root = box.node(before);
      UOps variants = {root};
      for (const UOp constant : find_all(root, Op::Const)) {
        for (const uint64_t bits :
             {constant.value().bits() + 1, constant.value().bits() - 1, constant.value().bits() * 2})
          variants.push_back(
              substitute(root, {{constant, box.graph.constant(Scalar::from_bits(constant.dtype(), bits))}}));
      }
      for (const UOp variant : variants)
        ++(checked_firing(company, variant, {}) ? tally_.firings : tally_.refusals);
    }
  }

  /// Checks the firing's value at `point` and at others.
  std::optional<Firing> checked_firing(const RuleSet& rules, UOp root, const Values& point) {
    const std::optional<Firing> firing = first_firing(rules, rule_, root);
    if (!firing) return firing;
    const auto [before, after] = *firing;
    // A guard may allow millions of steps, which is more than there is time to take.
    const auto is_long = [](UOp range) { return range.extent() > kMaxExampleSize; };
    if (std::ranges::any_of(find_all(before, Op::Range), is_long)) return firing;
    const auto expect_same = [&](Scalar a, Scalar b) {
      EXPECT_TRUE(agree(a, b, !rule_.needs().empty()))
          << print_expression(before) << " is " << a.to_string() << ", but " << print_expression(after)
          << " is " << b.to_string();
    };
    try {
      if (!find_all(before, Op::Data).empty() || !before.shape().empty() || has_flag(before.op(), View)) {
        const Array a = evaluate_tensor(before);
        const Array b = evaluate_tensor(after);
        for (int64_t element = 0; element < a.size(); ++element) expect_same(a.at(element), b.at(element));
        return firing;
      }
      for (int trial = 0; trial < 4; ++trial) {
        const Values values = values_for(before, trial == 0 ? point : Values());
        expect_same(value_of(before, values), value_of(after, values));
      }
    } catch (const IndexOverflow&) {  // NOLINT(bugprone-empty-catch): such a value has no Scalar to compare
    }
    return firing;
  }

  /// `values`, and for each other leaf of the node one that its facts allow.
  Values values_for(UOp root, Values values) {
    for (const UOp node : toposort(root)) {
      if (node.op() != Op::Var && node.op() != Op::Param && node.op() != Op::Range) continue;
      const Facts& facts = node.facts();
      const Wide near_zero = static_cast<Wide>(random_() % 13) - 4;
      const Wide value = facts.hi - facts.lo < 1000 ? facts.lo + random_() % (facts.hi - facts.lo + 1)
                                                    : std::clamp(near_zero, facts.lo, facts.hi);
      values.emplace(node, Scalar::from_int(node.dtype(), value));
    }
    return values;
  }

  const Rule& rule_;
  RuleSet alone_;
  std::mt19937_64 random_;
  Tally tally_;
};

TEST(Firing, EveryShippedRuleFiresOnDrawnInstancesAndNotOnNearMisses) {
  Tally total;
  std::vector<std::string> from_cases;
  for (const Rule& rule : shipped_rules()) {
    SCOPED_TRACE(rule.name());
    const Tally tally = RuleTrial(rule).run();
    EXPECT_GT(tally.firings, 0) << "it never fired";
    EXPECT_GT(tally.refusals, 0) << "no near miss was refused";
    total.firings += tally.firings;
    total.refusals += tally.refusals;
    total.guard_refusals += tally.guard_refusals;
    if (tally.from_cases) from_cases.push_back(rule.name());
  }
  fmt::print("{} rules: {} firings, and {} near misses refused, {} of them for a false clause\n",
             shipped_rules().size(), total.firings, total.refusals, total.guard_refusals);
  for (const std::string& name : from_cases) fmt::print("{} was drawn from its written cases\n", name);
}

}  // namespace
}  // namespace tenet::testing
