#pragma once

// Shorthands for Graph::make. None simplifies, and none broadcasts unless it says so.

#include "ir/core/node.h"
#include "ir/core/typing.h"

namespace tenet {

inline UOp make_param(Graph& graph, std::string name, const TensorType& type, bool is_state = false) {
  return graph.make(Op::Param, {}, ParamArg{std::move(name), type.dtype, type.shape, type.sizes, is_state});
}

inline UOp unary(Op op, UOp x) { return x.graph().make(op, {x}); }
inline UOp binary(Op op, UOp a, UOp b) { return a.graph().make(op, {a, b}); }

/// A rank-0 constant of the same type as `node`.
inline UOp constant_like(UOp node, Wide value) { return node.graph().constant(node.dtype(), value); }

inline UOp operator-(UOp x) { return unary(Op::Neg, x); }
inline UOp operator+(UOp a, UOp b) { return binary(Op::Add, a, b); }
inline UOp operator-(UOp a, UOp b) { return binary(Op::Sub, a, b); }
inline UOp operator*(UOp a, UOp b) { return binary(Op::Mul, a, b); }
inline UOp operator/(UOp a, UOp b) { return binary(Op::Div, a, b); }
inline UOp operator&(UOp a, UOp b) { return binary(Op::And, a, b); }
inline UOp operator|(UOp a, UOp b) { return binary(Op::Or, a, b); }
inline UOp operator+(UOp a, int64_t b) { return a + constant_like(a, b); }
inline UOp operator*(UOp a, int64_t b) { return a * constant_like(a, b); }
inline UOp floor_div(UOp a, int64_t b) { return binary(Op::FloorDiv, a, constant_like(a, b)); }
inline UOp floor_mod(UOp a, int64_t b) { return binary(Op::FloorMod, a, constant_like(a, b)); }
inline UOp less(UOp a, int64_t b) { return binary(Op::Lt, a, constant_like(a, b)); }

/// `0 <= x and x < size`.
inline UOp within(UOp x, int64_t size) { return binary(Op::Le, constant_like(x, 0), x) & less(x, size); }

inline UOp where(UOp condition, UOp a, UOp b) { return a.graph().make(Op::Where, {condition, a, b}); }
inline UOp cast(UOp x, DType type) { return x.graph().make(Op::Cast, {x}, type); }

inline UOp reshape(UOp tensor, Shape shape) {
  return tensor.graph().make(Op::Reshape, {tensor}, std::move(shape));
}
inline UOp permute(UOp tensor, Ints order) {
  return tensor.graph().make(Op::Permute, {tensor}, std::move(order));
}
inline UOp expand(UOp tensor, Shape shape) {
  return tensor.graph().make(Op::Expand, {tensor}, std::move(shape));
}

/// `tensor` under `shape` by NumPy's rule, through a reshape and an expand where they are needed.
UOp broadcast_to(UOp tensor, const Shape& shape);

/// 0, 1, ... up to its rank.
Ints all_axes(UOp tensor);

/// The Index of one element of a buffer.
UOp element(UOp buffer, std::span<const UOp> indices);
inline UOp load(UOp place) { return place.graph().make(Op::Load, {place, place.graph().boolean(true)}); }
inline UOp store(UOp place, UOp value) {
  return place.graph().make(Op::Store, {place, value, place.graph().boolean(true)});
}

/// An End that repeats `effect` over `ranges`.
UOp loop(UOp effect, std::span<const UOp> ranges);
UOp fold(ReduceKind kind, UOp initial, std::span<const UOp> operands, std::span<const UOp> ranges);

/// `front`, then `back`.
UOps concatenated(std::span<const UOp> front, std::span<const UOp> back);

}  // namespace tenet
