#include "verify/smt/encoding.h"

#include <algorithm>

#include "verify/prover/linearity.h"
#include "verify/prover/terms.h"

namespace tenet::smt {
namespace {

bool meets_an_index(const Term& term) {
  if (!applies(term, Op::Cast)) return false;
  const DType from = term.operands[0].dtype;
  return (from == DType::Index && is_machine_int(term.dtype)) ||
         (is_machine_int(from) && term.dtype == DType::Index);
}

/// Whether the term multiplies or divides by something that varies.
bool has_unknown_scale(const Term& term) {
  const auto varies = [](const Term& operand) { return operand.kind != Term::Kind::Literal; };
  if (is_division(term)) return varies(term.operands[1]);
  return (applies(term, Op::Mul) || applies(term, Op::MulHi)) && std::ranges::all_of(term.operands, varies);
}

/// For each encoding of machine integers that is worth trying, in order, whether it is the wrapped one.
std::vector<bool> integer_encodings(const RuleInstance& instance) {
  const auto has = [&](const TermPredicate& test) {
    return any_term(instance, [&](const Term& term) { return is_machine_int(term.dtype) && test(term); });
  };
  const bool has_bit_ops = has([](const Term& term) {
    return applies(term, Op::And) || applies(term, Op::Or) || applies(term, Op::Xor);
  });
  const bool divides = has([](const Term& term) { return is_division(term) || applies(term, Op::MulHi); });
  if (any_term(instance, meets_an_index)) return {!has_bit_ops, has_bit_ops};
  if (has_bit_ops) return {false};
  if (divides && has([](const Term& term) { return bit_width(term.dtype) > 8; })) return {true, false};
  const auto carries_far = [](const Term& term) {
    return bit_width(term.dtype) > 32 &&
           (applies(term, Op::Add) || applies(term, Op::Sub) || applies(term, Op::Neg));
  };
  if (divides || has(carries_far) ||
      has([](const Term& term) { return term.kind == Term::Kind::Fold || applies(term, Op::Mul); })) {
    return {false, true};
  }
  return {false};
}

std::vector<Encoding> directed_encodings(const Reading& reading, bool for_examples) {
  if (for_examples || reading.over_reals) return {{.wrapped_integers = true}};
  // A law of sums is proved by its aspects, and this would be asked in vain at each type.
  if (calls_named_ops(reading.instance) && reduces_tensors(reading.instance))
    return {{.wrapped_integers = true, .opaque_elements = true}};
  return {{.wrapped_integers = true, .opaque_elements = true},
          {.wrapped_integers = true, .opaque_floats = true}};
}

std::vector<Encoding> value_encodings(const Reading& reading) {
  // A rule that names an infinity speaks of elements that are not real.
  if (reading.over_reals && names_non_finite(reading.instance)) return {};
  std::vector<Encoding> encodings;
  if (const std::optional<UnitPlan> plan = plan_with_units(reading))
    encodings.push_back({.wrapped_integers = true, .opaque_elements = plan->counts, .units = true});
  if (reading.over_reals) encodings.push_back({.wrapped_integers = true});
  return encodings;
}

/// For a rule that reduces tensors or calls named ops.
std::vector<Encoding> whole_op_encodings(const Reading& reading, const Case& part) {
  if (part.aspect == Aspect::Values) return value_encodings(reading);
  if (reading.over_reals) return {{.wrapped_integers = true}};
  if (part.aspect == Aspect::Definedness) return {{.wrapped_integers = true, .opaque_elements = true}};
  std::vector<Encoding> encodings = {{.wrapped_integers = true, .opaque_elements = true}};
  const RuleInstance& instance = reading.instance;
  const bool has_elementwise_ops = any_term(instance, [&](const Term& term) {
    return is_tensor(term, instance) && (term.kind == Term::Kind::Apply ||
                                         (term.kind == Term::Kind::Call &&
                                          (term.callee->requirements.empty() || term.callee->scalars > 0)));
  });
  if (!has_elementwise_ops) return encodings;
  if (has_floats(instance) && !part.limit) encodings.push_back({.opaque_floats = true});
  // The solver never sees how a reduction rounds, so the bits of floats would be of no help to it.
  if (!has_floats(instance) || !reduces_tensors(instance)) encodings.emplace_back();
  return encodings;
}

std::vector<Encoding> with_opaque_indices_first(std::vector<Encoding> encodings) {
  std::vector<Encoding> all = encodings;
  for (Encoding& encoding : all) encoding.opaque_indices = true;
  all.insert(all.end(), encodings.begin(), encodings.end());
  return all;
}

}  // namespace

std::vector<Encoding> encodings_for(const Reading& reading, const Case& part) {
  const bool for_examples = part.limit.has_value();
  const RuleInstance& instance = reading.instance;
  if (instance.is_directed && instance.rank_classes > 0 && part.aspect == Aspect::Whole)
    return directed_encodings(reading, for_examples);
  if (calls_named_ops(instance) || reduces_tensors(instance)) {
    const bool has_strides = any_term(instance, [](const Term& term) {
      return term.callee != nullptr &&
             std::ranges::any_of(term.callee->attributes, &NamedOp::Attribute::is_list);
    });
    std::vector<Encoding> encodings = whole_op_encodings(reading, part);
    // One witness cannot stand for a quotient on each axis.
    if (any_term(instance,
                 [](const Term& term) { return is_division(term) && term.dtype == DType::Index; })) {
      for (Encoding& encoding : encodings) encoding.division = Encoding::Division::Euclidean;
    }
    return has_strides && !for_examples ? with_opaque_indices_first(encodings) : encodings;
  }
  const auto has = [&](const TermPredicate& test) { return any_term(instance, test); };
  const bool only_moves =
      is_tensor(instance.pattern, instance) && is_tensor(instance.result, instance) &&
      !has([&](const Term& term) { return term.kind == Term::Kind::Apply && is_tensor(term, instance); });
  const bool opaque_elements = only_moves && !for_examples;

  std::vector<Encoding> encodings;
  const auto add = [&](bool wrapped) {
    const auto is_integral = [&](const Term& term) {
      return term.dtype == DType::Index || (wrapped && is_machine_int(term.dtype));
    };
    const bool divides = has([&](const Term& term) {
      return (is_division(term) || applies(term, Op::MulHi)) && is_integral(term);
    });
    const bool is_nonlinear =
        has([&](const Term& term) { return has_unknown_scale(term) && is_integral(term); });
    const auto add_with = [&](Encoding::Division division) {
      encodings.push_back(
          {.wrapped_integers = wrapped, .division = division, .opaque_elements = opaque_elements});
    };
    if (is_nonlinear && !is_at_any_rank(part)) add_with(Encoding::Division::Eliminated);
    add_with(Encoding::Division::Witnesses);
    if (divides) add_with(Encoding::Division::Euclidean);
  };

  if (!only_moves && !for_examples && !reading.over_reals && has_floats(instance)) {
    encodings.push_back({.opaque_floats = true});
  }
  const auto is_product = [](const Term& term) {
    return applies(term, Op::Mul) && is_machine_int(term.dtype) && has_unknown_scale(term);
  };
  const auto is_equation = [](const Term& term) { return applies(term, Op::Eq) || applies(term, Op::Ne); };
  if (!for_examples && !part.split && is_plain_scalar(instance) && !reading.over_reals) {
    if (has(is_variable_shift) && is_machine_int(instance.pattern.dtype) &&
        bit_width(instance.pattern.dtype) > 8)
      encodings.push_back({.one_bit = true});
    const auto shifts_a_sum = [](const Term& term) {
      return term.op == Op::Shl && is_variable_shift(term) &&
             (applies(term.operands[0], Op::Add) || applies(term.operands[0], Op::Sub) ||
              applies(term.operands[0], Op::Mul));
    };
    if (has(shifts_a_sum)) encodings.push_back({.shifts_as_products = true});
    if (has(is_product) && has(is_equation)) encodings.push_back({.opaque_products = true});
  }
  // A wrapped integer is only congruent to its value, so that cannot be put in place of its term.
  const bool splits_a_let = part.split && !is_scalar(instance.variables[part.split->variable]);
  for (const bool wrapped : splits_a_let ? std::vector{false} : integer_encodings(instance)) add(wrapped);
  return encodings;
}

std::string describe(Encoding encoding, const Reading& reading) {
  const auto has = [&](bool (*test)(DType)) {
    return any_term(reading.instance, [&](const Term& term) { return test(term.dtype); });
  };
  if (encoding.units) return encoding.opaque_elements ? "counts of elements" : "unit tensors";
  if (encoding.opaque_elements) return "elements as unknown integers";
  if (encoding.shifts_as_products) return "shifts as products";
  if (encoding.one_bit) return "one bit at a time";
  if (encoding.opaque_products) return "products as unknown functions";
  if (encoding.opaque_floats) return "floats as unknown functions";
  std::string text = has(is_float) ? (reading.over_reals ? "reals" : "IEEE floats") : "";
  if (has(is_machine_int) || text.empty()) {
    text += text.empty() ? "" : " and ";
    text += !has(is_machine_int)        ? "integers"
            : encoding.wrapped_integers ? "wrapped integers"
                                        : "bit-vectors";
  }
  if (encoding.division == Encoding::Division::Eliminated) return text + " by cases and substitution";
  return encoding.division == Encoding::Division::Euclidean ? text + " with Z3's division" : text;
}

}  // namespace tenet::smt
