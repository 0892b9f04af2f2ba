#include "verify/smt/encoding.h"

#include "verify/terms.h"

namespace tenet::smt {
namespace {

bool meets_an_index(const Term& term) {
  if (!applies(term, Op::Cast)) return false;
  const DType from = term.operands[0].dtype;
  return (from == DType::Index && is_machine_int(term.dtype)) ||
         (is_machine_int(from) && term.dtype == DType::Index);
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
  if (divides ||
      has([](const Term& term) { return term.kind == Term::Kind::Reduction || applies(term, Op::Mul); })) {
    return {false, true};
  }
  return {false};
}

}  // namespace

std::vector<Encoding> encodings_for(const Reading& reading, bool for_examples) {
  const RuleInstance& instance = reading.instance;
  const auto has = [&](const TermPredicate& test) { return any_term(instance, test); };
  const bool only_moves =
      is_tensor(instance.pattern, instance) && is_tensor(instance.result, instance) &&
      !has([&](const Term& term) { return term.kind == Term::Kind::Apply && is_tensor(term, instance); });
  const bool opaque_elements = only_moves && !for_examples;

  std::vector<Encoding> encodings;
  const auto add = [&](bool wrapped) {
    const bool divides = has([&](const Term& term) {
      return (is_division(term) || applies(term, Op::MulHi)) && (wrapped || term.dtype == DType::Index);
    });
    using enum Encoding::Division;
    for (const Encoding::Division division : {Witnesses, Euclidean, Hinted}) {
      if (division != Witnesses && (!divides || (for_examples && division == Hinted))) continue;
      encodings.push_back(
          {.wrapped_integers = wrapped, .division = division, .opaque_elements = opaque_elements});
    }
  };

  if (!only_moves && !for_examples && !reading.over_reals &&
      has([](const Term& term) { return is_float(term.dtype); })) {
    encodings.push_back({.opaque_floats = true});
  }
  for (const bool wrapped : integer_encodings(instance)) add(wrapped);
  return encodings;
}

}  // namespace tenet::smt
