#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "ir/core/dtype.h"

namespace tenet {

/// Every operation of every stage. Each comment gives the sources, then the argument (see ir/core/arg.h).
enum class Op : uint8_t {
  // Leaves.
  Const,   ///< ; Scalar
  Param,   ///< ; ParamArg. A named input tensor.
  Data,    ///< ; Array. A constant tensor.
  Iota,    ///< ; IotaArg. The vector 0, 1, ... n-1.
  Var,     ///< ; VarArg. A scalar that is supplied from outside, within stated bounds.
  Buffer,  ///< ; BufferArg
  Range,   ///< ; RangeArg. The counter of a loop, from 0 to its extent.
  Thread,  ///< ; RangeArg. In a Linear: which Lane of its warp, or which Warp of its group, is running.

  // Elementwise. Sources have one shape, or rank 0. Cast and Bitcast take the DType as their argument.
  // clang-format off
  Neg, Abs, Not, Sqrt, Floor, Ceil, Trunc, Round, Exp, Log, Sin, Cos, Tanh, Erf, Cast, Bitcast,
  Add, Sub, Mul, Div, FloorDiv, FloorMod, TruncDiv, TruncMod, MulHi, Pow, Max, Min, And, Or, Xor, Shl, Shr,
  Threefry, Dot2, Lt, Le, Eq, Ne, Where, Fma,
  // clang-format on

  // Movement.
  Reshape,  ///< t; Ints: the new shape
  Permute,  ///< t; Ints: axis i of the result is axis arg[i] of t
  Expand,   ///< t; Ints: the new shape, of the same rank. Only axes of size 1 may change.
  Pad,      ///< t; PadArg. Adds zeros.
  Shrink,   ///< t; ShrinkArg
  Flip,     ///< t; Ints: 1 for each axis that is reversed, else 0
  Gather,   ///< t, positions; int64_t axis. t[.., positions[.., i, ..], ..], or 0 out of range.
  Scatter,  ///< t, positions, updates; int64_t axis. The reverse of Gather; of duplicates the last wins.
  Put,      ///< t, positions, values. As Scatter, but the positions are i64 and count in row-major order.

  /// tensors...; NamedArg. An op of ir/library/ops.tenet, such as `matmul`, which stands for its definition.
  Named,

  // Annotations. Each has the value of its source.
  Shard,   ///< t; ShardArg. It is held in parts, one on each device.
  Copy,    ///< t; Ints: devices. Each holds the whole of it.
  Detach,  ///< t. No gradient passes through it.

  // Reduction.
  Reduce,  ///< t; ReduceArg. Removes the axes.
  Fold,    ///< initial, operand (two for Dot), ranges...; ReduceKind. Accumulates at its own dtype.

  // Memory.
  Index,    ///< buffer, one index per axis. Out of range, a load gives 0 and a store does nothing.
  Address,  ///< buffer, flat offsets; int64_t run. Unchecked. It names `run` neighbours from each offset.
  Load,     ///< Index or Address, gate. Gives 0, and touches nothing, where the gate is false.
  Store,    ///< Index or Address, value, gate
  /// buffer, effect; maybe Ints: slots, padding. A private buffer, filled afresh whenever a loop that it uses
  /// advances. Lowering may fill it `slots - 1` trips early, and leave `padding` elements after each row.
  Stage,
  /// Address, and in a kernel a value, which it gives. A hint that the place will soon be accessed. It
  /// touches nothing, so the offset may be out of range.
  Prefetch,

  // Control.
  End,    ///< effect, ranges... Repeats the effect, outermost range first. In a Linear, closes one range.
  Group,  ///< effects... Runs them in order.
  If,     ///< condition. In a Linear only.
  EndIf,  ///< the If that it closes

  // What the threads of a group do together.
  Barrier,  ///< ; int64_t, which tells it from others. Each thread waits here, and then sees all stores.
  Shuffle,  ///< value; int64_t. The value in the lane whose number differs by an exclusive or with this.
  /// A lane's share of 16 rows, as 8 halves, and of 8 columns, as 4. Then, in a Linear, the four f32 to add
  /// to; in a kernel, the two Lane loops. It gives four sums of 16 products (ir/eval/groups.h).
  Mma,
  /// A Load of 8 neighbouring halves and, in a kernel, the two Lane loops; Ints: how many matrices, and 1 to
  /// transpose them. Each 8 lanes load the rows of a matrix, and each lane gets 2 elements of every matrix.
  Fragment,

