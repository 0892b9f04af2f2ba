#include "backends/cpu/runtime.h"

#include <omp.h>

#include <algorithm>

namespace tenet {
namespace {

/// More pieces even out a slow core; fewer keep each thread's reads in long runs.
constexpr int64_t kPiecesPerThread = 16;

}  // namespace

CpuRuntime::CpuRuntime(int threads, int64_t scratch_bytes) : shares_(threads) {
  for (int i = 0; i < threads; ++i) scratch_.emplace_back(DType::U8, Shape{scratch_bytes});
}

// A thread starts on the same part of every kernel's tasks, which is often what its cache still holds.
void CpuRuntime::launch(CpuKernel kernel, std::byte* const* arguments, const int64_t* variables,
                        int64_t tasks) {
  if (tasks == 0) return;
  const int64_t threads = std::min(std::ssize(scratch_), tasks);
  if (threads == 1) {
    kernel(arguments, variables, scratch_[0].data(), 0, tasks);
    return;
  }
  const int64_t pieces = std::min(tasks, threads * kPiecesPerThread);
  const auto boundary = [](int64_t part, int64_t parts, int64_t total) {
    return static_cast<int64_t>(Wide{total} * part / parts);
  };
  for (Share& share : shares_) share.taken.store(0, std::memory_order_relaxed);
#pragma omp parallel num_threads(scratch_.size())
  {
    const int thread = omp_get_thread_num();
    for (int64_t turn = 0; turn < threads; ++turn) {
      const int64_t owner = (thread + turn) % threads;
      const int64_t first = boundary(owner, threads, pieces);
      const int64_t end = boundary(owner + 1, threads, pieces);
      for (int64_t piece = 0;
           (piece = first + shares_[owner].taken.fetch_add(1, std::memory_order_relaxed)) < end;) {
        kernel(arguments, variables, scratch_[thread].data(), boundary(piece, pieces, tasks),
               boundary(piece + 1, pieces, tasks));
      }
    }
  }
}

}  // namespace tenet
