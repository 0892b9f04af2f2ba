#include "verify/replay/evaluation.h"

#include <algorithm>
#include <array>

#include "ir/arithmetic.h"
#include "ir/evaluator.h"
#include "verify/reading.h"
#include "verify/terms.h"

namespace tenet {
namespace {

Array array_of(DType type, Shape shape, std::span<const Scalar> values) {
  Array array(type, std::move(shape));
  for (int64_t i = 0; i < array.size(); ++i) array.set(i, values[i]);
  return array;
}

Array array_of(Scalar value) { return array_of(value.dtype(), {}, {&value, 1}); }

Array evaluated(Op op, std::span<const Array> operands, Arg arg) {
  Graph graph;
  UOps sources;
  for (const Array& operand : operands) sources.push_back(graph.make(Op::Data, {}, operand));
  const UOp node = graph.make(op, sources, std::move(arg));
  if (element_count(node.shape()) > kMaxExampleSize) throw OutOfReach();
  return evaluate_tensor(node);
}

Scalar converted(Scalar value, DType type) { return apply(Op::Cast, type, {&value, 1}); }
bool is_less(Scalar a, Scalar b) { return apply(Op::Lt, DType::Bool, std::array{a, b}).bits() != 0; }

}  // namespace

Evaluation::Evaluation(const RuleInstance& instance, const Assignment& assignment)
    : instance_(instance), assignment_(assignment), counters_(instance.variables.size()) {}

Array Evaluation::value(const Term& term, std::vector<Step>* steps) {
  steps_ = steps;
  repeats_ = 0;
  lets_.clear();
  try {
    return tensor(term);
  } catch (const IndexOverflow&) {
    throw OutOfReach();
  }
}

bool Evaluation::guard_holds() {
  for (const Assigned& assigned : assignment_.variables) {
    if (assigned.lo && is_less(assigned.values[0], *assigned.lo)) return false;
    if (assigned.hi && is_less(*assigned.hi, assigned.values[0])) return false;
  }
  for (const int extent : extent_variables(instance_)) {
    if (assignment_.variables[extent].values[0].as_int() < 0) return false;
  }
  return std::ranges::all_of(instance_.guard, [&](const Term& clause) {
    if (clause.rank_class < 0) return scalar(clause).bits() != 0;
    return std::ranges::count(on_each_axis(clause, clause.rank_class), 0) == 0;
  });
}

Array Evaluation::tensor(const Term& term) {
  if (!is_tensor(term, instance_)) return array_of(scalar(term));
  Array result;
  if (is_variable(term)) {
    const Assigned& assigned = assignment_.variables[term.variable];
    result = array_of(term.dtype, assigned.shape, assigned.values);
  } else if (term.kind == Term::Kind::Move) {
    const std::array source = {tensor(term.operands[0])};
    result = evaluated(term.op, source, argument_of(term));
  } else {
    std::vector<Array> operands(term.operands.size());
    std::ranges::transform(term.operands, operands.begin(), [&](const Term& part) { return tensor(part); });
    result =
        evaluated(term.op, operands, term.op == Op::Cast || term.op == Op::Bitcast ? Arg(term.dtype) : Arg());
  }
  if (steps_ != nullptr) steps_->push_back({&term, {}, result, false});
  return result;
}

Arg Evaluation::argument_of(const Term& move) {
  const auto list = [&](size_t position) {
    return on_each_axis(move.operands[position].operands[0], move.operands[position].rank_class);
  };
  if (move.op == Op::Pad) return PadArg{list(1), list(2)};
  if (move.op == Op::Shrink) return ShrinkArg{list(1), list(2)};
  return list(1);
}

Ints Evaluation::on_each_axis(const Term& term, int rank_class) {
  Ints values;
  ++repeats_;
  for (axis_ = 0; axis_ < assignment_.ranks.at(rank_class); ++axis_) {
    values.push_back(static_cast<int64_t>(scalar(term).as_int()));
    // Beyond this, the evaluator would refuse a well-formed tensor for its size alone.
    if (values.back() > kMaxExampleSize) throw OutOfReach();
  }
  --repeats_;
  return values;
}

Scalar Evaluation::scalar(const Term& term) {
  std::vector<Scalar> operands;
  const Scalar result = computed(term, operands);
  if (steps_ != nullptr) steps_->push_back({&term, std::move(operands), array_of(result), repeats_ > 0});
  return result;
}

Scalar Evaluation::computed(const Term& term, std::vector<Scalar>& operands) {
  const auto index = [](int64_t value) { return Scalar::from_int(DType::Index, value); };
  switch (term.kind) {
    case Term::Kind::Literal: return term.value;
    case Term::Kind::Variable:
    case Term::Kind::Rest: {
      const Variable::Kind kind = instance_.variables[term.variable].kind;
      if (kind == Variable::Kind::Let) return defined(term.variable);
      if (kind == Variable::Kind::Counter) return index(counters_[term.variable]);
      return assignment_.variables[term.variable].values.at(kind == Variable::Kind::PerAxis ? axis_ : 0);
    }
    case Term::Kind::Lo: return assignment_.variables[term.variable].lo.value();
    case Term::Kind::Hi: return assignment_.variables[term.variable].hi.value();
    case Term::Kind::Dim: return index(assignment_.variables[term.variable].shape.at(axis_));
    case Term::Kind::Axis: return index(axis_);
    case Term::Kind::At: return element_at(term, operands.emplace_back(scalar(term.operands[0])).as_int());
    case Term::Kind::Reduction: return reduced(term);
    case Term::Kind::Apply:
      if (term.op == Op::Where) return scalar(term.operands[scalar(term.operands[0]).bits() != 0 ? 1 : 2]);
      operands.reserve(term.operands.size());
      for (const Term& operand : term.operands) operands.push_back(scalar(operand));
      return apply(term.op, term.dtype, operands);
    default: throw OutOfReach();
  }
}

Scalar Evaluation::defined(int variable) {
  lets_.resize(instance_.variables.size());
  std::optional<Scalar>& value = lets_[variable];
  if (!value) value = scalar(instance_.definition_of(variable));
  return *value;
}

Scalar Evaluation::element_at(const Term& term, Wide position) const {
  const Assigned& assigned = assignment_.variables[term.variable];
  if (instance_.variables[term.variable].kind == Variable::Kind::PerAxis) {
    if (position < 0 || position >= std::ssize(assigned.values)) throw OutOfReach();
    return assigned.values[position];
  }
  const auto found = std::ranges::find(assigned.positions, position);
  if (found == assigned.positions.end()) return Scalar::from_int(term.dtype, 0);
  return assigned.values[found - assigned.positions.begin()];
}

void Evaluation::iterate(const Term& reduction, const std::function<void()>& body) {
  const Wide extent = scalar(reduction.operands[0]).as_int();
  if (extent < 0) fail("the extent {} is negative", extent);
  if (extent > kMaxExampleSize - iterations_) throw OutOfReach();
  iterations_ += static_cast<int64_t>(extent);
  const int64_t outer = counters_[reduction.variable];
  ++repeats_;
  for (int64_t i = 0; i < extent; ++i) {
    counters_[reduction.variable] = i;
    body();
  }
  --repeats_;
  counters_[reduction.variable] = outer;
}

Scalar Evaluation::reduced(const Term& term) {
  if (term.reduction == ReduceKind::Dot) {
    const DType wide = accumulator_type(term);
    Scalar total = identity(term.reduction, wide);
    iterate(term, [&] {
      const std::array operands = {converted(scalar(term.operands[1]), wide),
                                   converted(scalar(term.operands[2]), wide), total};
      total = apply(Op::Fma, wide, operands);
    });
    return converted(total, term.dtype);
  }
  std::vector<Scalar> elements;
  iterate(term, [&] { elements.push_back(scalar(term.operands[1])); });
  const std::array source = {array_of(term.dtype, {std::ssize(elements)}, elements)};
  return evaluated(Op::Reduce, source, ReduceArg{term.reduction, {0}}).at(0);
}

}  // namespace tenet
