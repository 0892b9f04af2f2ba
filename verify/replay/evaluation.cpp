#include "verify/replay/evaluation.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>
#include <utility>

#include "ir/eval/arithmetic.h"
#include "ir/eval/compare.h"
#include "ir/eval/evaluator.h"
#include "verify/prover/reading.h"
#include "verify/prover/terms.h"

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

bool Evaluation::satisfies(std::span<const Term> guard) {
  for (const Assigned& assigned : assignment_.variables) {
    if (assigned.lo && is_less(assigned.values[0], *assigned.lo)) return false;
    if (assigned.hi && is_less(*assigned.hi, assigned.values[0])) return false;
  }
  for (const int extent : extent_variables(instance_)) {
    if (assignment_.variables[extent].values[0].as_int() < 0) return false;
  }
  return std::ranges::all_of(guard, [&](const Term& clause) {
    if (clause.rank_class < 0) return scalar(clause).bits() != 0;
    return std::ranges::count(on_each_axis(clause, clause.rank_class), 0) == 0;
  });
}

void Evaluation::expect_other_patterns() {
  for (const RuleOutput& other : instance_.others) value(other.pattern);
}

Array Evaluation::tensor(const Term& term) {
  if (!is_tensor(term, instance_)) return array_of(scalar(term));
  Array result;
  if (is_variable(term)) {
    const Assigned& assigned = assignment_.variables[term.variable];
    result = array_of(term.dtype, assigned.shape, assigned.values);
  } else if (term.kind == Term::Kind::Move) {
    std::array source = {tensor(term.operands[0])};
    if (!is_tensor(term.operands[0], instance_))
      source[0] = source[0].reshaped(Shape(assignment_.ranks.at(term.rank_class), 1));
    result = evaluated(term.op, source, argument_of(term));
  } else if (term.kind == Term::Kind::Call) {
    result = called(term);
  } else if (term.kind == Term::Kind::Direction) {
    result = Array(term.dtype, assignment_.variables[term.variable].shape);
    if (term.variable == instance_.pattern.operands[1].variable && direction_ < result.size())
      result.set(direction_, Scalar::from_int(term.dtype, 1));
  } else if (term.kind != Term::Kind::Apply) {
    result = term.kind == Term::Kind::Vjp ? adjoint(term) : along_axes(term);
  } else {
    std::vector<Array> operands(term.operands.size());
    std::ranges::transform(term.operands, operands.begin(), [&](const Term& part) { return tensor(part); });
    result =
        evaluated(term.op, operands, term.op == Op::Cast || term.op == Op::Bitcast ? Arg(term.dtype) : Arg());
  }
  if (steps_ != nullptr) steps_->push_back({&term, {}, result, false});
  return result;
}

Array Evaluation::called(const Term& call) {
  // A padded operand is stored, however little of it a window with a long stride reads.
  constexpr int64_t kWidestPadding = 16;
  std::vector<Array> tensors;
  for (const Term& operand : tensor_operands(call)) tensors.push_back(tensor(operand));
  NamedArg arg{call.callee->name};
  for (const Term& operand : std::span(call.operands).subspan(tensors.size())) {
    if (operand.kind != Term::Kind::List) {
      arg.attributes.push_back({static_cast<int64_t>(scalar(operand).as_int())});
      continue;
    }
    const Ints& list = arg.attributes.emplace_back(on_each_axis(operand.operands[0], operand.rank_class));
    if (std::ranges::any_of(list, [](int64_t entry) { return entry > kWidestPadding; })) throw OutOfReach();
  }
  return evaluated(Op::Named, tensors, std::move(arg));
}

Array Evaluation::along_axes(const Term& term) {
  const auto list = [&](const Term& of) { return on_each_axis(of.operands[0], of.rank_class); };
  std::vector<Array> operands;
  for (const Term& operand : std::span(term.operands).first(term.operands.size() - 1)) {
    if (operand.kind == Term::Kind::List && element_count(list(operand)) > kMaxExampleSize)
      throw OutOfReach();
    operands.push_back(operand.kind == Term::Kind::List ? Array(term.dtype, list(operand)) : tensor(operand));
  }
  Shape shape = operands[0].shape();
  if (term.kind == Term::Kind::Reduce) {
    ReduceArg reduce{term.reduction};
    const Ints marks = list(term.operands[1]);
    for (int64_t axis = 0; axis < std::ssize(marks); ++axis) {
      if (marks[axis] != 0) shape[reduce.axes.emplace_back(axis)] = 1;
    }
    return evaluated(Op::Reduce, operands, reduce).reshaped(shape);
  }
  const auto axis = static_cast<int64_t>(scalar(term.operands.back()).as_int());
  if (term.kind == Term::Kind::Gather) return evaluated(Op::Gather, operands, axis);
  if (term.kind == Term::Kind::Scatter) return evaluated(Op::Scatter, operands, axis);
  if (axis < 0 || axis >= std::ssize(shape)) fail("a tensor of rank {} has no axis {}", shape.size(), axis);
  if (term.kind == Term::Kind::Places) {
    for (int64_t i = 0; i < operands[0].size(); ++i)
      operands[0].set(i, Scalar::from_int(term.dtype, coordinates_of(i, shape)[axis]));
    return operands[0];
  }
  evaluated(Op::Scatter, operands, axis);  // a sum is well formed where a scatter is
  const Ints strides = row_major_strides(shape);
  for (int64_t i = 0; i < operands[1].size(); ++i) {
    const Wide place = operands[1].at(i).as_int();
    if (place < 0 || place >= shape[axis]) continue;
    Ints indices = coordinates_of(i, operands[1].shape());
    indices[axis] = static_cast<int64_t>(place);
    const int64_t offset = std::inner_product(indices.begin(), indices.end(), strides.begin(), int64_t{0});
    operands[0].set(offset,
                    apply(Op::Add, term.dtype, std::array{operands[0].at(offset), operands[2].at(i)}));
  }
  return operands[0];
}

