#include "ir/text/forms.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/named/definition.h"
#include "ir/text/constants.h"
#include "ir/text/words.h"

namespace tenet::text {
namespace {

using Kind = Expr::Kind;

int64_t integer(const Expr& expr, DType type = DType::I64) {
  return static_cast<int64_t>(literal_value(expr, type).as_int());
}

Sizes sizes_in(std::span<const Expr> items, const SizeReader& read_size) {
  Sizes sizes;
  std::ranges::transform(items, std::back_inserter(sizes), read_size);
  return sizes;
}

/// Hands out a call's operands in order. Errors quote the call's `usage`.
class Operands {
 public:
  Operands(Graph& graph, const Expr& call, const Resolver& resolve, const SizeReader& read_size,
           std::string_view usage)
      : graph_(graph), call_(call), resolve_(resolve), read_size_(read_size), usage_(usage) {}

  bool done() const { return position_ == call_.operands.size(); }
  void finish() const {
    if (!done()) fail_usage(call_.operands[position_], "too many operands");
  }

  const Expr& next() {
    if (done()) fail_usage(call_, "too few operands");
    return call_.operands[position_++];
  }
  const Expr& next(Kind kind, std::string_view what) {
    const Expr& operand = next();
    if (operand.kind != kind) fail_usage(operand, fmt::format("expected {}", what));
    return operand;
  }

  UOp node(std::optional<DType> expected = std::nullopt) {
    return elaborate(graph_, next(), resolve_, expected);
  }
  UOps rest(std::optional<DType> expected = std::nullopt) {
    UOps nodes;
    while (!done()) nodes.push_back(node(expected));
    return nodes;
  }
  UOp gate() { return done() ? graph_.boolean(true) : node(); }

  int64_t number() { return integer(next(Kind::Literal, "an integer")); }
  Ints list(DType type = DType::I64) {
    Ints values;
    for (const Expr& item : next(Kind::List, "a list").operands) values.push_back(integer(item, type));
    return values;
  }

  std::optional<int64_t> bound(std::string_view absent) {
    const Expr& operand = next();
    return operand.text == absent ? std::nullopt : std::optional(integer(operand));
  }

  Size size() { return read_size_(next()); }
  Sizes sizes() { return sizes_in(next(Kind::List, "a list").operands, read_size_); }
  TensorType type() { return tensor_type(next(), read_size_); }
  DType dtype() { return tensor_type(next(Kind::Name, "a type"), read_size_).dtype; }

  template <class Enum>
  Enum word(std::span<const std::string_view> words) {
    const Expr& operand = next(Kind::Name, "a word");
    const auto found = std::ranges::find(words, operand.text);
    if (found == words.end()) fail_at(operand.where, "expected one of {}", fmt::join(words, ", "));
    return static_cast<Enum>(found - words.begin());
  }

 private:
  [[noreturn]] void fail_usage(const Expr& place, std::string_view problem) const {
    fail_at(place.where, "{}; the form is {}({})", problem, call_.text, usage_);
  }

