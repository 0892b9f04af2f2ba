#pragma once

#include "passes/opt/actions.h"
#include "passes/opt/heuristics/decisions.h"

namespace tenet {

/// Applies loop actions to a kernel. `constant[i]` says whether its argument i is known at compile time.
using ActionChooser = std::function<void(KernelEditor& editor, const std::vector<bool>& constant)>;

/// The default chooser: tiles, vectorises and parallelises by a cost model of the Target.
void apply_heuristic(KernelEditor& editor, const std::vector<bool>& constant);
/// The same, taking other options where the decisions say so.
void apply_decisions(KernelEditor& editor, const std::vector<bool>& constant, Decisions& decisions);

/// Legal actions drawn at random, for fuzzing. They depend on the seed and the kernel alone.
ActionChooser random_actions(uint64_t seed);

/// Reads actions as they are printed, with spaces between them. Throws InputError.
std::vector<Action> parse_actions(std::string_view text);

struct OptimizedKernel {
  UOp ast;
  std::vector<Action> actions;
  /// Arithmetic on elements, before any action. A multiply-add counts as two.
  double operations = 0;
};

OptimizedKernel get_optimized_ast(UOp ast, const std::vector<bool>& constant, const ActionChooser& choose,
                                  PassContext& context);

struct OptimizedGraph {
  UOp kernel_graph;
  std::unordered_map<UOp, OptimizedKernel> kernels;  ///< by their `ast`
};

/// Optimises every kernel of a Stage::KernelGraph program. A Stage that uses no loop becomes a call of its
/// own, so that the cores share it and, if it reads only constants, it runs once.
OptimizedGraph optimize_kernels(UOp kernel_graph, const ActionChooser& choose, PassContext& context);

}  // namespace tenet
