#include "verify/reading.h"

#include "verify/terms.h"

namespace tenet {
namespace {

bool is_fused(const Term& term) {
  return applies(term, Op::Fma) || (term.kind == Term::Kind::Reduction && term.reduction == ReduceKind::Dot);
}

void split_if_fused(Term& term) {
  if (!is_fused(term)) return;
  const std::vector<Term> parts = std::move(term.operands);
  if (term.kind == Term::Kind::Apply) {
    term = applied_term(Op::Add, term.dtype,
                        {applied_term(Op::Mul, term.dtype, {parts[0], parts[1]}), parts[2]});
  } else {
    term.reduction = ReduceKind::Sum;
    term.operands = {parts[0], applied_term(Op::Mul, term.dtype, {parts[1], parts[2]})};
  }
}

void write_out_accumulator(Term& term) {
  if (term.kind != Term::Kind::Reduction || accumulator_type(term) == term.dtype) return;
  Term wide = term;
  wide.dtype = accumulator_type(term);
  for (Term& body : std::span(wide.operands).subspan(1)) body = applied_term(Op::Cast, wide.dtype, {body});
  term = applied_term(Op::Cast, term.dtype, {std::move(wide)});
}

}  // namespace

std::vector<Reading> readings_of(const RuleInstance& instance, Licences licences) {
  if (!has_floats(instance)) return {{instance}};
  if (instance.pattern.kind == Term::Kind::Vjp) return {{.instance = instance, .over_reals = true}};

  std::vector<Reading> readings;
  const RuleInstance split = with_changed_terms(instance, split_if_fused);
  if (licences.has(Licence::Reassoc) || licences.has(Licence::Reciprocal) || licences.has(Licence::Rescale)) {
    readings.push_back({.instance = split, .over_reals = true});
  }
  const auto add_ieee = [&](const RuleInstance& form) {
    const RuleInstance written_out = with_changed_terms(form, write_out_accumulator);
    if (licences.has(Licence::Reorder) && any_term(written_out, [](const Term& term) {
          return regrouped_op(term) || term.kind == Term::Kind::Fold;
        })) {
      readings.push_back({.instance = written_out, .reorders = true});
    }
    readings.push_back({written_out});
  };
  if (licences.has(Licence::Contract) && any_term(instance, is_fused)) add_ieee(split);
  add_ieee(instance);

  for (Reading& reading : readings) {
    reading.no_nans = licences.has(Licence::NoNans);
    reading.no_signed_zeros = licences.has(Licence::NoSignedZeros);
  }
  return readings;
}

std::optional<Op> regrouped_op(const Term& term) {
  if (!is_float(term.dtype)) return std::nullopt;
  if (term.kind == Term::Kind::Reduction) {
    const Op op = combiner(term.reduction);
    return op == Op::Add || op == Op::Mul ? std::optional(op) : std::nullopt;
  }
  if (!applies(term, Op::Add) && !applies(term, Op::Mul)) return std::nullopt;
  for (const Term& operand : term.operands) {
    if (regrouped_op(operand) == term.op) return term.op;
  }
  return std::nullopt;
}

DType accumulator_type(const Term& reduction) {
  return is_half(reduction.dtype) && combiner(reduction.reduction) == Op::Add ? DType::F32 : reduction.dtype;
}

}  // namespace tenet
