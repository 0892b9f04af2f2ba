#include "fuzz/outside/portable.h"

#include <algorithm>
#include <cmath>

#include "front/onnx/export.h"
#include "ir/core/build.h"
#include "ir/core/places.h"
#include "ir/core/traverse.h"
#include "ir/eval/evaluator.h"

namespace tenet::fuzz {
namespace {

UOp real(UOp x) { return cast(x, DType::F64); }
UOp number(UOp like, double value) { return like.graph().constant(Scalar::from_double(DType::F64, value)); }
UOp at_least(UOp x, double bound) { return binary(Op::Le, number(x, bound), real(x)); }
UOp below(UOp x, double bound) { return binary(Op::Lt, real(x), number(x, bound)); }

/// Whether a real value, give or take its rounding, is one of the type's.
UOp fits(UOp value, DType type) {
  const double margin = bit_width(type) == 64 ? 1 - 1e-9 : 1;
  return at_least(value, static_cast<double>(min_value(type)) * margin) &
         below(value, (static_cast<double>(max_value(type)) + 1) * margin);
}

/// A bool that must be true in every element. Null if the node is always specified.
UOp requirement_of(UOp node) {
  const Op op = node.op();
  const DType type = node.dtype();
  if (op == Op::Gather)
    return at_least(node[1], 0) &
           below(node[1], static_cast<double>(node[0].shape()[node.arg_as<int64_t>()]));
  if (is_float(type)) {
    if (is_movement(node)) return {};
    const UOp is_finite = below(unary(Op::Abs, node), HUGE_VAL);
    return op == Op::Pow ? is_finite & unary(Op::Not, binary(Op::Le, real(node[0]), number(node, 0)))
                         : is_finite;
  }
  if (type == DType::Bool) return {};
  switch (op) {
    case Op::Cast: return is_float(node[0].dtype()) ? fits(node[0], type) : UOp();
    case Op::Iota: return fits(node.graph().constant(DType::I64, node.shape()[0]), type);
    case Op::Neg:
    case Op::Abs: return fits(unary(op, real(node[0])), type);
    case Op::Add:
    case Op::Sub:
    case Op::Mul: return fits(binary(op, real(node[0]), real(node[1])), type);
    case Op::TruncDiv: return at_least(node[0], 0) & at_least(node[1], 1);
    case Op::FloorMod:
    case Op::TruncMod: return at_least(node[1], 1) | below(node[1], -1);
    case Op::Shl:
      return below(node[1], bit_width(type)) & binary(Op::Eq, binary(Op::Shr, node, node[1]), node[0]);
    case Op::Shr: return below(node[1], bit_width(type));
    case Op::Reduce: {
      // No partial result may overflow, in any order.
      const ReduceKind kind = node.arg_as<ReduceArg>().kind;
      if (kind != ReduceKind::Sum && kind != ReduceKind::Product) return {};
      const UOp sizes = binary(Op::Max, unary(Op::Abs, real(node[0])), number(node, 1));
      return fits(node.with_sources(UOps{sizes}), type);
    }
    default: return {};
  }
}

}  // namespace

bool is_portable(std::span<const UOp> tensors, const Inputs& inputs) {
  const UOps nodes = toposort(tensors);
  const auto is_unusual = [](UOp node) {
    // A half's intermediate precision is left open, and so is a reduction of nothing in most opsets.
    return !onnx::can_export(node) || is_half(node.dtype()) || element_count(node.shape()) == 0;
  };
  if (std::ranges::any_of(nodes, is_unusual)) return false;
  UOps requirements;
  for (const UOp node : nodes) {
    if (const UOp requirement = requirement_of(node)) requirements.push_back(requirement);
  }
  if (requirements.empty()) return true;
  const UOp sink = nodes[0].graph().make(Op::Sink, requirements, Names(requirements.size()));
  return std::ranges::all_of(evaluate(sink, inputs), [](const Array& holds) {
    return std::count(holds.data(), holds.data() + holds.size(), std::byte{0}) == 0;
  });
}

}  // namespace tenet::fuzz
