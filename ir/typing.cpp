#include "ir/typing.h"

#include <algorithm>
#include <array>

namespace tenet {
namespace {

using Sources = std::span<const UOp>;

template <class T>
const T& expect(Op op, const Arg& arg) {
  const T* value = std::get_if<T>(&arg);
  if (value == nullptr) fail("`{}` was given the wrong kind of argument", op);
  return *value;
}

/// The shape that all the nodes share, apart from those of rank 0.
Shape common_shape(Op op, Sources nodes) {
  Shape shape;
  for (const UOp node : nodes) {
    if (node.shape().empty() || node.shape() == shape) continue;
    if (!shape.empty()) {
      fail("`{}` needs operands of one shape, not {} and {}", op, to_string(shape), to_string(node.shape()));
    }
    shape = node.shape();
  }
  return shape;
}

TensorType leaf_type(Op op, const Arg& arg) {
  const auto declared = [](const auto& leaf) { return TensorType{leaf.dtype, leaf.shape}; };
  switch (op) {
    case Op::Const: return {expect<Scalar>(op, arg).dtype()};
    case Op::Param: return declared(expect<ParamArg>(op, arg));
    case Op::Buffer: return declared(expect<BufferArg>(op, arg));
    case Op::Data: return type_of(expect<Array>(op, arg));
    case Op::Iota: return {expect<IotaArg>(op, arg).dtype, {expect<IotaArg>(op, arg).size}};
    case Op::Range: element_count(std::array{expect<RangeArg>(op, arg).extent}); return {DType::Index};
    default: {
      const auto& var = expect<VarArg>(op, arg);
      if ((var.min || var.max) && !is_integer(var.dtype)) fail("only an integer variable can have bounds");
      const Facts facts = Facts::between(var.dtype, var.min.value_or(INT64_MIN), var.max.value_or(INT64_MAX));
      if (facts.lo > facts.hi) fail("no {} lies within the bounds of `{}`", var.dtype, var.name);
      return {var.dtype};
    }
  }
}

TensorType elementwise(Op op, Sources sources, const Arg& arg) {
  std::array<DType, 3> types{};
  std::ranges::transform(sources, types.begin(), &UOp::dtype);
  DType target = DType::Void;
  if (op == Op::Cast || op == Op::Bitcast) {
    target = expect<DType>(op, arg);
  } else {
    expect<std::monostate>(op, arg);
  }
  return {elementwise_type(op, std::span(types).first(sources.size()), target), common_shape(op, sources)};
}

/// Checks that `values` has one entry per axis of `from`, and that `valid(axis)` holds of each.
void check_axes(Op op, const Shape& from, const Ints& values, const auto& valid) {
  bool ok = values.size() == from.size();
  for (size_t axis = 0; ok && axis < from.size(); ++axis) {
    ok = values[axis] >= 0 && values[axis] <= kMaxElements && valid(axis);
  }
  if (!ok) fail("cannot {} a tensor of shape {} with {}", op, to_string(from), to_string(values));
}

Shape moved_shape(Op op, const Shape& from, const Arg& arg) {
  const auto any = [](size_t /*axis*/) { return true; };
  Shape shape = from;
  if (op == Op::Pad) {
    const auto& pad = expect<PadArg>(op, arg);
    check_axes(op, from, pad.before, any);
    check_axes(op, from, pad.after, any);
    for (size_t axis = 0; axis < from.size(); ++axis) shape[axis] += pad.before[axis] + pad.after[axis];
    return shape;
  }
  if (op == Op::Shrink) {
    const auto& box = expect<ShrinkArg>(op, arg);
    check_axes(op, from, box.start, any);
    check_axes(op, from, box.size,
               [&](size_t axis) { return box.start[axis] + box.size[axis] <= from[axis]; });
    return box.size;
  }
  const Ints& values = expect<Ints>(op, arg);
  switch (op) {
    case Op::Reshape:
      if (element_count(values) != element_count(from)) {
        fail("cannot reshape a tensor of shape {} to {}", to_string(from), to_string(values));
      }
      return values;
    case Op::Expand:
      check_axes(op, from, values,
                 [&](size_t axis) { return from[axis] == 1 || from[axis] == values[axis]; });
      return values;
    case Op::Flip: check_axes(op, from, values, [&](size_t axis) { return values[axis] <= 1; }); return from;
    default:
      check_axes(op, from, values, [&](size_t axis) { return std::ranges::count(values, axis) == 1; });
      for (size_t axis = 0; axis < from.size(); ++axis) shape[axis] = from[values[axis]];
      return shape;
  }
}

TensorType indexed_type(Op op, Sources sources, int64_t axis) {
  const UOp tensor = sources[0];
  const UOp positions = sources[1];
  if (axis < 0 || axis >= std::ssize(tensor.shape())) fail("{} has no axis {}", type_of(tensor), axis);
  if (!is_machine_int(positions.dtype())) fail("`{}` needs integer positions, not {}", op, positions.dtype());
  Shape expected = tensor.shape();
  if (positions.shape().size() == expected.size()) expected[axis] = positions.shape()[axis];
  if (positions.shape() != expected) {
    fail("`{}` needs positions shaped like {} apart from axis {}, not {}", op, to_string(tensor.shape()),
         axis, to_string(positions.shape()));
  }
  TensorType picked{tensor.dtype(), expected};
  if (op == Op::Gather) return picked;
  if (type_of(sources[2]) != picked)
    fail("`scatter` needs updates of {}, not {}", picked, type_of(sources[2]));
  return type_of(tensor);
}

void check_reducible(ReduceKind kind, DType type) {
  const Op step = kind == ReduceKind::Dot ? Op::Fma : combiner(kind);
  const bool has_identity = type != DType::Index || (step != Op::Max && step != Op::Min);
  if (!accepts(step, type) || !has_identity) fail("`{}` is not defined on {}", kind, type);
}

TensorType reduced_type(UOp tensor, const ReduceArg& reduce) {
  if (reduce.kind == ReduceKind::Dot) fail("`dot` takes two operands, so it cannot reduce one tensor");
  check_reducible(reduce.kind, tensor.dtype());
  Shape shape = tensor.shape();
  int64_t limit = std::ssize(shape);
  for (auto axis = reduce.axes.rbegin(); axis != reduce.axes.rend(); limit = *axis++) {
    if (*axis < 0 || *axis >= limit) {
      fail("{} are not ascending axes of {}", to_string(reduce.axes), type_of(tensor));
    }
    shape.erase(shape.begin() + *axis);
  }
  return {tensor.dtype(), shape};
}

void check_each(Op op, Sources nodes, std::string_view wanted, const auto& valid) {
  for (const UOp node : nodes) {
    if (!valid(node)) fail("`{}` needs {}, not a `{}` of {}", op, wanted, node.op(), type_of(node));
  }
}

/// The first `count` sources.
Sources leading(Op op, Sources sources, size_t count) {
  if (sources.size() < count) fail("`{}` takes at least {} operand(s)", op, count);
  return sources.first(count);
}

void check_ranges(Op op, Sources nodes) {
  check_each(op, nodes, "distinct ranges",
             [&](UOp node) { return node.op() == Op::Range && std::ranges::count(nodes, node) == 1; });
}

void check_effects(Op op, Sources nodes) {
  check_each(op, nodes, "an effect", [](UOp node) { return node.dtype() == DType::Void; });
}

TensorType fold_type(Sources sources, ReduceKind kind) {
  const Sources values = leading(Op::Fold, sources, 1 + operand_count(kind));
  const DType type = values[0].dtype();
  check_reducible(kind, type);
  check_each(Op::Fold, values, "operands of one type", [&](UOp node) { return node.dtype() == type; });
  check_ranges(Op::Fold, sources.subspan(values.size()));
  return {type, common_shape(Op::Fold, values)};
}

TensorType pointer_type(Op op, Sources sources, const Arg& arg) {
  check_each(op, leading(op, sources, 1), "a buffer", is_buffer);
  const UOp buffer = sources[0];
  const Sources indices = sources.subspan(1);
  check_each(op, indices, "an integer", [](UOp node) { return is_integer(node.dtype()); });
  if (op == Op::Index && indices.size() != buffer.shape().size()) {
    fail("{} takes {} indices, not {}", type_of(buffer), buffer.shape().size(), indices.size());
  }
  const Shape shape = common_shape(op, indices);
  const int64_t run = op == Op::Address ? expect<int64_t>(op, arg) : 1;
  if (run < 1 || (run > 1 && !shape.empty()))
    fail("a run of {} cannot start at {}", run, type_of(sources[1]));
  return {buffer.dtype(), run > 1 ? Shape{run} : shape};
}

TensorType access_type(Op op, Sources sources) {
  check_each(op, sources.first(1), "an address",
             [](UOp node) { return node.op() == Op::Index || node.op() == Op::Address; });
  check_each(op, sources.last(1), "a bool gate", [](UOp node) { return node.dtype() == DType::Bool; });
  TensorType accessed{sources[0].dtype(), common_shape(op, sources)};
  if (op == Op::Load) return accessed;
  if (sources[1].dtype() != accessed.dtype) fail("cannot store {} in {}", sources[1].dtype(), accessed.dtype);
  return {};
}

TensorType structure_type(Op op, Sources sources, const Arg& arg) {
  switch (op) {
    case Op::Stage: check_effects(op, sources.last(1)); [[fallthrough]];
    case Op::After:
      check_each(op, leading(op, sources, 1), "a buffer", is_buffer);
      return type_of(sources[0]);
    case Op::End:
      check_effects(op, leading(op, sources, 1));
      check_ranges(op, sources.subspan(1));
      break;
    case Op::Group: check_effects(op, sources); break;
    case Op::If:
      check_each(op, sources, "one bool", [](UOp node) { return type_of(node) == TensorType{DType::Bool}; });
      break;
    case Op::EndIf: check_each(op, sources, "a `when`", [](UOp node) { return node.op() == Op::If; }); break;
    case Op::Call:
      check_each(op, leading(op, sources, 1), "a kernel", [](UOp node) { return node.op() == Op::Sink; });
      check_each(op, sources.subspan(1), "a buffer", is_buffer);
      break;
    case Op::Sink: {
      const Names& names = expect<Names>(op, arg);
      if (names.empty()) check_effects(op, sources);
      if (!names.empty() && names.size() != sources.size()) fail("`sink` needs one name for each result");
      break;
    }
    default: break;
  }
  return {};
}

TensorType unchecked_type(Op op, Sources sources, const Arg& arg) {
  if (info(op).arity == 0) return leaf_type(op, arg);
  if (has_flag(op, Elementwise)) return elementwise(op, sources, arg);
  if (has_flag(op, View) || op == Op::Pad)
    return {sources[0].dtype(), moved_shape(op, sources[0].shape(), arg)};
  switch (op) {
    case Op::Gather:
    case Op::Scatter: return indexed_type(op, sources, expect<int64_t>(op, arg));
    case Op::Reduce: return reduced_type(sources[0], expect<ReduceArg>(op, arg));
    case Op::Fold: return fold_type(sources, expect<ReduceKind>(op, arg));
    case Op::Index:
    case Op::Address: return pointer_type(op, sources, arg);
    case Op::Load:
    case Op::Store: return access_type(op, sources);
    default: return structure_type(op, sources, arg);
  }
}

}  // namespace

std::string format_as(const TensorType& type) {
  return fmt::format("{}{}", type.dtype, to_string(type.shape));
}

TensorType infer_type(Op op, std::span<const UOp> sources, const Arg& arg) {
  const int arity = info(op).arity;
  if (arity >= 0 && sources.size() != arity)
    fail("`{}` takes {} operand(s), not {}", op, arity, sources.size());
  TensorType type = unchecked_type(op, sources, arg);
  element_count(type.shape);
  return type;
}

bool is_buffer(UOp node) {
  const Op op = node.op();
  return op == Op::Buffer || op == Op::Param || op == Op::Data || op == Op::Stage || op == Op::After;
}

}  // namespace tenet