  // Copies that run beside the thread that starts them. In a Linear only.
  AsyncStore,  ///< as Store, of a Load of an argument to shared memory. It ends by the Wait that covers it.
  Commit,      ///< ; int64_t id. Makes one batch of the thread's AsyncStores since the last Commit.
  Wait,        ///< ; Ints: id, count. Waits for all of the thread's batches but the latest `count`.

  // Execution.
  Sink,  ///< results...; Names. The root of a program. A kernel's results are effects, and unnamed.
  /// kernel Sink, one buffer per argument. Or a function's Sink of named tensors over Argument buffers, and
  /// one tensor per argument; int64_t: which of its results this is.
  Call,
  /// A function's Sink, carried tensors, sequences, invariants; Ints: which of its results this is, and the
  /// numbers of carried tensors and of sequences. It calls the function on each row (ir/core/control.h).
  Scan,
  While,  ///< as Scan, but it stops once its first carried tensor is false, and needs no sequence
  /// The Sinks of two functions, a condition, arguments; int64_t: which result this is. It calls only one.
  Branch,
  Measure,  ///< count; VarArg. Defines a size as the count, held within its bounds
            ///< (ir/core/computed_sizes.h).
  Let,      ///< Measures..., t. The value of t, which may use the sizes that they define.
  After,    ///< buffer, anything... The buffer, as it is once the other sources have run.
  Linear,   ///< nodes... in the order in which they run
};

inline constexpr size_t kOpCount = static_cast<size_t>(Op::Linear) + 1;

/// A set of operand types, as bits. `OnlyU64` and `OnlyI32` are parts of `MachineInts`.
enum TypeClass : uint8_t {
  Bools = 1,
  MachineInts = 2,
  Indices = 4,
  Floats = 8,
  AllTypes = 15,
  OnlyU64 = 16,
  OnlyI32 = 32,
};

enum OpFlag : uint8_t {
  Elementwise = 1,
  Commutative = 2,
  Associative = 4,      ///< at bool and integer types; see is_associative
  Comparison = 8,       ///< gives bool
  Transcendental = 16,  ///< defined by a function in ir/library/
  View = 32,            ///< each element of the result is an element of the one source
  Annotation = 64,      ///< changes no value
};

/// One row of the op table.
struct OpInfo {
  Op op;
  std::string_view name;    ///< as a function in `.rules` and `.tenet` files
  int arity;                ///< -1 if it varies
  uint8_t flags = 0;        ///< OpFlag bits
  uint8_t types = 0;        ///< TypeClass bits: what an elementwise op's operands may be
  std::string_view symbol;  ///< as an operator, if it is one. On bools `& | ~` are also `and or not`.
};

std::span<const OpInfo> op_table();
const OpInfo& info(Op op);
inline bool has_flag(Op op, OpFlag flag) { return (info(op).flags & flag) != 0; }
inline std::string_view format_as(Op op) { return info(op).name; }
std::optional<Op> op_named(std::string_view name);

/// Whether an elementwise op takes operands of this type.
bool accepts(Op op, DType type);

/// Whether regrouping the op at this type leaves every bit unchanged.
bool is_associative(Op op, DType type);

/// The result type of an elementwise op. `target` is the argument of a Cast or Bitcast.
/// Throws InputError if the op does not take these operands.
DType elementwise_type(Op op, std::span<const DType> operands, DType target = DType::Void);

/// How a reduction accumulates. `Dot` takes two operands and steps by `fma(a, b, accumulator)`.
enum class ReduceKind : uint8_t { Sum, Product, Maximum, Minimum, Dot };

std::string_view name_of(ReduceKind kind);
inline std::string_view format_as(ReduceKind kind) { return name_of(kind); }
std::optional<ReduceKind> reduce_kind_named(std::string_view name);

/// The op that merges two partial results.
Op combiner(ReduceKind kind);
constexpr size_t operand_count(ReduceKind kind) { return kind == ReduceKind::Dot ? 2 : 1; }

}  // namespace tenet
