#include "verify/replay/replay.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/eval/arithmetic.h"
#include "verify/prover/terms.h"
#include "verify/replay/evaluation.h"
#include "verify/replay/execution.h"

namespace tenet {
namespace {

using Steps = std::vector<Evaluation::Step>;

bool any_float(const Array& array, const auto& test) {
  for (int64_t i = 0; is_float(array.dtype()) && i < array.size(); ++i) {
    if (test(array.at(i).as_double())) return true;
  }
  return false;
}

bool any_float(const Steps& steps, const auto& test) {
  return std::ranges::any_of(steps,
                             [&](const Evaluation::Step& step) { return any_float(step.value, test); });
}

bool is_zero(Scalar value) { return is_float(value.dtype()) && value.as_double() == 0; }

struct Sides {
  Array source;
  std::optional<Array> result;  ///< nothing if it is not well formed

  bool have_one_type() const {
    return result && source.dtype() == result->dtype() && source.shape() == result->shape();
  }
  bool any_pair(const auto& test) const {
    for (int64_t i = 0; i < source.size(); ++i) {
      if (test(source.at(i), result->at(i))) return true;
    }
    return false;
  }
  bool differ(bool no_signed_zeros) const {
    return any_pair(
        [&](Scalar a, Scalar b) { return a != b && !(no_signed_zeros && is_zero(a) && is_zero(b)); });
  }
};

/// Gives nothing where the rule makes no claim.
std::optional<Sides> sides_of(const RuleInstance& instance, const Assignment& assignment, bool no_nans,
                              Steps* steps = nullptr) {
  Evaluation evaluation(instance, assignment);
  if (!evaluation.satisfies(instance.guard)) return std::nullopt;
  evaluation.expect_other_patterns();
  Steps own_steps;
  if (no_nans && steps == nullptr) steps = &own_steps;
  Sides sides = {evaluation.value(instance.pattern, steps)};
  if (no_nans && any_float(*steps, [](double x) { return std::isnan(x); })) return std::nullopt;
  try {
    sides.result = evaluation.value(instance.result, steps);
  } catch (const InputError&) {
    sides.result.reset();
  }
  return sides;
}

/// Finds whether some regrouping that `reorder` allows might change a term's value.
class OrderCheck {
 public:
  OrderCheck(const RuleInstance& instance, const Assignment& assignment)
      : evaluation_(instance, assignment) {}

  bool matters_in(const Term& term) {
    if (const std::optional<Op> op = regrouped_op(term)) {
      std::vector<Scalar> leaves;
      return gather(term, *op, leaves) || grouping_matters(*op, leaves);
    }
    bool matters = false;
    const auto check_operands = [&] {
      for (const Term& operand : term.operands) matters = matters || matters_in(operand);
    };
    term.kind == Term::Kind::Fold ? evaluation_.iterate(term, check_operands) : check_operands();
    return matters;
  }

 private:
  static constexpr size_t kMaxLeaves = 8;

  /// Gives whether order matters within a leaf.
  bool gather(const Term& term, Op op, std::vector<Scalar>& leaves) {
    if (applies(term, op))
      return gather(term.operands[0], op, leaves) || gather(term.operands[1], op, leaves);
    if (term.kind != Term::Kind::Fold || combiner(term.reduction) != op) {
      leaves.push_back(evaluation_.scalar(term));
      return matters_in(term);
    }
    bool matters = false;
    leaves.push_back(identity(term.reduction, term.dtype));
    evaluation_.iterate(term, [&] {
      matters = matters || (term.reduction == ReduceKind::Dot ? gather_product(term, leaves)
                                                              : gather(term.operands[1], op, leaves));
    });
    return matters;
  }

  /// A dot's term can stand as a leaf only if rounding it loses nothing.
  bool gather_product(const Term& dot, std::vector<Scalar>& leaves) {
    const Scalar a = evaluation_.scalar(dot.operands[1]);
    const Scalar b = evaluation_.scalar(dot.operands[2]);
    const Scalar product = leaves.emplace_back(apply(Op::Mul, dot.dtype, std::array{a, b}));
    return std::fma(a.as_double(), b.as_double(), -product.as_double()) != 0 || matters_in(dot.operands[1]) ||
           matters_in(dot.operands[2]);
  }

