#include "ir/text/elaborate.h"

#include <algorithm>
#include <array>

#include "ir/core/symbolic.h"
#include "support/suggest.h"

namespace tenet {
namespace {

using Kind = Expr::Kind;

bool is_truth_value(const Expr& literal) { return literal.text == "true" || literal.text == "false"; }

bool may_call_built_in(const Expr& expr) { return expr.kind == Kind::Call && expr.op != Op::Call; }

/// The op of an operator, or of a call that names an elementwise op other than a conversion.
std::optional<Op> plain_op(const Expr& expr) {
  if (expr.kind == Kind::Operator) return expr.op;
  const std::optional<Op> op = may_call_built_in(expr) ? op_named(expr.text) : std::nullopt;
  return op && has_flag(*op, Elementwise) && op != Op::Cast && op != Op::Bitcast ? op : std::nullopt;
}

/// How many operands come before those that share one type.
size_t condition_count(Op op) { return op == Op::Where ? 1 : 0; }

/// Where an operand's type comes from. A call with only literals may need a hint to pick its overload.
enum class Typing : uint8_t { Own, Hinted, Untyped };

Typing typing_of(const Expr& expr) {
  if (is_untyped(expr)) return Typing::Untyped;
  const bool resolved_call = expr.kind == Kind::Call && !(may_call_built_in(expr) && dtype_named(expr.text));
  return resolved_call && std::ranges::all_of(expr.operands, is_untyped) ? Typing::Hinted : Typing::Own;
}

void check_arity(const Expr& call, size_t arity) {
  if (call.operands.size() != arity) {
    fail_at(call.where, "`{}` takes {} operand(s), not {}", call.text, arity, call.operands.size());
  }
}

std::vector<std::string_view> type_names() {
  std::vector<std::string_view> names = {name_of(DType::Index)};
  for (const DType type : kMachineTypes) names.push_back(name_of(type));
  return names;
}

std::vector<std::string_view> function_names() {
  std::vector<std::string_view> names = type_names();
  for (const OpInfo& row : op_table()) names.push_back(row.name);
  return names;
}

[[noreturn]] void fail_unknown(const Expr& form) {
  switch (form.kind) {
    case Kind::Call:
      fail_at(form.where, "there is no function `{}`{}", form.text,
              did_you_mean(form.text, function_names()));
    case Kind::Name:
    case Kind::Subscript: fail_at(form.where, "`{}` is not defined", form.text);
    case Kind::List: fail_at(form.where, "expected a value, found a list");
    case Kind::String: fail_at(form.where, "expected a value, found a string");
    default: fail_at(form.where, "`..{}` has a meaning only in a rule", form.text);
  }
}

struct Elaborator {
  Graph& graph;
  const Resolver& resolve;

  UOp node(const Expr& expr, std::optional<DType> expected) const {
    return located(expr.where, [&] {
      if (expr.kind == Kind::Literal) return literal(expr, expected);
      if (expr.kind == Kind::Chain) return chain(expr, expected);
      if (const std::optional<Op> op = plain_op(expr)) return operation(expr, *op, expected);
      if (may_call_built_in(expr)) {
        if (const std::optional<DType> type = dtype_named(expr.text)) return cast(expr, *type);
        if (expr.text == "bitcast") return bitcast(expr);
        if (expr.text == "cast") fail("a cast is written with the type's name, as in f32(x)");
      }
      return resolved(expr, expected);
    });
  }

  UOp literal(const Expr& expr, std::optional<DType> type) const {
    if (is_truth_value(expr)) type = DType::Bool;
    if (!type) fail("nothing gives `{0}` a type; name one, as in f32({0})", expr.text);
    return graph.constant(literal_value(expr, *type));
  }

  UOp operation(const Expr& expr, Op op, std::optional<DType> expected) const {
    check_arity(expr, info(op).arity);
    UOps sources = operands(expr, op, expected);
    broadcast_together(sources);
    return graph.make(op, sources);
  }

  UOp chain(const Expr& expr, std::optional<DType> expected) const {
    const UOps terms = operands(expr, expr.op, expected);
    UOp result = terms[0];
    for (size_t i = 0; i < expr.links.size(); ++i) {
      result = located(expr.links[i].where, [&] {
        std::array sources{result, terms[i + 1]};
        broadcast_together(sources);
        return graph.make(expr.links[i].op, sources);
      });
    }
    return result;
  }

