#include "ir/eval/machine.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/core/pitch.h"
#include "ir/core/places.h"
#include "ir/core/typing.h"
#include "ir/eval/arithmetic.h"
#include "ir/eval/columns.h"
#include "ir/eval/evaluator.h"
#include "ir/eval/positions.h"
#include "ir/text/text.h"

namespace tenet::eval {
namespace {

size_t lane_count(UOp node) { return element_count(node.shape()); }

}  // namespace

std::shared_ptr<Memory> Memory::holding(const Array& array) {
  return std::make_shared<Memory>(Memory{array, std::vector(array.size(), true)});
}

std::shared_ptr<Memory> Memory::unwritten(UOp buffer) {
  const Array array(buffer.dtype(), buffer.shape());
  return std::make_shared<Memory>(Memory{array, std::vector(array.size(), false)});
}

void Machine::execute(UOp node) {
  switch (node.op()) {
    case Op::Buffer: memory(node) = allocate(node); return;
    case Op::After: memory(node) = memory(node[0]); return;
    case Op::Store:
    case Op::AsyncStore: return store(node);
    case Op::Prefetch:
      if (node.dtype() != DType::Void) lanes(node) = Lanes(lanes(node[1]));
      return;
    case Op::Range:
    case Op::Barrier:
    case Op::Commit:
    case Op::Wait:
    case Op::Index:
    case Op::Address:
    case Op::Group:
    case Op::Sink: return;
    default: {
      if (is_place(node)) return;
      Lanes& result = lanes(node);
      result.resize(lane_count(node));
      for (size_t i = 0; i < result.size(); ++i) result[i] = lane_value(node, i);
    }
  }
}

Scalar Machine::lane_value(UOp node, size_t position) {
  if (is_movement(node)) {
    const std::optional<int64_t> source = source_position(node, static_cast<int64_t>(position));
    return source ? lanes(node[0])[*source] : Scalar::from_int(node.dtype(), 0);
  }
  switch (node.op()) {
    case Op::Const: return node.value();
    case Op::Iota: return Scalar::from_int(node.dtype(), position);
    case Op::Reduce: return reduce(node, position);
    case Op::Load: return load(node, position);
    case Op::Var: {
      const auto& [name, type, least, greatest] = node.arg_as<VarArg>();
      if (name == kCoreId) return Scalar::from_int(type, core_id_);
      // Memory here is laid out for the bounds.
      if (is_pitch(name) && greatest) return Scalar::from_int(type, *greatest);
      const auto found = sizes_.find(name);
      if (found == sizes_.end()) fail("the variable `{}` has no value", name);
      return Scalar::from_int(node.dtype(), found->second);
    }
    default: {
      std::array<Scalar, 3> operands;
      std::ranges::transform(node.sources(), operands.begin(),
                             [&](UOp x) { return lane(lanes(x), position); });
      return apply(node.op(), node.dtype(), std::span(operands).first(node.sources().size()));
    }
  }
}

Scalar Machine::reduce(UOp node, size_t position) {
  const ReduceKind kind = node.arg_as<ReduceArg>().kind;
  const DType type = accumulator_type(node);
  Scalar total = identity(kind, type);
  for (const int64_t term : reduced_positions(node, static_cast<int64_t>(position)))
    total = apply(combiner(kind), type, std::array{total, converted(lanes(node[0])[term], type)});
  return converted(total, node.dtype());
}

Scalar Machine::load(UOp node, size_t position) {
  const std::optional<int64_t> element = touched(node, position);
  if (!element) return Scalar::from_int(node.dtype(), 0);
  const Memory& from = *memory(buffer_beneath(node[0]));
  if (!from.written[*element]) {
    // Beyond the live sizes a stage need not be filled, so this is a value that would spoil a result.
    const UOp buffer = storage_of(buffer_beneath(node[0]));
    if (!sizes_.empty() && (in_space(buffer, Space::Local) || in_space(buffer, Space::Shared)))
      return is_float(node.dtype()) ? Scalar::from_double(node.dtype(), NAN)
                                    : Scalar::from_int(node.dtype(), 0x5d);
    fail<InternalError>("{} reads element {}, which was never written", print_expression(node), *element);
  }
  return from.array.at(*element);
}

void Machine::store(UOp node) {
  size_t count = 1;
  for (const UOp source : node.sources()) {
    if (!source.shape().empty()) count = lane_count(source);
  }
  Memory& to = *memory(buffer_beneath(node[0]));
  for (size_t i = 0; i < count; ++i) {
    const std::optional<int64_t> element = touched(node, i);
    if (!element) continue;
    to.array.set(*element, lane(lanes(node[1]), i));
    to.written[*element] = true;
  }
}

std::shared_ptr<Memory> Machine::allocate(UOp buffer) const {
  const auto& arg = buffer.arg_as<BufferArg>();
  if (arg.space != Space::Argument) return Memory::unwritten(buffer);
  if (arg.id >= std::ssize(arguments_)) fail<InternalError>("the kernel was given no argument {}", arg.id);
  const Array& given = arguments_[arg.id]->array;
  if (given.dtype() != arg.dtype || given.size() != element_count(arg.shape)) {
    fail<InternalError>("the kernel's argument {} is {}, not {}", arg.id, type_of(buffer), type_of(given));
  }
  return arguments_[arg.id];
}

std::optional<int64_t> Machine::touched(UOp access, size_t position) {
  if (lane(lanes(access.sources().back()), position).bits() == 0) return std::nullopt;
  const UOp place = access[0];
  if (place.op() != Op::Address)
    return element_of(place, place.shape().empty() ? 0 : static_cast<int64_t>(position));
  const auto run = static_cast<size_t>(place.arg_as<int64_t>());
  const Wide element = lane(lanes(place[1]), position / run).as_int() + position % run;
  if (element < 0 || element >= memory(place[0])->array.size()) {
    fail<InternalError>("{} is out of bounds: element {} of {}", print_expression(place), element,
                        type_of(place[0]));
  }
  return element;
}

std::optional<int64_t> Machine::element_of(UOp place, int64_t position) {
  for (; place.op() != Op::Buffer; place = place[0]) {
    if (is_movement(place)) {
      const std::optional<int64_t> source = source_position(place, position);
      if (!source) return std::nullopt;
      position = *source;
    } else if (place.op() == Op::Index) {
      const Shape& shape = place[0].shape();
      const size_t given = place.sources().size() - 1;
      int64_t leading = 0;
      for (size_t axis = 0; axis < given; ++axis) {
        const Wide index = lane(lanes(place[axis + 1]), position).as_int();
        if (index < 0 || index >= shape[axis]) return std::nullopt;
        leading = leading * shape[axis] + static_cast<int64_t>(index);
      }
      position = given == shape.size() ? leading : leading * element_count(place.shape()) + position;
    }
  }
  return position;
}

}  // namespace tenet::eval
