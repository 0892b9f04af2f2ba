#include "verify/prover/reading.h"

#include <cmath>

#include "rules/engine/match.h"
#include "verify/prover/accumulation.h"
#include "verify/prover/rescaling.h"
#include "verify/prover/terms.h"

namespace tenet {
namespace {

/// `1.0 / 0.0` and `1e38 * 10.0` are other spellings of `inf`.
void spell_out_non_finite(Term& term) {
  const std::optional<Scalar> value = is_float(term.dtype) ? value_of_literals(term) : std::nullopt;
  if (value && !std::isfinite(value->as_double())) term = literal_term(*value);
}

void write_out_accumulator(Term& term) {
  if (term.kind != Term::Kind::Fold || accumulator_type(term) == term.dtype) return;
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
  const auto divides = [](const Term& side) {
    return contains(side, [](const Term& term) { return applies(term, Op::Div) || applies(term, Op::Pow); });
  };
  const bool reassociates = licences.has(Licence::Reassoc);
  const bool contracts = licences.has(Licence::Contract);
  if (reassociates || (licences.has(Licence::Reciprocal) &&
                       (divides(instance.pattern) || divides(instance.result) ||
                        std::ranges::any_of(instance.lets, divides, &Definition::value)))) {
    const RuleInstance spelt = with_changed_terms(instance, spell_out_non_finite);
    readings.push_back(
        {.instance = reassociates || contracts ? with_sides_split(spelt).value_or(spelt) : spelt,
         .over_reals = true,
         .only_quotients = !reassociates});
  }

  const bool is_confined = granted_by(MathMode::Default).covers(licences) && !instance.is_directed;
  const auto add_ieee = [&](const RuleInstance& form, bool rescales) {
    const RuleInstance written_out = with_changed_terms(form, write_out_accumulator);
    const bool regroups =
        any_term(written_out, [](const Term& term) { return regrouped_op(term) || reduces_a_tensor(term); });
    if (licences.has(Licence::Reorder) && regroups && (!is_confined || accumulates_all_it_regroups(form)))
      readings.push_back({.instance = written_out, .rescales = rescales, .reorders = true});
    readings.push_back({.instance = written_out, .rescales = rescales});
  };
  const auto add_forms = [&](const RuleInstance& form, bool rescales) {
    if (contracts) {
      if (const auto split = is_confined ? with_accumulations_split(form) : with_sides_split(form))
        add_ieee(*split, rescales);
    }
    add_ieee(form, rescales);
  };
  if (licences.has(Licence::Rescale)) {
    if (const std::optional<RuleInstance> absorbed = with_scales_absorbed(instance))
      add_forms(*absorbed, true);
  }
  add_forms(instance, false);

  for (Reading& reading : readings) {
    reading.no_nans = licences.has(Licence::NoNans);
    reading.no_signed_zeros = licences.has(Licence::NoSignedZeros);
  }
  return readings;
}

std::optional<Op> regrouped_op(const Term& term) {
  if (!is_float(term.dtype)) return std::nullopt;
  if (term.kind == Term::Kind::Fold) {
    const Op op = combiner(term.reduction);
    return op == Op::Add || op == Op::Mul ? std::optional(op) : std::nullopt;
  }
  if (!applies(term, Op::Add) && !applies(term, Op::Mul)) return std::nullopt;
  for (const Term& operand : term.operands) {
    if (regrouped_op(operand) == term.op) return term.op;
  }
  return std::nullopt;
}

DType accumulator_type(const Term& fold) {
  return is_half(fold.dtype) && combiner(fold.reduction) == Op::Add ? DType::F32 : fold.dtype;
}

}  // namespace tenet
