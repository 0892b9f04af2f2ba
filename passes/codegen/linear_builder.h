#pragma once

// Where each instruction of a linear program goes, among its nested loops and branches.

#include <deque>

#include "passes/codegen/loop_guards.h"

namespace tenet {

/// The body of the program, of a branch or of a loop. It joins its parent's list when it closes, so what
/// is added to the parent meanwhile runs before it.
struct LinearScope {
  LinearScope* parent = nullptr;
  int depth = 0;
  UOp opener;
  UOps instructions;
  UOps lowered_here;  ///< kernel nodes whose instructions are out of reach once it closes
  LoopGuards known;   ///< what holds wherever it runs
  /// The kernel's range, and the scope of its loop, if this one runs on each trip until that loop stops.
  UOp range;
  LinearScope* loop = nullptr;
  UOps epilogue;  ///< instructions that follow its closer
};

class LinearBuilder {
 public:
  explicit LinearBuilder(Graph& graph) : graph_(graph), program_(&scopes_.emplace_back()) {}

  Graph& graph() const { return graph_; }
  LinearScope* program() const { return program_; }

  /// Lists an instruction at the end of the scope.
  UOp append(UOp instruction, LinearScope* scope);
  UOp append_store(UOp address, UOp value, UOp gate, LinearScope* scope, Op op = Op::Store);
  /// Lists an instruction, unless it is listed, in the outermost scope that has all its sources.
  UOp place(UOp instruction);
  /// Likewise, with all that it reaches.
  UOp place_all(UOp root);
  /// All that uses the instruction from here on goes inside the scope.
  void confine(UOp instruction, LinearScope* scope) { homes_[instruction] = scope; }

  UOp after(UOp buffer, UOp instruction) { return place(graph_.make(Op::After, {buffer, instruction})); }
  UOp group(const UOps& effects) { return place(graph_.make(Op::Group, effects)); }

  LinearScope* open(LinearScope* parent, UOp opener);
  LinearScope* open_branch(LinearScope* parent, UOp condition);
  UOp close(LinearScope* scope, UOp closer);
  /// Closes the branches from `inner` out to `outer`. Gives the last EndIf or, if there is none, `done`.
  UOp close_branches(LinearScope* inner, const LinearScope* outer, UOp done);

  /// The instruction stands for the kernel's node until the scope closes.
  void remember(UOp node, UOp instruction, LinearScope* scope);
  /// Likewise for a kernel's range, whose users then belong in the scope.
  void bind(UOp range, UOp value, LinearScope* scope);
  /// Forgets every node that depends on the range.
  void unbind(UOp range);
  bool is_lowered(UOp node) const { return lowered_.contains(node); }
  UOp lowered(UOp node) const { return lowered_.at(node); }
  /// The innermost scope whose loop a kernel's node uses, or `outermost` if that is deeper.
  LinearScope* scope_of(UOp node, LinearScope* outermost) const;

 private:
  Graph& graph_;
  std::deque<LinearScope> scopes_;
  LinearScope* program_;
  NodeMap lowered_;                                     ///< kernel node to instruction
  std::unordered_map<UOp, LinearScope*> homes_;         ///< of each instruction
  std::unordered_map<UOp, LinearScope*> range_scopes_;  ///< of each open kernel range
};

}  // namespace tenet
