#include "passes/opt/optimize.h"

#include <algorithm>
#include <map>

#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "passes/codegen/clean_movement.h"
#include "passes/codegen/gate_fills.h"
#include "passes/kernel_graph.h"
#include "passes/observer.h"
#include "passes/opt/heuristics/heuristics.h"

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

  /// The call with its kernel optimised. It writes the same state.
  UOp optimize_call(UOp call, const ActionChooser& choose) {
    const std::span<const UOp> arguments = call.sources().subspan(1);
    std::vector<bool> constant;
    for (const UOp state : arguments) constant.push_back(is_constant(state));
    const auto [entry, is_new] = optimized_[&choose].try_emplace({call[0], constant});
    if (is_new) entry->second = get_optimized_ast(call[0], constant, choose, context_);
    const OptimizedKernel& optimized = entry->second;

    const UOp hoisted = hoist_stages(call.with_sources(concatenated(UOps{optimized.ast}, arguments)))[1];
    const auto is_new_call = [&](UOp node) {
      return node.op() != Op::Sink && std::ranges::count(arguments, node) == 0;
    };
    const UOp result = transform(
        hoisted,
        [&](UOp node, std::span<const UOp> sources) {
          const bool fills = node.op() == Op::Call && node != hoisted;
          return fills ? optimize_call(node.with_sources(sources), finish_copy_) : node.with_sources(sources);
        },
        is_new_call);
    const bool has_lost_folds =
        find_all(result[0], Op::Fold).size() < find_all(optimized.ast, Op::Fold).size();
    kernels_.try_emplace(result[0], result[0], optimized.actions,
                         has_lost_folds ? count_operations(result[0]) : optimized.operations);
    return result;
  }

  std::unordered_map<UOp, OptimizedKernel> take_kernels() { return std::move(kernels_); }

 private:
  bool is_constant(UOp state) const {
    return state.op() == Op::Data || constants_.contains(storage_of(state));
  }

  /// The state that the call leaves, with a call of its own before it for each Stage that uses no loop.
  UOp hoist_stages(UOp call) {
    NodeMap states;
    const auto state_of = [&](UOp buffer) {
      if (in_space(buffer, Space::Argument)) return call[1 + buffer.arg_as<BufferArg>().id];
      return states.try_emplace(buffer, buffer).first->second;
    };
    const std::unordered_map<UOp, Sizes> sizes = wanted_sizes_of_whole_stages(call[0]);
    const UOp kernel = transform(call[0], [&](UOp node, std::span<const UOp> sources) {
      if (node.op() != Op::Stage || !node.free_ranges().empty()) return node.with_sources(sources);
      // Weights are laid out whole, since that is done only once.
      const auto varies = [&](UOp part) {
        return in_space(part, Space::Argument) && !is_constant(state_of(part));
      };
      const bool is_shortened = std::ranges::any_of(toposort(without_prefetches(node)), varies);
      const UOp buffer = ids_.buffer(
          Space::Global, TensorType::of_sizes(node.dtype(), is_shortened ? sizes.at(node) : node.sizes()));
      // A hint may name the kernel's result, which this call has no business with.
      const UOp fill = without_prefetches(substitute(sources[1], {{node[0], buffer}}));
      const UOp filled = call_kernel(UOps{fill}, buffer, state_of);
      states[buffer] = filled;
      return buffer;
    });
    const BufferArg written{Space::Argument, 0, call[1].dtype(), call[1].shape(), type_of(call[1]).sizes};
    const UOp state = call_kernel(kernel.sources(), kernel.graph().make(Op::Buffer, {}, written), state_of);
    context_.notify(&Observer::stages_hoisted, call, state);
    return state;
  }

  NodeSet constants_;
  FreshIds ids_;
  PassContext& context_;
  ActionChooser finish_copy_ = finish_copy;
  /// By chooser first: a hoisted copy can equal the kernel that it came from, and must not be staged again.
  std::map<const ActionChooser*, std::map<std::pair<UOp, std::vector<bool>>, OptimizedKernel>> optimized_;
  std::unordered_map<UOp, OptimizedKernel> kernels_;
};

}  // namespace

OptimizedKernel get_optimized_ast(UOp ast, const std::vector<bool>& constant, const ActionChooser& choose,
                                  PassContext& context) {
  ast = clean_movement(ast, context);
  KernelEditor editor(ast, context);
  choose(editor, constant);
  return {editor.kernel(), editor.applied(), count_operations(ast)};
}

OptimizedGraph optimize_kernels(UOp kernel_graph, const ActionChooser& choose, PassContext& context) {
  GraphOptimizer optimizer(kernel_graph, context);
  const UOp optimized = transform(
      kernel_graph,
      [&](UOp node, std::span<const UOp> sources) {
        const UOp rebuilt = node.with_sources(sources);
        return node.op() == Op::Call ? optimizer.optimize_call(rebuilt, choose) : rebuilt;
      },
      [&](UOp node) { return node == kernel_graph || node.op() != Op::Sink; });
  return {context.checked("optimize_kernels", optimized, Stage::KernelGraph), optimizer.take_kernels()};
}

}  // namespace tenet