// Each element is the cotangent's product with the tangent that the same element of the operand causes.
Array Evaluation::adjoint(const Term& vjp) {
  constexpr int64_t kMostDirections = 64;
  const Array cotangent = tensor(vjp.operands[2]);
  if (tensor(vjp.operands[0]).shape() != cotangent.shape()) fail("the cotangent has another shape");
  Array result(vjp.dtype, assignment_.variables[vjp.operands[1].variable].shape);
  if (result.size() > kMostDirections) throw OutOfReach();
  std::vector<Step>* const steps = std::exchange(steps_, nullptr);
  for (direction_ = 0; direction_ < result.size(); ++direction_) {
    const Array tangent = tensor(vjp.operands[3]);
    double total = 0;
    for (int64_t i = 0; i < tangent.size(); ++i)
      total += cotangent.at(i).as_double() * tangent.at(i).as_double();
    result.set(direction_, Scalar::from_double(vjp.dtype, total));
  }
  steps_ = steps;
  return result;
}

Ints Evaluation::list_of(int variable) const {
  const Assigned& assigned = assignment_.variables[variable];
  if (instance_.variables[variable].kind == Variable::Kind::Tensor) return assigned.shape;
  Ints entries;
  for (const Scalar value : assigned.values) entries.push_back(static_cast<int64_t>(value.as_int()));
  return entries;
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
    case Term::Kind::Dim: {
      const Shape& shape = assignment_.variables[term.variable].shape;
      const Wide axis = term.operands.empty() ? axis_ : scalar(term.operands[0]).as_int();
      if (axis < 0 || axis >= std::ssize(shape)) throw OutOfReach();
      return index(shape[static_cast<size_t>(axis)]);
    }
    case Term::Kind::Axis: return index(axis_);
    case Term::Kind::Rank: return index(std::ssize(list_of(term.variable)));
    case Term::Kind::Stride:
      return index(element_count(std::span<const int64_t>(list_of(term.variable)).subspan(axis_ + 1)));
    case Term::Kind::Inverse: {
      const Ints order = list_of(term.variable);
      if (!std::ranges::is_permutation(order, std::views::iota(int64_t{0}, std::ssize(order))))
        throw OutOfReach();
      return index(std::ranges::find(order, axis_) - order.begin());
    }
    case Term::Kind::Vjp:
      return apply(Op::Mul, term.dtype, std::array{scalar(term.operands[2]), scalar(term.operands[3])});
    case Term::Kind::At:
      for (const Term& operand : term.operands) operands.push_back(scalar(operand));
      return element_at(term, operands);
    case Term::Kind::Fold: return fold_value(term);
    case Term::Kind::Apply:
      if (term.op == Op::Where) return scalar(term.operands[scalar(term.operands[0]).bits() != 0 ? 1 : 2]);
      // As in `axis < 2 or s[axis - 2] == 1`, the second operand may have no value where the first decides.
      if (term.op == Op::Or && term.dtype == DType::Bool && term.rank_class >= 0)
        return scalar(term.operands[0]).bits() != 0 ? Scalar::from_bool(true) : scalar(term.operands[1]);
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

Scalar Evaluation::element_at(const Term& term, std::span<const Scalar> indices) const {
  const Assigned& assigned = assignment_.variables[term.variable];
  if (instance_.variables[term.variable].kind == Variable::Kind::PerAxis) {
    const Wide position = indices[0].as_int();
    if (position < 0 || position >= std::ssize(assigned.values)) throw OutOfReach();
    return assigned.values[position];
  }
  const auto found = std::ranges::find_if(assigned.positions, [&](const Ints& position) {
    return std::ranges::equal(position, indices,
                              [](int64_t one, Scalar index) { return one == index.as_int(); });
  });
  if (found == assigned.positions.end()) return Scalar::from_int(term.dtype, 0);
  return assigned.values[found - assigned.positions.begin()];
}

void Evaluation::iterate(const Term& fold, const std::function<void()>& body) {
  const Wide extent = scalar(fold.operands[0]).as_int();
  if (extent < 0) fail("the extent {} is negative", extent);
  if (extent > kMaxExampleSize - iterations_) throw OutOfReach();
  iterations_ += static_cast<int64_t>(extent);
  const int64_t outer = counters_[fold.variable];
  ++repeats_;
  for (int64_t i = 0; i < extent; ++i) {
    counters_[fold.variable] = i;
    body();
  }
  --repeats_;
  counters_[fold.variable] = outer;
}

Scalar Evaluation::fold_value(const Term& term) {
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
