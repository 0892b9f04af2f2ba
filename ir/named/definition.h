#pragma once

// Named ops, such as `matmul`. ir/library/ops.tenet defines each once, for every type and rank:
//
//   op NAME(tensors..., scalars: T..., [lists]..., numbers: index...) for any | numbers | floats:
//     NAME = EXPR                  names an expression, which is read afresh wherever the name stands
//     requires CONDITION, "why"    must hold on every axis, or the call is ill formed
//     return EXPR
//
// The tensors have one type `T` and one rank, and so has the result. A scalar has rank 0. `Wide` is f32 if
// `T` is f16 or bf16, and else `T`, and `least` is the identity of `maximum`. An op with no requirements is
// elementwise, and its tensors have one shape. Beside the elementwise ops, `detach` and those two casts, a
// definition has these forms:
//
//   tensor(n, e)      the tensor of size `n` on each axis whose element at the position `i` is `e`
//   t[p]              in `e`: the element of `t` at `p` on each axis, or 0 if that is outside `t`
//   t[p / n]          the same at the quotient, which is also outside `t` if it is not whole
//   or_else(t[p], v)  the same with `v` in place of that 0
//   sum(j < n, v)     as the whole of `e`: a reduction, in order; also `product`, `maximum` and `minimum`
//   sum([j] < n, v)   the same with a counter on each axis, in row-major order
//   wide_bits         32 or 64: the width of `Wide`, for a `where` to choose by
//   count(n)          the product of `n` over the axes, as a `Wide`
//   relu(t)           the definition of another op, requirements and all, with these operands
//
// `axis`, `dim(t)`, `i`, `[j]` and the lists have a value on each axis, and `dim(t, a)` and `i[a]` are those
// on axis `a`. If the types are followed by `over spatial axes`, a list has no entry for the first
// kLeadingAxes axes. A position must be a sum of multiples of at most two of `i` and `j`, where `i[a] // n`
// counts as one. A divisor must be positive where it matters.

#include <deque>
#include <string>
#include <vector>

#include "ir/core/node.h"

namespace tenet {

/// The batch and the channels, which come before the spatial axes.
inline constexpr int64_t kLeadingAxes = 2;

/// A node of a definition's expressions. A name's uses share one.
struct OpTerm {
  enum class Kind : uint8_t {
    Literal,   ///< `text`
    Operand,   ///< the tensor `slot`
    Number,    ///< the attribute `slot`
    Entry,     ///< the entry of the attribute `slot` for the current axis
    Rank,      ///< of every tensor
    WideBits,  ///< the width of `Wide`
    Dim,       ///< the size of the tensor `slot` on the current axis
    Axis,      ///< the number of the current axis
    Position,  ///< `i` on the current axis
    Counter,   ///< `j`
    OnAxis,    ///< operands[0] on the axis operands[1]
    Apply,     ///< the elementwise `op`, or Detach
    Tensor,    ///< operands: the size, the element
    Read,      ///< operands: the tensor, the position, and perhaps the value outside the tensor
    Fold,      ///< `reduction`; operands: the extent, the value
    Count,     ///< the product of operands[0] over the axes
  };
  /// The last two are known when the op is called, or depend only on `i` and `j`.
  enum class Type : uint8_t { Own, Wide, Bool, Index, Condition };

  Kind kind;
  Type type;
  std::vector<const OpTerm*> operands;
  Op op = Op::Const;
  ReduceKind reduction = ReduceKind::Sum;
  bool counts_each_axis = false;  ///< of a Fold
  size_t slot = 0;
  std::string text;

  const OpTerm& operator[](size_t position) const { return *operands[position]; }
  bool is_index() const { return type == Type::Index || type == Type::Condition; }
  /// Its type in a call whose tensors are of `own`.
  DType dtype(DType own) const;
  /// Of a Literal in such a call.
  Scalar value(DType own) const;
};

/// Whether `test` holds of the term or of any term within it.
bool contains(const OpTerm& term, const std::function<bool(const OpTerm&)>& test);

struct NamedOp {
  struct Attribute {
    std::string name;
    bool is_list;
  };
  struct Requirement {
    const OpTerm* condition;
    std::string reason;  ///< what is wrong if it fails
  };

  std::string name;
  Names tensors;       ///< and after them the scalars
  size_t scalars = 0;  ///< how many those are
  std::vector<Attribute> attributes;
  uint8_t types = 0;       ///< TypeClass bits
  int64_t first_axis = 0;  ///< for which a list has an entry
  std::vector<Requirement> requirements;
  const OpTerm* result = nullptr;
  std::deque<OpTerm> terms;  ///< what the pointers above lead to

  bool takes(DType type) const;
  bool is_scalar(size_t slot) const { return slot + scalars >= tensors.size(); }
  /// Whether it sums, or takes a maximum or the like.
  bool reduces() const;
  /// As in "a, b, k".
  std::string parameters() const;
};

const std::deque<NamedOp>& named_ops();
/// Null if there is none.
const NamedOp* named_op(std::string_view name);

}  // namespace tenet
