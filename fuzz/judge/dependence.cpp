#include "fuzz/judge/dependence.h"

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/eval/evaluator.h"

namespace tenet::fuzz {
namespace {

UOp degree(UOp node, Dependence dependence) {
  return node.graph().constant(DType::U8, static_cast<Wide>(dependence));
}

UOp is_singular(UOp node) {
  const auto is_zero = [](UOp x) { return binary(Op::Eq, x, constant_like(x, 0)); };
  const UOp is_nan = binary(Op::Ne, node, node);
  switch (node.op()) {
    case Op::Sqrt:
    case Op::Log: return is_nan | is_zero(node[0]);
    case Op::Div: return is_nan | is_zero(node[1]);
    case Op::Pow: return is_nan | (is_zero(node[0]) & less(node[1], 1));
    default: return is_nan;
  }
}

/// `parts` has the dependence of each source.
UOp dependence_of(UOp node, UOps parts) {
  const Op op = node.op();
  if (has_flag(op, Annotation)) return parts[0];
  if (op == Op::Where) return where(node[0], parts[1], parts[2]);
  if (op == Op::Gather || op == Op::Scatter || op == Op::Put) parts[1] = node[1];
  if (op != Op::Reduce && !has_flag(op, Elementwise)) return node.with_sources(parts);

  UOp greatest = parts[0];
  for (const UOp part : std::span(parts).subspan(1)) greatest = binary(Op::Max, greatest, part);
  if (op == Op::Reduce)
    greatest =
        node.graph().make(op, {greatest}, ReduceArg{ReduceKind::Maximum, node.arg_as<ReduceArg>().axes});
  if (op == Op::Max || op == Op::Min) {
    const size_t lesser = op == Op::Min ? 0 : 1;
    greatest = where(binary(Op::Lt, node[0], node[1]), parts[lesser],
                     where(binary(Op::Lt, node[1], node[0]), parts[1 - lesser], greatest));
  }
  return where(is_singular(node) & binary(Op::Ne, greatest, degree(node, Dependence::None)),
               degree(node, Dependence::Singular), greatest);
}

}  // namespace

std::vector<Array> dependence_on(UOp sink, UOp param, int64_t position, Inputs inputs) {
  Graph& graph = sink.graph();
  const std::string& name = param.arg_as<ParamArg>().name;
  Array marks(DType::U8, inputs.at(name).shape());
  marks.set(position, degree(sink, Dependence::Regular).value());
  std::string marks_name = name;
  while (!inputs.emplace(marks_name, marks).second) marks_name += '_';

  NodeMap known{{param, make_param(graph, marks_name, TensorType::of_sizes(DType::U8, param.sizes()))}};
  for (const UOp node : toposort(sink.sources())) {
    UOps parts;
    for (const UOp source : node.sources()) parts.push_back(known.at(source));
    const bool passes_any = is_float(node.dtype()) && !parts.empty();
    known.emplace(node,
                  broadcast_to_sizes(passes_any ? dependence_of(node, parts) : degree(node, Dependence::None),
                                     node.sizes()));
  }
  UOps results;
  for (const UOp result : sink.sources()) results.push_back(known.at(result));
  return evaluate(sink.with_sources(results), inputs);
}

}  // namespace tenet::fuzz
