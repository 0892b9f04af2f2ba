#pragma once

#include "backends/driver/engine.h"
#include "passes/opt/actions.h"

namespace tenet {

/// One kernel as a program by itself, on made-up arguments, to be run under different loop actions.
/// Symbolic sizes are at their greatest.
class KernelTrials {
 public:
  /// `constant[i]` says whether argument i is known at compile time. The kernel's Graph must outlive this.
  KernelTrials(UOp kernel, const std::vector<bool>& constant, CompileOptions options);

  /// The least of a few runs. Before each, the arguments are driven out of the cores' own caches, as the
  /// other kernels of a model would drive them.
  double seconds(const std::vector<Action>& actions);

  /// Whether the result is that of the kernel with no actions: bit for bit or, where a licence lets a sum
  /// differ, to within rounding. Throws InternalError if the bits had to be equal and are not.
  bool is_right(const std::vector<Action>& actions);

 private:
  std::unique_ptr<Executable> compiled(const std::vector<Action>& actions) const;

  CompileOptions options_;
  UOp program_;
  Inputs inputs_;
  double tolerance_ = 0;
  std::optional<Array> expected_;
  std::unique_ptr<Executable> sweep_;
  Inputs swept_;
};

}  // namespace tenet
