#include "tests/verify/mutants.h"

#include "verify/prover/terms.h"

namespace tenet::testing {
namespace {

/// The next op in the table that has the same signature.
std::optional<Op> neighbour_of(const Term& term) {
  if (term.op == Op::Cast || term.op == Op::Bitcast || term.op == Op::Where) return std::nullopt;
  for (size_t step = 1; step < kOpCount; ++step) {
    const OpInfo& other = op_table()[(static_cast<size_t>(term.op) + step) % kOpCount];
    if (has_flag(other.op, Elementwise) && other.arity == term.operands.size() && other.op != Op::Cast &&
        other.op != Op::Bitcast && other.op != Op::Where && accepts(other.op, term.operands[0].dtype) &&
        has_flag(other.op, Comparison) == has_flag(term.op, Comparison)) {
      return other.op;
    }
  }
  return std::nullopt;
}

std::vector<Term> variants_of(const Term& term, const RuleInstance& instance) {
  using enum Term::Kind;
  std::vector<Term> variants;
  const auto variant = [&]() -> Term& { return variants.emplace_back(term); };
  const bool is_plain = is_variable(term) && is_scalar(instance.variables[term.variable]);
  if (term.kind == Literal) {
    for (const int value : {0, 1, 2}) {
      if (Scalar::from_int(term.dtype, value) != term.value)
        variant().value = Scalar::from_int(term.dtype, value);
    }
    if (term.dtype != DType::Bool) variant().value = Scalar::from_bits(term.dtype, term.value.bits() + 1);
  } else if (term.kind == Fold && term.reduction != ReduceKind::Dot && term.dtype != DType::Bool) {
    variant().reduction = term.reduction == ReduceKind::Sum ? ReduceKind::Product : ReduceKind::Sum;
  } else if (term.kind == Reduce && term.dtype != DType::Bool) {
    variant().reduction = term.reduction == ReduceKind::Sum ? ReduceKind::Maximum : ReduceKind::Sum;
  } else if (term.kind == Call && term.callee->tensors.size() == 2 && term.callee->scalars == 0) {
    std::vector<Term>& operands = variant().operands;
    std::swap(operands[0], operands[1]);
  } else if (term.kind == Inverse) {
    variant().kind = Variable;
  } else if (term.kind == Lo || term.kind == Hi) {
    variant().kind = term.kind == Lo ? Hi : Lo;
  } else if (is_plain || term.kind == Axis || term.kind == Dim) {
    variants.push_back(literal_term(Scalar::from_int(term.dtype, 1)));
  } else if (term.kind == Apply) {
    if (const std::optional<Op> other = neighbour_of(term)) variant().op = *other;
    if (term.operands.size() > 1 && !has_flag(term.op, Commutative)) {
      std::vector<Term>& operands = variant().operands;
      std::swap(operands.back(), operands[operands.size() - 2]);
    }
  }
  if (term.kind == Apply || term.kind == Move || term.kind == Call) {
    const Term& first = term.operands[0];
    if (first.dtype == term.dtype && first.rank_class == term.rank_class) variants.push_back(first);
  }
  if (term.kind == List) {
    variant().operands[0] = literal_term(Scalar::from_int(term.dtype, 1));
  }
  return variants;
}

}  // namespace

std::vector<RuleInstance> without_each_clause(const RuleInstance& instance) {
  std::vector<RuleInstance> mutants;
  for (size_t clause = 0; clause < instance.guard.size(); ++clause) {
    std::vector<Term>& guard = mutants.emplace_back(instance).guard;
    guard.erase(guard.begin() + static_cast<ptrdiff_t>(clause));
  }
  return mutants;
}

std::vector<RuleInstance> with_each_change(const RuleInstance& instance) {
  std::vector<RuleInstance> mutants;
  std::vector<std::vector<Term>> variants;
  with_changed_terms(instance, [&](const Term& term) { variants.push_back(variants_of(term, instance)); });
  for (size_t place = 0; place < variants.size(); ++place) {
    for (const Term& variant : variants[place]) {
      size_t seen = 0;
      mutants.push_back(with_changed_terms(instance, [&](Term& term) {
        if (seen++ == place) term = variant;
      }));
    }
  }
  return mutants;
}

std::string print_mutant(const Rule& rule, const RuleInstance& mutant) {
  std::string text = fmt::format("{} at {}: {} => {}", rule.name(), mutant.types,
                                 print_term(mutant.pattern, mutant), print_term(mutant.result, mutant));
  for (const Term& clause : mutant.guard) text += " if " + print_term(clause, mutant);
  return text;
}

}  // namespace tenet::testing
