#include "verify/prover/rescaling.h"

#include <algorithm>

#include "verify/prover/accumulation.h"
#include "verify/prover/terms.h"

namespace tenet {
namespace {

/// A term of an exponent.
struct Addend {
  Term term;
  bool is_subtracted;
};
using Addends = std::vector<Addend>;

void collect_addends(const Term& term, bool is_subtracted, Addends& addends) {
  if (!applies(term, Op::Add) && !applies(term, Op::Sub) && !applies(term, Op::Neg))
    return addends.push_back({term, is_subtracted});
  for (const Term& operand : term.operands) {
    const bool flips = term.op != Op::Add && &operand == &term.operands.back();
    collect_addends(operand, is_subtracted != flips, addends);
  }
}

Term joined(std::optional<Term> total, const Addends& addends) {
  for (const auto& [term, is_subtracted] : addends) {
    total = total           ? applied_term(is_subtracted ? Op::Sub : Op::Add, term.dtype, {*total, term})
            : is_subtracted ? applied_term(Op::Neg, term.dtype, {term})
                            : term;
  }
  return total.value();
}

bool is_float_zero(const Term& term) {
  return term.kind == Term::Kind::Literal && term.value.as_double() == 0;
}

class Rescaler {
 public:
  explicit Rescaler(const RuleInstance& instance) : instance_(instance) {}

  /// Gives whether the term was `x * exp(d)` or `x / exp(d)`, and has become `x` with other exponents.
  bool absorb_scale(Term& term) const {
    if (!applies(term, Op::Mul) && !applies(term, Op::Div)) return false;
    for (size_t side = term.op == Op::Div ? 1 : 0; side < 2; ++side) {
      const Term& scale = term.operands[side];
      if (!applies(scale, Op::Exp) || varies(scale)) continue;
      Addends shift;
      collect_addends(scale.operands[0], term.op == Op::Div, shift);
      Term scaled = term.operands[1 - side];
      absorb_scale(scaled);
      if (!shift_exponents(scaled, shift)) continue;
      term = std::move(scaled);
      return true;
    }
    return false;
  }

 private:
  /// Whether the term uses the counter of a reduction around it.
  bool varies(const Term& term, std::vector<int> own_counters = {}) const {
    if (term.kind == Term::Kind::Fold) own_counters.push_back(term.variable);
    if (is_variable(term, instance_, Variable::Kind::Counter))
      return std::ranges::count(own_counters, term.variable) == 0;
    return std::ranges::any_of(term.operands, [&](const Term& part) { return varies(part, own_counters); });
  }

  /// A shift is made of the program's own values. One that the rule makes up could be of any size.
  bool may_drop_out(const Term& addend) const {
    const auto is_made_up = [](const Term& term) {
      return is_float(term.dtype) && (term.kind == Term::Kind::Literal ||
                                      (applies(term, Op::Cast) && !is_float(term.operands[0].dtype)));
    };
    const bool lets_make_up = std::ranges::any_of(
        instance_.lets, [&](const Definition& let) { return contains(let.value, is_made_up); });
    return !contains(addend, [&](const Term& term) {
      return is_made_up(term) || (lets_make_up && is_let(term, instance_));
    });
  }

  /// The exponent varies, so some of it is kept.
  void shift_exponent(Term& exponent, const Addends& shift) const {
    Addends kept;
    collect_addends(exponent, false, kept);
    Addends added;
    for (const Addend& addend : shift) {
      const auto opposite = std::ranges::find_if(kept, [&](const Addend& other) {
        return other.is_subtracted != addend.is_subtracted &&
               print_term(other.term, instance_) == print_term(addend.term, instance_);
      });
      if (opposite != kept.end() && !varies(opposite->term) && may_drop_out(addend.term)) {
        kept.erase(opposite);
      } else {
        added.push_back(addend);
      }
    }
    exponent = joined(added.size() == shift.size() ? exponent : joined(std::nullopt, kept), added);
  }

  /// Multiplies the term by the exponential of `shift`, if each of its terms has an exponential to take that
  /// in. Otherwise it is left as it was.
  bool shift_exponents(Term& term, const Addends& shift) const {
    if (applies(term, Op::Exp) && varies(term)) {
      shift_exponent(term.operands[0], shift);
      return true;
    }
    Term shifted = term;
    const std::span<Term> parts = shifted.operands;
    const auto shifts = [&](Term& part) { return shift_exponents(part, shift); };
    bool succeeded = false;
    if (term.kind == Term::Kind::Fold) {
      succeeded = combiner(term.reduction) == Op::Add && std::ranges::any_of(parts.subspan(1), shifts);
    } else if (applies(term, Op::Mul)) {
      succeeded = std::ranges::any_of(parts, shifts);
    } else if (applies(term, Op::Add) || applies(term, Op::Sub) || applies(term, Op::Where)) {
      for (Term& part : parts.last(2)) absorb_scale(part);
      const bool is_masked = applies(term, Op::Where) && is_float_zero(parts[2]);
      succeeded = is_masked ? shifts(parts[1]) : std::ranges::all_of(parts.last(2), shifts);
    }
    if (succeeded) term = std::move(shifted);
    return succeeded;
  }

  const RuleInstance& instance_;
};

}  // namespace

std::optional<RuleInstance> with_scales_absorbed(const RuleInstance& instance) {
  RuleInstance absorbed = instance;
  const Rescaler rescaler(instance);
  bool changed = false;
  for_each_accumulated(absorbed, [&](Term& term) { changed |= rescaler.absorb_scale(term); });
  return changed ? std::optional(std::move(absorbed)) : std::nullopt;
}

}  // namespace tenet
