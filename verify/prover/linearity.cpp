#include "verify/prover/linearity.h"

#include <algorithm>

#include "rules/lint/patterns.h"
#include "verify/prover/terms.h"

namespace tenet {
namespace {

constexpr int kNonlinear = 2;
constexpr size_t kFewUnits = 4;

/// What a tensor's elements are made of.
struct Makeup {
  int degree = 0;  ///< in one variable, up to kNonlinear
  bool is_view = false;
  /// Each is a tree of one op over elements of variables or, for a sum, the products of two.
  bool is_tree = false;
  bool has_products = false;
  bool is_reduced = false;  ///< each has the identity of a reduction as a leaf
};

class MakeupReader {
 public:
  MakeupReader(int variable, ReduceKind tree) : variable_(variable), tree_(tree) {}

  Makeup of(const Term& term) const {
    std::vector<Makeup> operands;
    operands.reserve(term.operands.size());
    for (const Term& operand : term.operands) operands.push_back(of(operand));
    switch (term.kind) {
      case Term::Kind::Variable:
      case Term::Kind::Rest: {
        const bool is_tensor = term.rank_class >= 0;
        return {.degree = term.variable == variable_ ? 1 : 0, .is_view = is_tensor, .is_tree = is_tensor};
      }
      case Term::Kind::Apply: return applied(term.op, operands);
      case Term::Kind::Move: return operands[0];
      case Term::Kind::Reduce: return reduced(term.reduction, operands[0]);
      case Term::Kind::Call: return of(*term.callee->result, operands);
      default: return unknown(operands);
    }
  }

  Makeup of(const OpTerm& term, std::span<const Makeup> tensors) const {
    if (term.is_index() || term.kind == OpTerm::Kind::Literal) return {};
    std::vector<Makeup> operands;
    operands.reserve(term.operands.size());
    for (const OpTerm* operand : term.operands) operands.push_back(of(*operand, tensors));
    switch (term.kind) {
      case OpTerm::Kind::Operand: return tensors[term.slot];
      case OpTerm::Kind::Read:
        return operands.size() == 2 ? operands[0] : either_of(operands[0], operands[2]);
      case OpTerm::Kind::Tensor: return operands[1];
      case OpTerm::Kind::Fold: return reduced(term.reduction, operands[1]);
      default: break;
    }
    // A definition's casts change nothing but halves, and those are read only as reals here.
    if (term.op == Op::Cast || term.op == Op::Detach) return operands[0];
    return term.op == Op::Where && term[0].is_index() ? either_of(operands[1], operands[2])
                                                      : applied(term.op, operands);
  }

 private:
  static Makeup unknown(std::span<const Makeup> operands) {
    return {.degree = std::ranges::any_of(operands, &Makeup::degree) ? kNonlinear : 0};
  }

  static Makeup either_of(const Makeup& a, const Makeup& b) {
    return {std::max(a.degree, b.degree), a.is_view && b.is_view, a.is_tree && b.is_tree,
            a.has_products || b.has_products, a.is_reduced && b.is_reduced};
  }

  static int degree_of(Op op, std::span<const Makeup> operands) {
    const auto degree = [&](size_t position) { return operands[position].degree; };
    switch (op) {
      case Op::Neg: return degree(0);
      case Op::Add:
      case Op::Sub: return std::max(degree(0), degree(1));
      case Op::Mul: return degree(0) + degree(1);
      case Op::Fma: return std::max(degree(0) + degree(1), degree(2));
      case Op::Div: return degree(1) == 0 ? degree(0) : kNonlinear;
      case Op::Where: return degree(0) == 0 ? std::max(degree(1), degree(2)) : kNonlinear;
      default: return unknown(operands).degree;
    }
  }

  Makeup applied(Op op, std::span<const Makeup> operands) const {
    const Makeup& a = operands.front();
    const Makeup& b = operands.back();
    if (op == combiner(tree_)) {
      Makeup joined = either_of(a, b);
      joined.is_view = false;
      joined.is_reduced = a.is_reduced || b.is_reduced;
      return joined;
    }
    const bool is_leaf = tree_ == ReduceKind::Sum && op == Op::Mul && a.is_view && b.is_view;
    const int degree = tree_ == ReduceKind::Sum ? degree_of(op, operands) : unknown(operands).degree;
    return {.degree = std::min(degree, kNonlinear), .is_tree = is_leaf, .has_products = is_leaf};
  }

  Makeup reduced(ReduceKind kind, Makeup terms) const {
    if (kind != tree_) return unknown({&terms, 1});
    terms.is_view = false;
    terms.is_reduced = true;
    return terms;
  }

