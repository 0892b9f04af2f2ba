#pragma once

#include <atomic>
#include <vector>

#include "ir/core/array.h"

namespace tenet {

/// Runs the tasks from `first_task` up to `end_task`, of which there is at least one. A buffer is aligned
/// to its elements, and `scratch` to a cache line. A buffer that the kernel writes overlaps no other.
/// `variables` has the value of each of its LaunchSpec's variables, in their order.
using CpuKernel = void (*)(std::byte* const* arguments, const int64_t* variables, std::byte* scratch,
                           int64_t first_task, int64_t end_task);

/// Shares the tasks of a kernel between threads, and owns each thread's scratch memory.
class CpuRuntime {
 public:
  CpuRuntime(int threads, int64_t scratch_bytes);

  size_t threads() const { return scratch_.size(); }

  struct Call {
    CpuKernel kernel;
    std::byte* const* arguments;
    const int64_t* variables;
    int64_t tasks;
  };

  /// Returns once every task has run.
  void launch(const Call& call);
  /// The same, with this scratch memory for each thread. The threads then end, where the usual ones would
  /// spin and take the cores from other processes.
  void launch_on_new_threads(const Call& call, std::span<std::byte* const> scratch);

 private:
  /// The pieces that one thread starts with. Others take them only once they have run out of their own.
  struct alignas(Array::kAlignment) Share {
    std::atomic<int64_t> taken = 0;
  };

  /// Gives how many threads have a share.
  int64_t deal(int64_t tasks);
  void work(const Call& call, int64_t thread, int64_t threads, std::byte* scratch);

  std::vector<Array> scratch_;
  std::vector<Share> shares_;
};

}  // namespace tenet