  /// Whether two ways of halving some subset of the leaves give it different totals.
  static bool grouping_matters(Op op, std::span<const Scalar> leaves) {
    if (leaves.size() > kMaxLeaves) return true;
    std::vector<std::optional<Scalar>> totals(size_t{1} << leaves.size());
    for (size_t leaf = 0; leaf < leaves.size(); ++leaf) totals[size_t{1} << leaf] = leaves[leaf];
    for (size_t set = 1; set < totals.size(); ++set) {
      for (size_t part = (set - 1) & set; part != 0; part = (part - 1) & set) {
        const Scalar total = apply(op, leaves[0].dtype(), std::array{*totals[part], *totals[set ^ part]});
        if (totals[set].value_or(total) != total) return true;
        totals[set] = total;
      }
    }
    return false;
  }

  Evaluation evaluation_;
};

bool refutes_in_ieee(const Reading& reading, const Assignment& assignment) {
  const RuleInstance& instance = reading.instance;
  Steps steps;
  const std::optional<Sides> sides =
      sides_of(instance, assignment, reading.no_nans,
               instance.is_directed || reduces_tensors(instance) ? &steps : nullptr);
  if (!sides || !sides->have_one_type() || !sides->differ(reading.no_signed_zeros)) return false;
  // Reductions of tensors give the same in any order while all values are small whole numbers.
  if (reading.reorders &&
      any_float(steps, [](double x) { return !(std::abs(x) <= 16) || x != std::floor(x); }))
    return false;
  OrderCheck order(instance, assignment);
  return !reading.reorders || !(order.matters_in(instance.pattern) || order.matters_in(instance.result));
}

void widen(Scalar& value) {
  if (is_float(value.dtype())) value = Scalar::from_double(DType::F64, value.as_double());
}

/// Whether a step that has a real value gave none, or one so extreme that later steps might not.
bool leaves_the_range(const Evaluation::Step& step) {
  const Term& term = *step.term;
  const bool grows_fast = applies(term, Op::Exp) || applies(term, Op::Pow);
  const bool multiplies_many = term.kind == Term::Kind::Fold && term.reduction == ReduceKind::Product;
  return any_float(step.value, [&](double x) {
    if (!std::isfinite(x)) return (grows_fast || multiplies_many) && std::isinf(x);
    return x == 0 ? grows_fast : std::abs(x) < 1e-30 || std::abs(x) > 1e30;
  });
}

/// Whether the pattern has a value that a proof over the reals speaks of, as far as its inputs decide that.
bool takes_real_inputs(const RuleInstance& instance, const Assignment& assignment) {
  const auto is_real = [](Scalar value) {
    return !is_float(value.dtype()) || std::isfinite(value.as_double());
  };
  const bool all_real = std::ranges::all_of(assignment.variables, [&](const Assigned& assigned) {
    return std::ranges::all_of(assigned.values, is_real);
  });
  Evaluation evaluation(instance, assignment);
  Steps steps;
  evaluation.value(instance.pattern, &steps);
  const bool has_any_inputs = names_non_finite(instance);
  return std::ranges::none_of(steps, [&](const Evaluation::Step& step) {
    const Term& term = *step.term;
    if (step.value.size() == 0 && !instance.is_directed && reduces_tensors(instance)) return true;
    if (term.kind == Term::Kind::Apply || term.kind == Term::Kind::Move) return false;
    if (term.kind == Term::Kind::Fold && !all_real &&
        Evaluation(instance, assignment).scalar(term.operands[0]).as_int() == 0)
      return true;
    return !has_any_inputs && any_float(step.value, [](double x) { return !std::isfinite(x); });
  });
}

/// Lets f64 stand in for the reals. The guard has held, in its own types.
ReplayOutcome replay_over_reals(const Reading& reading, Assignment assignment) {
  RuleInstance instance = in_f64(reading.instance);
  instance.guard.clear();
  if (any_term(instance, [](const Term& term) { return applies(term, Op::Bitcast); }))
    return ReplayOutcome::Holds;
  for (Assigned& assigned : assignment.variables) std::ranges::for_each(assigned.values, widen);
  Steps steps;
  const std::optional<Sides> sides = sides_of(instance, assignment, reading.no_nans, &steps);
  if (!sides || !sides->have_one_type() || std::ranges::any_of(steps, leaves_the_range) ||
      !takes_real_inputs(instance, assignment))
    return ReplayOutcome::Holds;
  if (!is_float(sides->source.dtype()))
    return sides->differ(true) ? ReplayOutcome::FarApart : ReplayOutcome::Holds;

  // One side alone has no value, as x / x has none at 0.
  if (sides->any_pair(
          [](Scalar a, Scalar b) { return std::isfinite(a.as_double()) != std::isfinite(b.as_double()); })) {
    return ReplayOutcome::Refutes;
  }
  const bool far_apart = sides->any_pair([&](Scalar a, Scalar b) {
    if (!std::isfinite(a.as_double())) return a != b && names_non_finite(instance);
    const double gap = std::abs(a.as_double() - b.as_double());
    return std::isfinite(gap) && gap > 0 &&
           !any_float(steps, [&](double x) { return std::isfinite(x) && gap < 1e-5 * std::abs(x); });
  });
  return far_apart ? ReplayOutcome::FarApart : ReplayOutcome::Holds;
}

/// A derivative claims nothing where its tangent has no value.
ReplayOutcome replay_derivative(const Sides& sides) {
  const bool far_apart = sides.any_pair([](Scalar a, Scalar b) {
    return std::isfinite(a.as_double()) &&
           !(std::abs(a.as_double() - b.as_double()) <= 1e-9 * (1 + std::abs(a.as_double())));
  });
  return far_apart ? ReplayOutcome::FarApart : ReplayOutcome::Holds;
}

/// Tries other choices for the pattern's `freeze`s: all of them if they are few, and else the likeliest.
ReplayOutcome replay_with_each_choice(const RuleInstance& written, Assignment assignment,
                                      const Behaviour& result, bool no_signed_zeros) {
  constexpr int kMostBits = 10;
  const auto allows = [&] {
    Execution execution(written, assignment);
    return execution.run(written.pattern).allows(result, no_signed_zeros) || execution.left_the_model();
  };
  const std::vector<int>& choices = written.effects->source_choices;
  int bits = 0;
  for (const int choice : choices) {
    Scalar& value = assignment.variables[choice].values[0];
    bits += bit_width(value.dtype());
    if (value.dtype() == result.value.dtype()) value = result.value;
  }
  if (allows()) return ReplayOutcome::Holds;
  if (bits > kMostBits) return ReplayOutcome::Inapplicable;
  for (uint64_t all = 0; all < uint64_t{1} << bits; ++all) {
    for (uint64_t rest = all; const int choice : choices) {
      const DType type = written.variables[choice].dtype;
      assignment.variables[choice].values[0] = Scalar::from_bits(type, type == DType::Bool ? rest & 1 : rest);
      rest >>= bit_width(type);
    }
    if (allows()) return ReplayOutcome::Holds;
  }
  return ReplayOutcome::Refutes;
}

ReplayOutcome replay_as_written(const RuleInstance& written, const Assignment& assignment,
                                bool no_signed_zeros) {
  Execution execution(written, assignment);
  if (!Evaluation(written, assignment).satisfies({}) ||
      !std::ranges::all_of(written.guard, [&](const Term& clause) { return execution.may_hold(clause); }))
    return ReplayOutcome::Inapplicable;
  const Behaviour source = execution.run(written.pattern);
  const Behaviour result = execution.run(written.result);
  if (execution.left_the_model()) return ReplayOutcome::Inapplicable;
  if (source.allows(result, no_signed_zeros)) return ReplayOutcome::Holds;
  const bool may_choose_better =
      source.kind_is_chosen || (source.value_is_chosen && source.kind == result.kind);
  return may_choose_better ? replay_with_each_choice(written, assignment, result, no_signed_zeros)
                           : ReplayOutcome::Refutes;
}

}  // namespace

ReplayOutcome replay(const RuleInstance& instance, std::span<const Reading> readings,
                     const Assignment& assignment) {
  try {
    const Reading& as_written = readings.back();
    // Other licences speak of the ops within a function, so they are judged with those written out.
    if (instance.written && readings.size() == 1 && !as_written.no_nans)
      return replay_as_written(*instance.written, assignment, as_written.no_signed_zeros);
    const std::optional<Sides> sides = sides_of(instance, assignment, as_written.no_nans);
    if (!sides) return ReplayOutcome::Inapplicable;
    if (!sides->have_one_type()) return ReplayOutcome::Refutes;
    if (instance.pattern.kind == Term::Kind::Vjp) return replay_derivative(*sides);
    if (!sides->differ(as_written.no_signed_zeros)) return ReplayOutcome::Holds;
    for (const Reading& reading : readings) {
      if (!reading.over_reals && !refutes_in_ieee(reading, assignment)) return ReplayOutcome::Holds;
    }
    return readings[0].over_reals ? replay_over_reals(readings[0], assignment) : ReplayOutcome::Refutes;
  } catch (const InputError&) {
    return ReplayOutcome::Inapplicable;
  } catch (const OutOfReach&) {
    return ReplayOutcome::Inapplicable;
  }
}

}  // namespace tenet
