#include "ir/core/typing.h"

#include <algorithm>
#include <array>

#include "ir/core/control.h"
#include "ir/core/places.h"
#include "ir/core/symbolic.h"
#include "ir/named/inlining.h"
#include "support/limits.h"

namespace tenet {
namespace {

using Sources = std::span<const UOp>;

template <class T>
const T& expect(Op op, const Arg& arg) {
  const T* value = std::get_if<T>(&arg);
  if (value == nullptr) fail("`{}` was given the wrong kind of argument", op);
  return *value;
}

/// This type under the sizes that all the nodes share, apart from those of rank 0.
TensorType shaped_like(Op op, Sources nodes, DType dtype) {
  TensorType type{dtype};
  for (const UOp node : nodes) {
    if (node.shape().empty()) continue;
    if (type.shape.empty()) {
      type = type_of(node);
    } else if (node.shape() != type.shape || (node.is_symbolic() ? node.sizes() : Sizes()) != type.sizes) {
      fail("`{}` needs operands of one shape, not {} and {}", op, to_string(type.all_sizes()),
           to_string(node.sizes()));
    }
  }
  type.dtype = dtype;
  return type;
}

TensorType declared(const auto& leaf) {
  TensorType type{leaf.dtype, leaf.shape, leaf.sizes};
  if (!leaf.sizes.empty() && type != TensorType::of_sizes(leaf.dtype, leaf.sizes))
    fail("{} are not the bounds of symbolic sizes {}", to_string(leaf.shape), to_string(leaf.sizes));
  return type;
}

TensorType leaf_type(Op op, const Arg& arg) {
  switch (op) {
    case Op::Const: return {expect<Scalar>(op, arg).dtype()};
    case Op::Param: {
      const auto& param = expect<ParamArg>(op, arg);
      if (param.is_state && !param.sizes.empty()) fail("the state `{}` needs fixed sizes", param.name);
      return declared(param);
    }
    case Op::Buffer: return declared(expect<BufferArg>(op, arg));
    case Op::Data: return type_of(expect<Array>(op, arg));
    case Op::Iota: return {expect<IotaArg>(op, arg).dtype, {expect<IotaArg>(op, arg).size}};
    case Op::Range: element_count(std::array{expect<RangeArg>(op, arg).extent}); return {DType::Index};
    case Op::Thread: {
      const auto& [id, count, role] = expect<RangeArg>(op, arg);
      if (role == Role::Lane ? count != kWarpLanes : role != Role::Warp || count < 1 || count > kWarpLanes)
        fail("a `thread` is one of {0} lanes, or one of at most {0} warps", kWarpLanes);
      return {DType::Index};
    }
    case Op::Barrier:
    case Op::Commit: expect<int64_t>(op, arg); return {};
    case Op::Wait:
      if (expect<Ints>(op, arg).size() != 2 || std::get<Ints>(arg)[1] < 0)
        fail("`wait` takes an id and a count");
      return {};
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
  return shaped_like(op, sources, elementwise_type(op, std::span(types).first(sources.size()), target));
}

/// Checks that `values` has one entry per axis of `from`, and that `valid(axis)` holds of each. If it does
/// not, `need_of(axis)` says what would make it.
void check_axes(Op op, const Sizes& from, const Sizes& values, const auto& valid,
                const std::function<SizeNeed(size_t)>& need_of = nullptr) {
  const auto message = [&] {
    return fmt::format("cannot {} a tensor of shape {} with {}{}", op, to_string(from), to_string(values),
                       all_fixed(from) && all_fixed(values) ? "" : " at every value of its sizes");
  };
  if (values.size() != from.size()) throw InputError(message());
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (values[axis].least() < 0) throw SizeError({SizeNeed::AtMost, 0, values[axis]}, message());
    if (values[axis].greatest() > kMaxElements) throw InputError(message());
    if (valid(axis)) continue;
    if (need_of) throw SizeError(need_of(axis), message());
    throw InputError(message());
  }
}

Sizes reordered_sizes(Op op, const Sizes& from, const Ints& values) {
  const auto valid = [&](size_t axis) {
    return op == Op::Flip ? values[axis] <= 1 : std::ranges::count(values, axis) == 1;
  };
  check_axes(op, from, sizes_of(values), valid);
  Sizes sizes = from;
  for (size_t axis = 0; op == Op::Permute && axis < from.size(); ++axis) sizes[axis] = from[values[axis]];
  return sizes;
}

/// Bounds are loose where a variable is squared, so a few values are also tried one by one.
bool fits_within(const Size& end, const Size& size) {
  constexpr int64_t kMostTried = 4096;
  if (never_exceeds(end, size)) return true;
  if (end.least() > size.greatest()) return false;
  const Size room = size - end;
  const std::vector<SizeVar> variables = room.variables();
  int64_t count = 1;
  for (const auto& [name, least, greatest] : variables) {
    if (greatest - least >= kMostTried / count) return false;
    count *= greatest - least + 1;
  }
  SizeValues values;
  for (int64_t number = 0; number < count; ++number) {
    for (int64_t rest = number; const auto& [name, least, greatest] : variables) {
      values[name] = least + rest % (greatest - least + 1);
      rest /= greatest - least + 1;
    }
    if (room.at(values) < 0) return false;
  }
  return true;
}

Sizes moved_sizes(Op op, const Sizes& from, const Arg& arg) {
  if (op == Op::Permute || op == Op::Flip) return reordered_sizes(op, from, expect<Ints>(op, arg));
  const SizeLists lists = size_lists(op, arg);
  const Sizes& first = lists.front();
  const Sizes& last = lists.back();
  const auto any = [](size_t /*axis*/) { return true; };
  switch (op) {
    case Op::Pad: {
      check_axes(op, from, first, any);
      check_axes(op, from, last, any);
      Sizes sizes = from;
      for (size_t axis = 0; axis < from.size(); ++axis) sizes[axis] = first[axis] + from[axis] + last[axis];
      return sizes;
    }
    case Op::Shrink:
      check_axes(op, from, first, any);
      check_axes(
          op, from, last, [&](size_t axis) { return fits_within(first[axis] + last[axis], from[axis]); },
          [&](size_t axis) { return SizeNeed{SizeNeed::AtMost, first[axis] + last[axis], from[axis]}; });
      return last;
    case Op::Expand:
      check_axes(
          op, from, last, [&](size_t axis) { return from[axis] == 1 || from[axis] == last[axis]; },
          [&](size_t axis) { return SizeNeed{SizeNeed::Equal, from[axis], last[axis]}; });
      return last;
    default:
      if (std::ranges::none_of(last, is_unbounded)) element_count(bounds_of(last));
      if (product_of(last) != product_of(from)) {
        fail_for_want_of({SizeNeed::Equal, product_of(last), product_of(from)},
                         "cannot reshape a tensor of shape {} to {}", to_string(from), to_string(last));
      }
      return last;
  }
}

void check_has_axis(UOp tensor, int64_t axis) {
  if (axis < 0 || axis >= std::ssize(tensor.shape())) fail("{} has no axis {}", type_of(tensor), axis);
}

TensorType indexed_type(Op op, Sources sources, int64_t axis) {
  const UOp tensor = sources[0];
  const UOp positions = sources[1];
  check_has_axis(tensor, axis);
  if (!is_machine_int(positions.dtype())) fail("`{}` needs integer positions, not {}", op, positions.dtype());
  Sizes expected = tensor.sizes();
  if (positions.shape().size() == expected.size()) expected[axis] = positions.sizes()[axis];
  if (positions.sizes() != expected) {
    fail("`{}` needs positions shaped like {} apart from axis {}, not {}", op, to_string(tensor.sizes()),
         axis, to_string(positions.sizes()));
  }
  TensorType picked = TensorType::of_sizes(tensor.dtype(), expected);
  if (op == Op::Gather) return picked;
  if (type_of(sources[2]) != picked)
    fail("`scatter` needs updates of {}, not {}", picked, type_of(sources[2]));
  return type_of(tensor);
}

TensorType put_type(UOp tensor, UOp positions, UOp values) {
  if (positions.dtype() != DType::I64) fail("`put` needs positions of i64, not {}", positions.dtype());
  const TensorType placed = TensorType::of_sizes(tensor.dtype(), positions.sizes());
  if (type_of(values) != placed) fail("`put` needs values of {}, not {}", placed, type_of(values));
  return type_of(tensor);
}

TensorType annotated_type(Op op, UOp tensor, const Arg& arg) {
  if (op == Op::Detach) {
    expect<std::monostate>(op, arg);
    return type_of(tensor);
  }
  const Ints& devices = op == Op::Shard ? expect<ShardArg>(op, arg).devices : expect<Ints>(op, arg);
  const auto is_valid = [&](int64_t device) {
    return device >= 0 && device < kMaxDevices && std::ranges::count(devices, device) == 1;
  };
  if (devices.empty() || !std::ranges::all_of(devices, is_valid))
    fail("`{}` needs distinct devices from 0 to {}, not {}", op, kMaxDevices - 1, to_string(devices));
  if (op == Op::Shard) {
    const int64_t axis = std::get<ShardArg>(arg).axis;
    check_has_axis(tensor, axis);
    if (!tensor.sizes()[axis].is_fixed())
      fail("cannot shard axis {} of {}: its size is symbolic", axis, type_of(tensor));
  }
  return type_of(tensor);
}

/// `check_stage` checks the arguments against the body, since that takes a walk of the body.
TensorType result_type(UOp function, int64_t result) {
  if (function.op() != Op::Sink || result < 0 || result >= std::ssize(function.arg_as<Names>()))
    fail("`call` needs a function that has a result {}", result);
  return type_of(function[result]);
}

TensorType measure_type(UOp count, const VarArg& size) {
  if (type_of(count) != TensorType{DType::I64})
    fail("the size `{}` must be computed as i64[], not {}", size.name, type_of(count));
  if (size.dtype != DType::I64 || !size.min || !size.max) fail("the size `{}` needs bounds", size.name);
  return type_of(count);
}

void check_reducible(ReduceKind kind, DType type) {
  const Op step = kind == ReduceKind::Dot ? Op::Fma : combiner(kind);
  const bool has_identity = type != DType::Index || (step != Op::Max && step != Op::Min);
  if (!accepts(step, type) || !has_identity) fail("`{}` is not defined on {}", kind, type);
}

TensorType reduced_type(UOp tensor, const ReduceArg& reduce) {
  if (reduce.kind == ReduceKind::Dot) fail("`dot` takes two operands, so it cannot reduce one tensor");
  check_reducible(reduce.kind, tensor.dtype());
  Sizes shape = tensor.sizes();
  int64_t limit = std::ssize(shape);
  for (auto axis = reduce.axes.rbegin(); axis != reduce.axes.rend(); limit = *axis++) {
    if (*axis < 0 || *axis >= limit) {
      fail("{} are not ascending axes of {}", to_string(reduce.axes), type_of(tensor));
    }
    shape.erase(shape.begin() + *axis);
  }
  return TensorType::of_sizes(tensor.dtype(), shape);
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
  return shaped_like(Op::Fold, values, type);
}

TensorType pointer_type(Op op, Sources sources, const Arg& arg) {
  check_each(op, leading(op, sources, 1), "a buffer", op == Op::Index ? is_place : is_buffer);
  const UOp buffer = sources[0];
  const Sources indices = sources.subspan(1);
  check_each(op, indices, "an integer", [](UOp node) { return is_integer(node.dtype()); });
  if (op == Op::Index && indices.size() > buffer.shape().size()) {
    fail("{} takes {} indices, not {}", type_of(buffer), buffer.shape().size(), indices.size());
  }
  const Shape shape = shaped_like(op, indices, DType::Index).shape;
  if (op == Op::Index && indices.size() < buffer.shape().size()) {
    if (!shape.empty()) fail("{} takes {} indices, or fewer scalars", type_of(buffer), buffer.shape().size());
    const Sizes all = buffer.sizes();
    return TensorType::of_sizes(buffer.dtype(), {all.begin() + std::ssize(indices), all.end()});
  }
  const int64_t run = op == Op::Address ? expect<int64_t>(op, arg) : 1;
  if (run < 1 || (run > 1 && shape.size() > 1))
    fail("a run of {} cannot start at {}", run, type_of(sources[1]));
  return {buffer.dtype(), run > 1 ? Shape{element_count(Shape{element_count(shape), run})} : shape};
}

TensorType access_type(Op op, Sources sources) {
  check_each(op, sources.first(1), "an address",
             [](UOp node) { return is_place(node) || node.op() == Op::Address; });
  check_each(op, sources.last(1), "a bool gate", [](UOp node) { return node.dtype() == DType::Bool; });
  TensorType accessed = shaped_like(op, sources, sources[0].dtype());
  if (op == Op::Load) return accessed;
  if (sources[1].dtype() != accessed.dtype) fail("cannot store {} in {}", sources[1].dtype(), accessed.dtype);
  return {};
}

TensorType shuffle_type(UOp value, int64_t distance) {
  if (value.dtype() == DType::Void || value.dtype() == DType::Index || distance < 1 || distance >= kWarpLanes)
    fail("`shuffle` takes a value of a machine type, and a distance below {}", kWarpLanes);
  return type_of(value);
}

bool are_lane_loops(Sources nodes) {
  const auto is_loop = [](UOp node, int64_t extent) {
    return node.op() == Op::Range && node.extent() == extent;
  };
  return nodes.size() == 2 && is_loop(nodes[0], 8) && is_loop(nodes[1], 4);
}

TensorType mma_type(Sources sources) {
  const DType half = leading(Op::Mma, sources, 3)[0].dtype();
  if (!is_half(half) || type_of(sources[0]) != TensorType{half, {8}} ||
      type_of(sources[1]) != TensorType{half, {4}})
    fail("`mma` starts with vectors of 8 and of 4 halves");
  const TensorType sums{DType::F32, {4}};
  if (sources.size() == 3 ? type_of(sources[2]) != sums : !are_lane_loops(sources.subspan(2)))
    fail("`mma` ends with {}, or with loops of 8 and of 4 trips", sums);
  return sums;
}

TensorType fragment_type(Sources sources, const Ints& arg) {
  const UOp row = leading(Op::Fragment, sources, 1)[0];
  if (!is_half(row.dtype()) || row.shape() != Shape{8} ||
      (sources.size() > 1 && !are_lane_loops(sources.subspan(1))))
    fail("`fragment` takes a vector of 8 halves and, in a kernel, loops of 8 and of 4 trips");
  if (arg.size() != 2 || (arg[0] != 2 && arg[0] != 4) || (arg[1] != 0 && arg[1] != 1))
    fail("`fragment` takes 2 or 4 matrices, and 1 or 0 for whether to transpose them");
  return {row.dtype(), {2 * arg[0]}};
}

void check_stage_layout(const Ints& layout, UOp buffer) {
  if (layout.size() != 2 || layout[0] < 1 || layout[1] < 0 || (layout[1] > 0 && buffer.shape().empty()))
    fail("a `stage` may name its slots, and the unused elements after each row");
}

TensorType structure_type(Op op, Sources sources, const Arg& arg) {
  switch (op) {
    case Op::Stage:
      check_effects(op, sources.last(1));
      if (arg != Arg()) check_stage_layout(expect<Ints>(op, arg), sources[0]);
      [[fallthrough]];
    case Op::After:
      check_each(op, leading(op, sources, 1), "a buffer", op == Op::Stage ? is_place : is_buffer);
      return type_of(sources[0]);
    case Op::Prefetch:
      check_each(op, leading(op, sources, 1), "an address",
                 [](UOp node) { return node.op() == Op::Address; });
      if (sources.size() > 2) fail("`prefetch` takes an address and at most one value");
      return sources.size() == 2 ? type_of(sources[1]) : TensorType();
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
      if (const auto* result = std::get_if<int64_t>(&arg))
        return result_type(leading(op, sources, 1)[0], *result);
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
  if (has_flag(op, Annotation)) return annotated_type(op, sources[0], arg);
  if (has_flag(op, View) || op == Op::Pad)
    return TensorType::of_sizes(sources[0].dtype(), moved_sizes(op, sources[0].sizes(), arg));
  switch (op) {
    case Op::Gather:
    case Op::Scatter: return indexed_type(op, sources, expect<int64_t>(op, arg));
    case Op::Put: return put_type(sources[0], sources[1], sources[2]);
    case Op::Named: return named_type(expect<NamedArg>(op, arg), sources);
    case Op::Scan:
    case Op::While: {
      const LoopCall loop(op, sources, arg);
      return loop.result_type(std::get<Ints>(arg)[0]);
    }
    case Op::Branch: return result_type(BranchCall(sources).if_true, expect<int64_t>(op, arg));
    case Op::Measure: return measure_type(sources[0], expect<VarArg>(op, arg));
    case Op::Let:
      check_each(op, leading(op, sources, 2).first(1), "a size",
                 [](UOp node) { return node.op() == Op::Measure; });
      return type_of(sources.back());
    case Op::Reduce: return reduced_type(sources[0], expect<ReduceArg>(op, arg));
    case Op::Fold: return fold_type(sources, expect<ReduceKind>(op, arg));
    case Op::Index:
    case Op::Address: return pointer_type(op, sources, arg);
    case Op::Load:
    case Op::Store:
    case Op::AsyncStore: return access_type(op, sources);
    case Op::Shuffle: return shuffle_type(sources[0], expect<int64_t>(op, arg));
    case Op::Mma: return mma_type(sources);
    case Op::Fragment: return fragment_type(sources, expect<Ints>(op, arg));
    default: return structure_type(op, sources, arg);
  }
}

}  // namespace

TensorType TensorType::of_sizes(DType dtype, Sizes sizes) {
  if (all_fixed(sizes)) return {dtype, bounds_of(sizes)};
  if (std::ranges::any_of(sizes, [](const Size& size) { return size.least() < 0; }))
    fail("the shape {} may have a negative size", to_string(sizes));
  return {dtype, bounds_of(sizes), std::move(sizes)};
}

std::string format_as(const TensorType& type) {
  return fmt::format("{}{}", type.dtype, to_string(type.all_sizes()));
}

TensorType infer_type(Op op, std::span<const UOp> sources, const Arg& arg) {
  const int arity = info(op).arity;
  if (arity >= 0 && sources.size() != arity)
    fail("`{}` takes {} operand(s), not {}", op, arity, sources.size());
  TensorType type = unchecked_type(op, sources, arg);
  check_rank(type.shape.size());
  if (std::ranges::none_of(type.sizes, is_unbounded)) element_count(type.shape);
  return type;
}

bool is_buffer(UOp node) {
  const Op op = node.op();
  return op == Op::Buffer || op == Op::Param || op == Op::Data || op == Op::Stage || op == Op::After;
}

bool in_space(UOp node, Space space) {
  return node.op() == Op::Buffer && node.arg_as<BufferArg>().space == space;
}

UOp storage_of(UOp buffer) {
  while (buffer.op() == Op::After || buffer.op() == Op::Stage) buffer = buffer[0];
  return buffer;
}

bool is_state(UOp node) { return node.op() == Op::Param && node.arg_as<ParamArg>().is_state; }

}  // namespace tenet
