#include "front/onnx/early_values.h"

#include "front/ops/elementwise.h"
#include "ir/core/traverse.h"
#include "ir/eval/evaluator.h"

namespace tenet::onnx {
namespace {

constexpr int64_t kSmallTensor = 4096;
/// In elements computed: about what the evaluator does in the time that a compilation takes.
constexpr double kMostEvaluated = 3e7;

}  // namespace

Array EarlyValues::of(UOp tensor) {
  const UOps pending = toposort(tensor, [&](UOp node) { return !remembered_.contains(node); });
  if (pending.empty()) return remembered_.at(tensor);
  double work = 0;
  for (const UOp node : pending) {
    if (has_flag(node.op(), Elementwise)) work += static_cast<double>(element_count(node.shape()));
  }
  const bool compiles = compiler_ != nullptr && work > kMostEvaluated;

  // A graph of its own, so that the model's does not keep these values.
  Graph graph;
  NodeMap copies;
  UOps kept;
  UOps results;
  Names names;
  for (const UOp node : pending) {
    UOps sources;
    for (const UOp source : node.sources()) {
      if (!copies.contains(source)) copies.emplace(source, ops::constant(graph, remembered_.at(source)));
      sources.push_back(copies.at(source));
    }
    const UOp copy = copies[node] = graph.make(node.op(), sources, node.arg());
    const bool is_cheap_to_keep = !compiles && element_count(node.shape()) <= kSmallTensor;
    if (node == tensor || node.op() == Op::Reduce || is_cheap_to_keep) {
      kept.push_back(node);
      results.push_back(copy);
      names.push_back(fmt::format("value {}", node.id()));
    }
  }

  const UOp sink = graph.make(Op::Sink, results, names);
  std::unique_ptr<Executable> executable;
  if (compiles) executable = compile(sink, *compiler_);
  const std::vector<Array> values = compiles ? executable->run(supplied_) : evaluate(sink, supplied_);
  for (size_t i = 0; i < kept.size(); ++i)
    remembered_.emplace(kept[i], compiles ? values[i].clone() : values[i]);
  return remembered_.at(tensor);
}

}  // namespace tenet::onnx
