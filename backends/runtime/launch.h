#pragma once

// What it takes to launch a compiled kernel. It is plain data: it refers to no Graph, and can be stored.

#include <array>
#include <span>

#include "ir/core/node.h"

namespace tenet {

/// An integer function of a kernel's variables.
struct Formula {
  /// A Const pushes `operand`, and a Var the variable in that position. Any other op replaces the top two.
  struct Step {
    Op op;
    int64_t operand = 0;
  };

  std::vector<Step> steps = {{Op::Const, 1}};

  /// Of an index expression of constants, these variables and ops of two operands.
  static Formula of(UOp expression, std::span<const SizeVar> variables);

  bool is_fixed() const { return steps.size() == 1 && steps[0].op == Op::Const; }
  /// Allocates nothing. Throws InternalError if the steps are not a formula in this many variables.
  int64_t at(std::span<const int64_t> values) const;
  /// As in "(length + 15) // 16".
  std::string text(std::span<const SizeVar> variables) const;
};

enum class LaunchKind : uint8_t {
  Serial,        ///< at most one task
  ThreadGroups,  ///< `global` groups, each of `local` threads that share memory
  Threads,       ///< `global` independent tasks, which the cores share out
};

std::string_view format_as(LaunchKind kind);

struct LaunchDims {
  std::array<int64_t, 3> global;
  std::array<int64_t, 3> local;

  /// There may be none, and then the kernel is not to be called.
  int64_t tasks() const { return global[0] * global[1] * global[2]; }
};

struct LaunchSpec {
  std::string name;  ///< of the entry point
  LaunchKind kind = LaunchKind::Serial;
  std::vector<SizeVar> variables;  ///< in the order in which the kernel takes their values
  std::array<Formula, 3> global_size;
  std::array<Formula, 3> local_size;
  int64_t scratch_bytes = 0;  ///< of each thread
  /// Estimates, with every variable at its greatest.
  double operations = 0;     ///< arithmetic on elements; a multiply-add counts as two
  int64_t bytes = 0;         ///< traffic: what it reads of its arguments, and what it writes, each once
  int64_t shared_bytes = 0;  ///< of each group of threads

  /// `values` has one for each of `variables`. Allocates nothing. Throws InputError if one is outside its
  /// bounds.
  LaunchDims launch_dims(std::span<const int64_t> values) const;
};

}  // namespace tenet