  Graph& graph_;
  const Expr& call_;
  const Resolver& resolve_;
  const SizeReader& read_size_;
  std::string_view usage_;
  size_t position_ = 0;
};

std::string_view usage_of(Op op) {
  switch (op) {
    case Op::Data: return R"(type[shape], "base64")";
    case Op::Iota: return "type, size";
    case Op::Var: return R"("name", type, least, greatest)";
    case Op::Buffer: return "space, id, type[shape]";
    case Op::Range:
    case Op::Thread: return "id, extent, role";
    case Op::Barrier:
    case Op::Commit: return "id";
    case Op::Wait: return "[id, count]";
    case Op::Fragment: return "[matrices, transposed], row, loops...";
    case Op::Stage: return "buffer, effect, [slots, padding]";
    case Op::Shuffle: return "value, distance";
    case Op::Reshape:
    case Op::Expand: return "tensor, [shape]";
    case Op::Permute:
    case Op::Reduce: return "tensor, [axes]";
    case Op::Pad: return "tensor, [before], [after]";
    case Op::Shrink: return "tensor, [start], [size]";
    case Op::Flip: return "tensor, [true or false for each axis]";
    case Op::Gather: return "tensor, positions, axis";
    case Op::Scatter: return "tensor, positions, updates, axis";
    case Op::Put: return "tensor, positions, values";
    case Op::Shard: return "tensor, [devices], axis";
    case Op::Copy: return "tensor, [devices]";
    case Op::Detach: return "tensor";
    case Op::Fold: return "kind, initial, operands..., ranges...";
    case Op::Index: return "buffer, indices...";
    case Op::Address: return "buffer, offset, run";
    case Op::Load: return "place, gate";
    case Op::Store:
    case Op::AsyncStore: return "place, value, gate";
    case Op::Prefetch: return "address, value";
    default: return "operands...";
  }
}

Array data_of(Operands& in) {
  const TensorType type = in.type();
  if (!type.sizes.empty()) fail("a constant needs fixed sizes, not {}", to_string(type.sizes));
  const Expr& contents = in.next();
  return located(contents.where, [&] {
    if (contents.kind == Kind::String) return array_from_base64(contents.text, type);
    return array_from_lists(contents, type.dtype).reshaped(type.shape);
  });
}

// Braces evaluate from left to right, which is the order in which `in` must be read.
Arg leaf_argument(Op op, Operands& in) {
  switch (op) {
    case Op::Data: return data_of(in);
    case Op::Var:
      return VarArg{in.next(Kind::String, "a string").text, in.dtype(), in.bound("-inf"), in.bound("inf")};
    case Op::Barrier:
    case Op::Commit: return in.number();
    case Op::Wait: return in.list();
    case Op::Range:
    case Op::Thread:
      return RangeArg{in.number(), in.number(), in.done() ? Role::Serial : in.word<Role>(kRoleWords)};
    case Op::Buffer: {
      const auto space = in.word<Space>(kSpaceWords);
      const int64_t id = in.number();
      const TensorType type = in.type();
      return BufferArg{space, id, type.dtype, type.shape, type.sizes};
    }
    case Op::Param: fail("declare an input on a line of its own, as in `input x: f32[2, 3]`");
    default: fail("write a constant with its type's name, as in f32(1)");
  }
}

UOp leaf(Graph& graph, Op op, Operands& in) {
  if (op != Op::Iota) return graph.make(op, {}, leaf_argument(op, in));
  const DType type = in.dtype();
  return iota(graph, type, in.size());
}

UOp movement(Op op, UOp tensor, Operands& in) {
  Graph& graph = tensor.graph();
  switch (op) {
    case Op::Reshape: return moved(op, tensor, {in.sizes()});
    case Op::Pad:
    case Op::Shrink: return moved(op, tensor, {in.sizes(), in.sizes()});
    case Op::Flip: return graph.make(op, {tensor}, in.list(DType::Bool));
    case Op::Expand: {
      const Sizes sizes = in.sizes();
      return sizes.size() == tensor.shape().size() ? moved(op, tensor, {sizes})
                                                   : broadcast_to_sizes(tensor, sizes);
    }
    case Op::Put: {
      const UOp positions = in.node(DType::I64);
      return graph.make(op,
                        {tensor, positions, broadcast_to_sizes(in.node(tensor.dtype()), positions.sizes())});
    }
    case Op::Gather:
    case Op::Scatter: {
      UOps sources{tensor, in.node(DType::I64)};
      if (op == Op::Scatter) sources.push_back(in.node(tensor.dtype()));
      return graph.make(op, sources, in.number());
    }
    case Op::Shard: return graph.make(op, {tensor}, ShardArg{in.list(), in.number()});
    case Op::Detach: return graph.make(op, {tensor});
    default: return graph.make(op, {tensor}, in.list());
  }
}

UOp reduced(ReduceKind kind, UOp tensor, Operands& in) {
  const Ints axes = in.done() ? all_axes(tensor) : in.list();
  return tensor.graph().make(Op::Reduce, {tensor}, ReduceArg{kind, axes});
}

UOp named_call(const NamedOp& op, Operands& in, std::optional<DType> expected) {
  UOps tensors;
  while (tensors.size() < op.tensors.size())
    tensors.push_back(in.node(tensors.empty() ? expected : tensors[0].dtype()));
  NamedArg call{op.name};
  for (const NamedOp::Attribute& attribute : op.attributes)
    call.attributes.push_back(attribute.is_list ? in.list() : Ints{in.number()});
  in.finish();
  return tensors[0].graph().make(Op::Named, tensors, call);
}

UOp structure(Graph& graph, Op op, Operands& in) {
  switch (op) {
    case Op::Reduce: fail("a reduction is written `sum`, `product`, `maximum` or `minimum`");
    case Op::Fold: {
      const std::optional<ReduceKind> kind =
          reduce_kind_named(in.next(Kind::Name, "a kind of reduction").text);
      if (!kind) fail("a fold is a `sum`, `product`, `maximum`, `minimum` or `dot`");
      return graph.make(op, in.rest(), *kind);
    }
    case Op::Index: return graph.make(op, in.rest(DType::Index));
    case Op::Address: {
      const UOps sources{in.node(), in.node(DType::Index)};
      return graph.make(op, sources, in.done() ? int64_t{1} : in.number());
    }
    case Op::Load: return graph.make(op, {in.node(), in.gate()});
    case Op::Stage: {
      const UOps sources{in.node(), in.node()};
      return graph.make(op, sources, in.done() ? Arg() : in.list());
    }
    case Op::Fragment: {
      const Ints layout = in.list();
      return graph.make(op, in.rest(), layout);
    }
    case Op::Store:
    case Op::AsyncStore: {
      const UOp place = in.node();
      return graph.make(op, {place, in.node(place.dtype()), in.gate()});
    }
    case Op::Shuffle: {
      const UOp value = in.node();
      return graph.make(op, {value}, in.number());
    }
    case Op::Sink: return graph.make(op, in.rest(), Names());
    default: return graph.make(op, in.rest());
  }
}

}  // namespace

TensorType tensor_type(const Expr& expr, const SizeReader& read_size) {
  const bool named = (expr.kind == Kind::Name && expr.annotation.empty()) || expr.kind == Kind::Subscript;
  const std::optional<DType> dtype = named ? dtype_named(expr.text) : std::nullopt;
  if (!dtype) fail_at(expr.where, "expected a type, such as f32[2, 3]");
  return located(expr.where, [&] {
    TensorType type = TensorType::of_sizes(*dtype, sizes_in(expr.operands, read_size));
    element_count(type.shape);
    return type;
  });
}

UOp built_in_call(Graph& graph, const Expr& call, const Resolver& resolve, const SizeReader& read_size,
                  std::optional<DType> expected) {
  if (const NamedOp* named = named_op(call.text)) {
    const std::string usage = named->parameters();
    Operands in(graph, call, resolve, read_size, usage);
    return named_call(*named, in, expected);
  }
  const std::optional<ReduceKind> reduction = reduce_kind_named(call.text);
  const std::optional<Op> op = reduction ? Op::Reduce : op_named(call.text);
  if (!op || has_flag(*op, Elementwise)) return {};
  Operands in(graph, call, resolve, read_size, usage_of(*op));
  const bool moves = has_flag(*op, View) || has_flag(*op, Annotation) || op == Op::Pad || op == Op::Gather ||
                     op == Op::Scatter || op == Op::Put;
  const UOp node = info(*op).arity == 0 ? leaf(graph, *op, in)
                   : reduction          ? reduced(*reduction, in.node(expected), in)
                   : moves              ? movement(*op, in.node(expected), in)
                                        : structure(graph, *op, in);
  in.finish();
  return node;
}

}  // namespace tenet::text