  UOps operands(const Expr& expr, Op op, std::optional<DType> expected) const {
    std::optional<DType> shared = has_flag(op, Comparison) ? std::nullopt : expected;
    if (expr.is_logical()) shared = DType::Bool;
    UOps sources(expr.operands.size());
    if (op == Op::Where) sources[0] = node(expr.operands[0], DType::Bool);
    // Typed operands go first, as they give the others their type.
    for (const Typing turn : {Typing::Own, Typing::Hinted, Typing::Untyped}) {
      for (size_t i = condition_count(op); i < sources.size(); ++i) {
        if (typing_of(expr.operands[i]) != turn) continue;
        sources[i] = node(expr.operands[i], shared);
        shared = sources[i].dtype();
        if (expr.is_logical() && shared != DType::Bool) fail("`{}` takes bools, not {}", expr.text, *shared);
      }
    }
    return sources;
  }

  UOp cast(const Expr& call, DType type) const {
    check_arity(call, 1);
    const Expr& operand = call.operands[0];
    return is_untyped(operand) ? node(operand, type) : graph.make(Op::Cast, {node(operand, {})}, type);
  }

  UOp bitcast(const Expr& call) const {
    check_arity(call, 2);
    const Expr& name = call.operands[0];
    const std::optional<DType> type =
        name.kind == Kind::Name && name.annotation.empty() ? dtype_named(name.text) : std::nullopt;
    if (!type) fail_at(name.where, "`bitcast` takes a type first, as in bitcast(u32, x)");
    return graph.make(Op::Bitcast, {node(call.operands[1], {})}, *type);
  }

  UOp resolved(const Expr& form, std::optional<DType> expected) const {
    const UOp result = resolve(form, expected);
    if (!result) fail_unknown(form);
    if (!form.annotation.empty() && form.annotation != name_of(result.dtype())) {
      fail("`{}` is {}, not {}", form.text, result.dtype(), form.annotation);
    }
    return result;
  }
};

}  // namespace

UOp elaborate(Graph& graph, const Expr& expr, const Resolver& resolve, std::optional<DType> expected) {
  return Elaborator{graph, resolve}.node(expr, expected);
}

UOp elaborate_as(Graph& graph, const Expr& expr, const Resolver& resolve, DType type) {
  const UOp node = elaborate(graph, expr, resolve, type);
  if (node.dtype() != type) fail_at(expr.where, "expected {}, found {}", type, node.dtype());
  return node;
}

Sizes broadcast_together(std::span<UOp> operands) {
  Sizes sizes;
  for (const UOp operand : operands) sizes = broadcast_sizes(sizes, operand.sizes());
  for (UOp& operand : operands) {
    if (!operand.shape().empty()) operand = broadcast_to_sizes(operand, sizes);
  }
  return sizes;
}

bool is_untyped(const Expr& expr) {
  if (expr.kind == Kind::List) return expr.operands.empty() || is_untyped(expr.operands[0]);
  if (expr.kind == Kind::Literal) return !is_truth_value(expr);
  if (expr.kind == Kind::Chain) return std::ranges::all_of(expr.operands, is_untyped);
  const std::optional<Op> op = plain_op(expr);
  if (!op || has_flag(*op, Comparison) || expr.operands.size() != info(*op).arity) return false;
  return std::all_of(expr.operands.begin() + condition_count(*op), expr.operands.end(), is_untyped);
}

Scalar literal_value(const Expr& expr, DType type) {
  if (expr.kind != Kind::Literal) fail_at(expr.where, "expected a literal of type {}", type);
  const std::optional<Scalar> value = type == DType::Void ? std::nullopt : Scalar::parse(type, expr.text);
  if (!value) fail_at(expr.where, "`{}` is not a value of {}", expr.text, type);
  return *value;
}

DType parse_dtype(Tokens& tokens) {
  const Token& name = tokens.expect_name("a type");
  const std::optional<DType> type = dtype_named(name.text);
  if (!type) fail_at(name.where, "`{}` is not a type{}", name.text, did_you_mean(name.text, type_names()));
  return *type;
}

}  // namespace tenet