  int variable_;
  ReduceKind tree_;
};

/// Whether the op at the term's root is affine in the operand at this position.
bool is_affine_in(const Term& term, size_t position) {
  constexpr int kProbe = INT32_MAX;
  Term probe = term;
  for (Term& operand : probe.operands) operand = {.kind = Term::Kind::Literal};
  probe.operands[position] = {.kind = Term::Kind::Variable, .variable = kProbe};
  return MakeupReader(kProbe, ReduceKind::Sum).of(probe).degree < kNonlinear;
}

/// Goes down what both sides end in, as far as its last op that is not linear.
void leave_common_context(UnitPlan& plan, const RuleInstance& instance) {
  const Term* source = plan.source;
  const Term* result = plan.result;
  while (lint::same_head(*source, *result) && source->variable == result->variable) {
    std::vector<size_t> differing;
    for (size_t position = 0; position < source->operands.size(); ++position) {
      if (!lint::same_term(source->operands[position], result->operands[position]))
        differing.push_back(position);
    }
    if (differing.size() != 1) return;
    const bool is_affine = is_affine_in(*source, differing[0]);
    source = &source->operands[differing[0]];
    result = &result->operands[differing[0]];
    if (!is_tensor(*source, instance) || !is_tensor(*result, instance) || source->dtype != result->dtype)
      return;
    if (!is_affine) plan = {source, result};
  }
}

/// Gives whether every tensor of the sides has become a unit.
bool choose_units(UnitPlan& plan, const RuleInstance& instance, ReduceKind tree) {
  bool are_all = true;
  for (int variable = 0; variable < std::ssize(instance.variables); ++variable) {
    if (instance.variables[variable].kind != Variable::Kind::Tensor) continue;
    const MakeupReader reader(variable, tree);
    const int degree = std::max(reader.of(*plan.source).degree, reader.of(*plan.result).degree);
    if (degree == 1) plan.units.push_back(variable);
    are_all &= degree < kNonlinear;
  }
  return are_all;
}

/// Each unit costs the solver dearly. Those that both sides reduce are enough, if every reduction has one.
void keep_needed_units(UnitPlan& plan) {
  const auto reduces = [](const Term& side, int variable) {
    return contains(side,
                    [&](const Term& term) { return reduces_a_tensor(term) && mentions(term, variable); });
  };
  std::vector<int> needed = plan.units;
  std::erase_if(needed,
                [&](int unit) { return !reduces(*plan.source, unit) || !reduces(*plan.result, unit); });
  const auto lacks_one = [&](const Term& term) {
    return reduces_a_tensor(term) &&
           std::ranges::none_of(needed, [&](int unit) { return mentions(term, unit); });
  };
  if (plan.units.size() > kFewUnits && !contains(*plan.source, lacks_one) &&
      !contains(*plan.result, lacks_one))
    plan.units = needed;
}

std::optional<UnitPlan> by_ring_laws(const Reading& reading) {
  const RuleInstance& instance = reading.instance;
  UnitPlan plan{&instance.pattern, &instance.result};
  leave_common_context(plan, instance);
  const bool is_real = is_float(plan.source->dtype) && reading.over_reals && !reading.only_quotients;
  if (!is_real && !is_machine_int(plan.source->dtype)) return std::nullopt;
  choose_units(plan, instance, ReduceKind::Sum);
  keep_needed_units(plan);
  return plan.units.empty() ? std::nullopt : std::optional(plan);
}

std::optional<UnitPlan> by_counting(const Reading& reading) {
  const RuleInstance& instance = reading.instance;
  ReduceKind tree = ReduceKind::Sum;
  for_each_term(instance.pattern, [&](const Term& term) {
    if (term.kind == Term::Kind::Reduce) tree = term.reduction;
  });
  const DType type = instance.pattern.dtype;
  if (!accepts(combiner(tree), type)) return std::nullopt;
  const MakeupReader reader(-1, tree);
  const Makeup source = reader.of(instance.pattern);
  const Makeup result = reader.of(instance.result);
  if (!source.is_tree || !result.is_tree) return std::nullopt;
  if (!is_associative(combiner(tree), type)) {
    // Each reduction of halves rounds by itself. A sum starts from +0.0, and so never gives -0.0.
    const bool keeps_zeros = tree != ReduceKind::Sum || result.is_reduced || reading.no_signed_zeros;
    if (!reading.reorders || is_half(type) || !source.is_reduced || !keeps_zeros) return std::nullopt;
  }
  // Zero times an infinity is NaN.
  UnitPlan plan{.source = &instance.pattern,
                .result = &instance.result,
                .counts = true,
                .tree = tree,
                .ignores_padding = tree == ReduceKind::Sum && !source.has_products && !result.has_products};
  return choose_units(plan, instance, tree) ? std::optional(plan) : std::nullopt;
}

}  // namespace

std::optional<UnitPlan> plan_with_units(const Reading& reading) {
  if (reading.over_reals) return by_ring_laws(reading);
  std::optional<UnitPlan> plan = by_counting(reading);
  // Counts serve all types at once, but integers have more laws than that.
  if (plan && (plan->ignores_padding || is_float(plan->source->dtype))) return plan;
  const std::optional<UnitPlan> in_a_ring = by_ring_laws(reading);
  return in_a_ring ? in_a_ring : plan;
}

std::optional<Reading> with_repeats_apart(const Reading& reading) {
  const std::optional<UnitPlan> plan = plan_with_units(reading);
  Reading general = reading;
  RuleInstance& rule = general.instance;
  for (int variable = 0; variable < std::ssize(reading.instance.variables); ++variable) {
    const Variable& tensor = reading.instance.variables[variable];
    if (tensor.kind != Variable::Kind::Tensor || (plan && std::ranges::count(plan->units, variable) != 0))
      continue;
    const auto mentions_in = [&](Term& side) {
      std::vector<Term*> found;
      change_terms(side, [&](Term& term) {
        if (is_variable(term) && term.variable == variable) found.push_back(&term);
      });
      return found;
    };
    const std::vector<Term*> before = mentions_in(rule.pattern);
    const std::vector<Term*> after = mentions_in(rule.result);
    const auto size_of = [&](int one) {
      return Term{
          .kind = Term::Kind::Dim, .dtype = DType::Index, .variable = one, .rank_class = tensor.rank_class};
    };
    for (size_t turn = 1; turn < before.size() && before.size() == after.size(); ++turn) {
      const int copy = before[turn]->variable = after[turn]->variable =
          static_cast<int>(rule.variables.size());
      rule.variables.emplace_back(tensor).name += fmt::format("'{}", turn);
      rule.guard.push_back(applied_term(Op::Eq, DType::Bool, {size_of(copy), size_of(variable)}));
    }
  }
  if (rule.variables.size() == reading.instance.variables.size() || !plan_with_units(general))
    return std::nullopt;
  return general;
}

}  // namespace tenet
