#include "fuzz/rules/licensed_firing.h"

#include <algorithm>
#include <ranges>

#include "ir/core/calls.h"
#include "ir/eval/arithmetic.h"
#include "ir/eval/compare.h"
#include "ir/eval/evaluator.h"
#include "ir/program/specialize.h"
#include "passes/kernel.h"
#include "rules/language/subterms.h"
#include "verify/prover/terms.h"

namespace tenet::fuzz {
namespace {

/// Of the combinations of constants that one term of a rule is tried at.
constexpr size_t kMostFoldings = 20'000;

bool ignores_rounding(Licences needs) {
  using enum Licence;
  return std::ranges::any_of(std::array{Reorder, Contract, Rescale, Reassoc, Reciprocal},
                             [&](Licence licence) { return needs.has(licence); });
}

UOp at_live_sizes(UOp node, const RuleProgram& program) {
  return program.is_kernel
             ? node
             : with_calls_inlined(specialize(node.graph(), node, bind_sizes(node, program.inputs)));
}

}  // namespace

LicensedFiring::LicensedFiring(const Rule& rule, const RuleProgram& program, UOp before, UOp after)
    : rule_(rule),
      program_(program),
      before_(at_live_sizes(before, program)),
      after_(at_live_sizes(after, program)) {
  for (const UOp node : toposort(before_)) matched_.insert(node);
}

Correctness LicensedFiring::judge(int64_t position) {
  if (program_.is_kernel) set_counters(before_.free_ranges(), std::exchange(position, 0));
  const Correctness correctness = compare(position);
  if (correctness != Correctness::Wrong || !ignores_rounding(rule_.needs())) return correctness;
  if (!knows_folding_) knows_folding_ = allow_for_folding();
  return *knows_folding_ ? compare(position) : Correctness::Unjudged;
}

Correctness LicensedFiring::compare(int64_t position) {
  const Licences needs = rule_.needs();
  known_.clear();
  const RealInterval source = at(before_, position);
  const RealInterval result = at(after_, position);
  if (needs.has(Licence::NoNans) && source.meets_nan) return Correctness::Unjudged;
  const auto is_zero = [](Scalar value) { return is_float(value.dtype()) && value.as_double() == 0; };
  if (needs.has(Licence::NoSignedZeros) && is_zero(source.value) && is_zero(result.value))
    return Correctness::Right;
  if (!ignores_rounding(needs)) return Correctness::Wrong;
  if (!source.is_known || !result.is_known) return Correctness::Unjudged;
  return source.overlaps(result) ? Correctness::Right : Correctness::Wrong;
}

void LicensedFiring::set_counters(std::span<const UOp> ranges, int64_t position) {
  const Ints values = coordinates_of(position, extents_of(ranges));
  for (size_t i = 0; i < ranges.size(); ++i) counters_[ranges[i]] = values[i];
  std::erase_if(known_, [&](const auto& entry) {
    return std::ranges::any_of(ranges, [&](UOp range) { return entry.first.first.depends_on(range); });
  });
}

/// A variable stands for a real number, so only the pattern's own `inf` and `nan` are held against a rule.
RealInterval LicensedFiring::leaf(UOp node, Scalar value) const {
  RealInterval result = RealInterval::exactly(value);
  const auto is_written = [&](const RuleInstance& instance) {
    return contains(instance.pattern, [&](const Term& term) {
      return term.kind == Term::Kind::Literal && term.value == value;
    });
  };
  result.is_known =
      result.is_finite() ||
      (node.is_const() && (!matched_.contains(node) || std::ranges::any_of(rule_.instances(), is_written)));
  return result;
}

RealInterval LicensedFiring::at(UOp node, int64_t position) {
  if (const auto found = known_.find({node, position}); found != known_.end()) return found->second;
  const RealInterval result = worked_out(node, position);
  known_[{node, position}] = result;
  return result;
}

RealInterval LicensedFiring::worked_out(UOp node, int64_t position) {
  switch (node.op()) {
    case Op::Const: {
      RealInterval result = leaf(node, node.value());
      if (const auto found = folded_.find(node); found != folded_.end()) result.widen_to(found->second);
      return result;
    }
    case Op::Range: return RealInterval::exactly(Scalar::from_int(DType::Index, counters_.at(node)));
    case Op::Param: return leaf(node, program_.input_at(node).at(position));
    case Op::Data: return leaf(node, node.arg_as<Array>().at(position));
    case Op::Load: return loaded(node);
    case Op::Fold: return reduced(node);
    case Op::Reduce: return reduced_along_axes(node, position);
    case Op::Iota: return RealInterval::exactly(Scalar::from_int(node.dtype(), position));
    default: break;
  }
  if (has_flag(node.op(), Elementwise)) return computed(node, position);
  if (!origins_.contains(node)) {
    Array numbers(DType::I32, node[0].shape());
    for (int64_t i = 0; i < numbers.size(); ++i) numbers.set(i, Scalar::from_int(DType::I32, i + 1));
    origins_[node] = evaluate_tensor(node.with_sources(UOps{node.graph().make(Op::Data, {}, numbers)}));
  }
  const auto origin = static_cast<int64_t>(origins_[node].at(position).as_int());
  return origin == 0 ? RealInterval::exactly(Scalar::from_int(node.dtype(), 0)) : at(node[0], origin - 1);
}

RealInterval LicensedFiring::computed(UOp node, int64_t position) {
  RealIntervals operands;
  for (const UOp source : node.sources())
    operands.push_back(at(source, source.shape().empty() ? 0 : position));
  RealInterval result = enclose(node.op(), node.dtype(), operands);
  // Nothing is claimed where the pattern leaves the domain of an op.
  if (!result.is_finite() && matched_.contains(node) &&
      std::ranges::all_of(operands, &RealInterval::is_finite))
    result.is_known = false;
  return result;
}

RealInterval LicensedFiring::loaded(UOp load) {
  const Array& values = program_.input_at(load[0][0]);
  const RealInterval gate = at(load[1], 0);
  bool is_read = gate.value.bits() != 0;
  bool is_known = load[1].is_const() || gate.is_known;
  Wide position = 0;
  for (size_t axis = 0; axis < values.shape().size(); ++axis) {
    const RealInterval index = at(load[0][axis + 1], 0);
    is_known &= index.is_known;
    is_read &= 0 <= index.value.as_int() && index.value.as_int() < values.shape()[axis];
    position = is_read ? position * values.shape()[axis] + index.value.as_int() : 0;
  }
  RealInterval result =
      leaf(load, is_read ? values.at(static_cast<int64_t>(position)) : Scalar::from_int(load.dtype(), 0));
  result.is_known &= is_known;
  return result;
}

RealInterval LicensedFiring::reduced(UOp fold) {
  const auto kind = fold.arg_as<ReduceKind>();
  const auto steps = static_cast<int64_t>(trip_count(fold.bound_ranges()));
  const bool is_identity = fold[0].is_const() && fold[0].value() == identity(kind, fold.dtype());
  RealInterval total = is_identity ? RealInterval::exactly(fold[0].value()) : at(fold[0], 0);
  // An empty maximum has no real value.
  if (steps == 0 && !total.is_finite()) total.is_known = false;
  for (int64_t step = 0; step < steps; ++step) {
    set_counters(fold.bound_ranges(), step);
    RealIntervals operands;
    for (const UOp operand : fold.operands().subspan(1)) operands.push_back(at(operand, 0));
    operands.push_back(total);
    total = enclose(kind == ReduceKind::Dot ? Op::Fma : combiner(kind), fold.dtype(), operands);
  }
  return total;
}

RealInterval LicensedFiring::reduced_along_axes(UOp reduce, int64_t position) {
  const auto& [kind, axes] = reduce.arg_as<ReduceArg>();
  RealInterval total = RealInterval::exactly(identity(kind, reduce.dtype()));
  const Ints wanted = coordinates_of(position, reduce.shape());
  for (int64_t offset = 0; offset < element_count(reduce[0].shape()); ++offset) {
    Ints place = coordinates_of(offset, reduce[0].shape());
    for (const int64_t axis : std::views::reverse(axes)) place.erase(place.begin() + axis);
    if (place == wanted)
      total = enclose(combiner(kind), reduce.dtype(), RealIntervals{at(reduce[0], offset), total});
  }
  // An empty maximum has no real value.
  if (element_count(reduce[0].shape()) == 0 && !total.is_finite()) total.is_known = false;
  return total;
}

/// The rewriter folds the constants of `x + (c1 + c2)`, and the graph does not show how that rounded. Gives
/// false if it cannot be told what a constant may stand for.
bool LicensedFiring::allow_for_folding() {
  try {
    for (const RuleInstance& instance : rule_.instances()) {
      foldable_values(instance.pattern, instance);
      foldable_values(instance.result, instance);
    }
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// Every value that the term has where its variables are constants of the match.
LicensedFiring::RealIntervals LicensedFiring::foldable_values(const Term& term,
                                                              const RuleInstance& instance) {
  if (term.kind == Term::Kind::Literal) return {RealInterval::exactly(term.value)};
  if (is_let(term, instance)) return foldable_values(instance.definition_of(term.variable), instance);
  if (term.kind == Term::Kind::Lo || term.kind == Term::Kind::Hi || !instance.proposals.empty())
    fail("its constants are not the program's");
  std::vector<RealIntervals> operands;
  size_t combinations = 1;
  for (const Term& operand : term.operands)
    combinations *= operands.emplace_back(foldable_values(operand, instance)).size();

  RealIntervals values;
  if (term.kind == Term::Kind::Fold ||
      (term.kind != Term::Kind::Apply && !is_variable(term) && is_tensor(term, instance)))
    return values;
  if (term.kind != Term::Kind::Apply) {
    for (const UOp node : matched_) {
      if (node.is_const() && node.dtype() == term.dtype) values.push_back(leaf(node, node.value()));
      if (node.op() == Op::Fold && term.dtype == DType::Index)
        values.push_back(RealInterval::exactly(
            Scalar::from_int(DType::Index, static_cast<Wide>(trip_count(node.bound_ranges())))));
    }
    return values;
  }
  if (combinations > kMostFoldings) fail("it has too many constants");
  for (size_t combination = 0; combination < combinations; ++combination) {
    RealIntervals chosen;
    for (size_t left = combination; const RealIntervals& candidates : operands) {
      chosen.push_back(candidates[left % candidates.size()]);
      left /= candidates.size();
    }
    const RealInterval& value = values.emplace_back(enclose(term.op, term.dtype, chosen));
    folded_.try_emplace(before_.graph().constant(value.value), value).first->second.widen_to(value);
  }
  if (has_rest(term)) {
    const std::optional<Scalar> neutral = neutral_element(term.op, term.dtype);
    if (neutral && matched_.insert(before_.graph().constant(*neutral)).second)
      return foldable_values(term, instance);
  }
  return values;
}

}  // namespace tenet::fuzz
