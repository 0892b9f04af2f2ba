#include "passes/opt/optimize.h"

#include <map>

#include "ir/traverse.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics.h"

namespace tenet {
namespace {

double count_operations(UOp kernel) {
  double count = 0;
  for (const UOp node : toposort(kernel)) {
    const bool folds = node.op() == Op::Fold;
    if (!folds && (!has_flag(node.op(), Elementwise) || node[0].dtype() == DType::Index)) continue;
    const bool fused = node.op() == Op::Fma || (folds && node.arg_as<ReduceKind>() == ReduceKind::Dot);
    count += trip_count(node.free_ranges()) * trip_count(node.bound_ranges()) * (fused ? 2 : 1);
  }
  return count;
}

class GraphOptimizer {
 public:
  GraphOptimizer(UOp kernel_graph, PassContext& context)
      : constants_(constant_buffers(kernel_graph)), ids_(kernel_graph), context_(context) {}

  /// The state of the buffer that a call writes, once its kernel is optimised.
  UOp optimize_call(UOp call, const ActionChooser& choose) {
    const std::span<const UOp> arguments = call.sources().subspan(1);
    std::vector<bool> constant;
    for (const UOp state : arguments) {
      constant.push_back(state.op() == Op::Data || constants_.contains(storage_of(state)));
    }
    const auto [entry, is_new] = optimized_[&choose].try_emplace({call[0], constant});
    if (is_new) entry->second = get_optimized_ast(call[0], constant, choose, context_);
    const OptimizedKernel& optimized = entry->second;

    NodeMap states;
    const auto state_of = [&](UOp buffer) {
      if (in_space(buffer, Space::Argument)) return arguments[buffer.arg_as<BufferArg>().id];
      return states.try_emplace(buffer, buffer).first->second;
    };
    const UOp kernel = transform(optimized.ast, [&](UOp node, std::span<const UOp> sources) {
      if (node.op() != Op::Stage || !node.free_ranges().empty()) return node.with_sources(sources);
      const UOp buffer = ids_.buffer(Space::Global, type_of(node));
      const UOp filled = call_kernel(UOps{substitute(sources[1], {{node[0], buffer}})}, buffer, state_of);
      states[buffer] = optimize_call(filled[1], only_spread_);
      return buffer;
    });
    const BufferArg written{Space::Argument, 0, arguments[0].dtype(), arguments[0].shape(),
                            type_of(arguments[0]).sizes};
    const UOp state = call_kernel(kernel.sources(), kernel.graph().make(Op::Buffer, {}, written), state_of);
    kernels_.try_emplace(state[1][0], state[1][0], optimized.actions, optimized.operations);
    return state;
  }

  std::unordered_map<UOp, OptimizedKernel> take_kernels() { return std::move(kernels_); }

 private:
  NodeSet constants_;
  FreshIds ids_;
  PassContext& context_;
  ActionChooser only_spread_ = [](KernelEditor& editor, const auto&) { spread_over_cores(editor); };
  /// By chooser first: a hoisted copy can equal the kernel that it came from, and must not be staged again.
  std::map<const ActionChooser*, std::map<std::pair<UOp, std::vector<bool>>, OptimizedKernel>> optimized_;
  std::unordered_map<UOp, OptimizedKernel> kernels_;
};

}  // namespace

OptimizedKernel get_optimized_ast(UOp ast, const std::vector<bool>& constant, const ActionChooser& choose,
                                  PassContext& context) {
  KernelEditor editor(ast, context);
  choose(editor, constant);
  return {editor.kernel(), editor.applied(), count_operations(ast)};
}

OptimizedGraph optimize_kernels(UOp kernel_graph, const ActionChooser& choose, PassContext& context) {
  GraphOptimizer optimizer(kernel_graph, context);
  const UOp optimized = transform(
      kernel_graph,
      [&](UOp node, std::span<const UOp> sources) {
        return node.op() == Op::After ? optimizer.optimize_call(sources[1], choose)
                                      : node.with_sources(sources);
      },
      [&](UOp node) { return node == kernel_graph || node.op() != Op::Sink; });
  return {context.checked("optimize_kernels", optimized, Stage::KernelGraph), optimizer.take_kernels()};
}

}  // namespace tenet
