#include "ir/core/op.h"

#include <algorithm>
#include <array>

#include "support/error.h"

namespace tenet {
namespace {

constexpr uint8_t kIntegers = MachineInts | Indices;
constexpr uint8_t kNumbers = kIntegers | Floats;
constexpr uint8_t kBits = Bools | MachineInts;
constexpr uint8_t kMath = Elementwise | Transcendental;
constexpr uint8_t kAnyOrder = Elementwise | Commutative | Associative;
constexpr uint8_t kOrdering = Elementwise | Comparison;
constexpr uint8_t kEquality = Elementwise | Comparison | Commutative;

constexpr std::array<OpInfo, kOpCount> kOps = {{
    {Op::Const, "const", 0},
    {Op::Param, "param", 0},
    {Op::Data, "data", 0},
    {Op::Iota, "iota", 0},
    {Op::Var, "var", 0},
    {Op::Buffer, "buffer", 0},
    {Op::Range, "range", 0},
    {Op::Thread, "thread", 0},

    {Op::Neg, "neg", 1, Elementwise, kNumbers, "-"},
    {Op::Abs, "abs", 1, Elementwise, kNumbers},
    {Op::Not, "bitnot", 1, Elementwise, kBits, "~"},
    {Op::Sqrt, "sqrt", 1, Elementwise, Floats},
    {Op::Floor, "floor", 1, Elementwise, Floats},
    {Op::Ceil, "ceil", 1, Elementwise, Floats},
    {Op::Trunc, "trunc", 1, Elementwise, Floats},
    {Op::Round, "round", 1, Elementwise, Floats},
    {Op::Exp, "exp", 1, kMath, Floats},
    {Op::Log, "log", 1, kMath, Floats},
    {Op::Sin, "sin", 1, kMath, Floats},
    {Op::Cos, "cos", 1, kMath, Floats},
    {Op::Tanh, "tanh", 1, kMath, Floats},
    {Op::Erf, "erf", 1, kMath, Floats},
    {Op::Cast, "cast", 1, Elementwise, AllTypes},
    {Op::Bitcast, "bitcast", 1, Elementwise, MachineInts | Floats},
    {Op::Add, "add", 2, kAnyOrder, kNumbers, "+"},
    {Op::Sub, "sub", 2, Elementwise, kNumbers, "-"},
    {Op::Mul, "mul", 2, kAnyOrder, kNumbers, "*"},
    {Op::Div, "div", 2, Elementwise, Floats, "/"},
    {Op::FloorDiv, "floordiv", 2, Elementwise, kIntegers, "//"},
    {Op::FloorMod, "floormod", 2, Elementwise, kIntegers, "%"},
    {Op::TruncDiv, "truncdiv", 2, Elementwise, kIntegers},
    {Op::TruncMod, "truncmod", 2, Elementwise, kIntegers},
    {Op::MulHi, "mulhi", 2, Elementwise | Commutative, MachineInts},
    {Op::Pow, "pow", 2, kMath, Floats},
    {Op::Max, "max", 2, kAnyOrder, AllTypes},
    {Op::Min, "min", 2, kAnyOrder, AllTypes},
    {Op::And, "bitand", 2, kAnyOrder, kBits, "&"},
    {Op::Or, "bitor", 2, kAnyOrder, kBits, "|"},
    {Op::Xor, "bitxor", 2, kAnyOrder, kBits, "^"},
    {Op::Shl, "shl", 2, Elementwise, MachineInts, "<<"},
    {Op::Shr, "shr", 2, Elementwise, MachineInts, ">>"},
    {Op::Threefry, "threefry", 2, Elementwise, OnlyU64},
    {Op::Dot2, "dot2", 2, Elementwise | Commutative, OnlyI32},
    {Op::Lt, "lt", 2, kOrdering, AllTypes, "<"},
    {Op::Le, "le", 2, kOrdering, AllTypes, "<="},
    {Op::Eq, "eq", 2, kEquality, AllTypes, "=="},
    {Op::Ne, "ne", 2, kEquality, AllTypes, "!="},
    {Op::Where, "where", 3, Elementwise, AllTypes},
    {Op::Fma, "fma", 3, Elementwise, Floats},

    {Op::Reshape, "reshape", 1, View},
    {Op::Permute, "permute", 1, View},
    {Op::Expand, "expand", 1, View},
    {Op::Pad, "pad", 1},
    {Op::Shrink, "shrink", 1, View},
    {Op::Flip, "flip", 1, View},
    {Op::Gather, "gather", 2},
    {Op::Scatter, "scatter", 3},
    {Op::Put, "put", 3},

    {Op::Named, "named op", -1},

    {Op::Shard, "shard", 1, Annotation},
    {Op::Copy, "copy", 1, Annotation},
    {Op::Detach, "detach", 1, Annotation},

    {Op::Reduce, "reduce", 1},
    {Op::Fold, "fold", -1},

    {Op::Index, "element", -1},
    {Op::Address, "address", 2},
    {Op::Load, "load", 2},
    {Op::Store, "store", 3},
    {Op::Stage, "stage", 2},
    {Op::Prefetch, "prefetch", -1},

    {Op::End, "end", -1},
    {Op::Group, "group", -1},
    {Op::If, "when", 1},
    {Op::EndIf, "endwhen", 1},

    {Op::Barrier, "barrier", 0},
    {Op::Shuffle, "shuffle", 1},
    {Op::Mma, "mma", -1},
    {Op::Fragment, "fragment", -1},

    {Op::AsyncStore, "async_store", 3},
    {Op::Commit, "commit", 0},
    {Op::Wait, "wait", 0},

    {Op::Sink, "sink", -1},
    {Op::Call, "call", -1},
    {Op::Scan, "scan", -1},
    {Op::While, "while", -1},
    {Op::Branch, "branch", -1},
    {Op::Measure, "measure", 1},
    {Op::Let, "let", -1},
    {Op::After, "after", -1},
    {Op::Linear, "linear", -1},
}};

static_assert(std::ranges::all_of(kOps, [](const OpInfo& row) { return &row == &kOps[size_t(row.op)]; }),
              "the table must follow the order of the enum");

constexpr std::array<std::string_view, 5> kReduceNames = {"sum", "product", "maximum", "minimum", "dot"};

uint8_t classes_of(DType type) {
  if (type == DType::U64) return MachineInts | OnlyU64;
  if (type == DType::I32) return MachineInts | OnlyI32;
  if (type == DType::Bool) return Bools;
  if (type == DType::Index) return Indices;
  if (is_float(type)) return Floats;
  return is_machine_int(type) ? MachineInts : 0;
}

std::string_view spelling(Op op) { return info(op).symbol.empty() ? info(op).name : info(op).symbol; }

DType conversion_type(Op op, DType source, DType target) {
  if (!accepts(op, target)) fail("`{}` cannot give {}", op, target);
  if (op == Op::Bitcast && bit_width(source) != bit_width(target)) {
    fail("`bitcast` keeps the width, so it cannot turn {} into {}", source, target);
  }
  if (is_float(source) && target == DType::Index) {
    fail("a float reaches index through a machine type, as in index(i64(x))");
  }
  return target;
}

}  // namespace

std::span<const OpInfo> op_table() { return kOps; }
const OpInfo& info(Op op) { return kOps[static_cast<size_t>(op)]; }

std::optional<Op> op_named(std::string_view name) {
  const auto* row = std::ranges::find(kOps, name, &OpInfo::name);
  return row == kOps.end() ? std::nullopt : std::optional(row->op);
}

bool accepts(Op op, DType type) { return (info(op).types & classes_of(type)) != 0; }

bool is_associative(Op op, DType type) {
  return has_flag(op, Associative) && (!is_float(type) || op == Op::Max || op == Op::Min);
}

DType elementwise_type(Op op, std::span<const DType> operands, DType target) {
  if (operands.size() != info(op).arity) {
    fail("`{}` takes {} operand(s), not {}", spelling(op), info(op).arity, operands.size());
  }
  if (op == Op::Where) {
    if (operands[0] != DType::Bool) fail("the condition of `where` must be bool, not {}", operands[0]);
    operands = operands.subspan(1);
  }
  const DType type = operands[0];
  for (const DType other : operands) {
    if (other != type) fail("`{}` needs operands of one type, not {} and {}", spelling(op), type, other);
  }
  if (!accepts(op, type)) fail("`{}` is not defined on {}", spelling(op), type);
  if (op == Op::Cast || op == Op::Bitcast) return conversion_type(op, type, target);
  return has_flag(op, Comparison) ? DType::Bool : type;
}

std::string_view name_of(ReduceKind kind) { return kReduceNames[static_cast<size_t>(kind)]; }

std::optional<ReduceKind> reduce_kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kReduceNames, name);
  if (found == kReduceNames.end()) return std::nullopt;
  return static_cast<ReduceKind>(found - kReduceNames.begin());
}

Op combiner(ReduceKind kind) {
  constexpr std::array kCombiners = {Op::Add, Op::Mul, Op::Max, Op::Min, Op::Add};
  return kCombiners[static_cast<size_t>(kind)];
}

}  // namespace tenet
