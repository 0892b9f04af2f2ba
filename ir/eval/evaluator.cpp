#include "ir/eval/evaluator.h"

#include "ir/analysis/spec.h"
#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "ir/eval/columns.h"
#include "ir/eval/kernel_graph.h"
#include "ir/eval/tensors.h"
#include "ir/program/specialize.h"

namespace tenet {
namespace {

DType widened(DType type) { return is_float(type) ? DType::F64 : type; }

Arg widened(const Arg& arg) {
  return std::visit(
      []<class T>(T value) -> Arg {
        if constexpr (std::is_same_v<T, DType>) {
          value = widened(value);
        } else if constexpr (std::is_same_v<T, Scalar>) {
          if (is_float(value.dtype())) value = Scalar::from_double(DType::F64, value.as_double());
        } else if constexpr (std::is_same_v<T, Array>) {
          value = eval::converted(value, widened(value.dtype()));
        } else if constexpr (requires { value.dtype; }) {
          value.dtype = widened(value.dtype);
        }
        return value;
      },
      arg);
}

/// Evaluates a copy of the program in which every float type is f64.
std::vector<Array> evaluate_in_f64(UOp sink, const Inputs& inputs, const SizeValues& sizes,
                                   const Cancellation& cancellation) {
  Graph graph;
  Inputs wide_inputs;
  for (const auto& [name, value] : sizes) wide_inputs[name] = size_entry(value);
  const UOp wide = transform(sink, [&](UOp node, std::span<const UOp> sources) {
    if (node.op() == Op::Param) {
      wide_inputs[node.arg_as<ParamArg>().name] =
          eval::converted(eval::input_of(node, inputs, sizes), widened(node.dtype()));
    }
    if (node.op() != Op::Bitcast) return graph.make(node.op(), sources, widened(node.arg()));
    // Bits have a meaning only at the written width.
    const UOp bits = graph.make(Op::Bitcast, {cast(sources[0], node[0].dtype())}, node.dtype());
    return cast(bits, widened(node.dtype()));
  });
  return evaluate(wide, wide_inputs, {.cancellation = cancellation});
}

}  // namespace

std::vector<Array> evaluate(UOp sink, const Inputs& inputs, const EvaluateOptions& options) {
  const SizeValues sizes = bind_sizes(sink, inputs);
  if (options.in_f64) return evaluate_in_f64(sink, inputs, sizes, options.cancellation);
  if (is_scheduled(sink)) return eval::run_kernel_graph(sink, inputs, sizes);
  if (sizes.empty()) return eval::evaluate_tensors(sink.sources(), inputs, options.cancellation);
  Graph graph;
  return eval::evaluate_tensors(specialize(graph, sink, sizes).sources(), inputs, options.cancellation);
}

Array evaluate_tensor(UOp node, const Inputs& inputs) {
  const SizeValues sizes = bind_sizes(node, inputs);
  if (sizes.empty()) return eval::evaluate_tensors({&node, 1}, inputs)[0];
  Graph graph;
  const UOp fixed = specialize(graph, node, sizes);
  return eval::evaluate_tensors({&fixed, 1}, inputs)[0];
}

}  // namespace tenet
