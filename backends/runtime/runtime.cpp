#include "backends/runtime/runtime.h"

#include <omp.h>

#include <algorithm>
#include <thread>

#include "support/float_environment.h"

namespace tenet {
namespace {

/// More pieces even out a slow core; fewer keep each thread's reads in long runs.
constexpr int64_t kPiecesPerThread = 16;

}  // namespace

CpuRuntime::CpuRuntime(int threads, int64_t scratch_bytes) : shares_(threads) {
  for (int i = 0; i < threads; ++i) scratch_.emplace_back(DType::U8, Shape{scratch_bytes});
}

int64_t CpuRuntime::deal(int64_t tasks) {
  for (Share& share : shares_) share.taken.store(0, std::memory_order_relaxed);
  return std::min(std::ssize(shares_), tasks);
}

// A thread starts on the same part of every kernel's tasks, which is often what its cache still holds.
void CpuRuntime::work(const Call& call, int64_t thread, int64_t threads, std::byte* scratch) {
  const auto& [kernel, arguments, variables, tasks] = call;
  const int64_t pieces = threads == 1 ? 1 : std::min(tasks, threads * kPiecesPerThread);
  const auto boundary = [](int64_t part, int64_t parts, int64_t total) {
    return static_cast<int64_t>(Wide{total} * part / parts);
  };
  for (int64_t turn = 0; turn < threads; ++turn) {
    const int64_t owner = (thread + turn) % threads;
    const int64_t first = boundary(owner, threads, pieces);
    const int64_t end = boundary(owner + 1, threads, pieces);
    for (int64_t piece = 0;
         (piece = first + shares_[owner].taken.fetch_add(1, std::memory_order_relaxed)) < end;)
      kernel(arguments, variables, scratch, boundary(piece, pieces, tasks),
             boundary(piece + 1, pieces, tasks));
  }
}

void CpuRuntime::launch(const Call& call) {
  const int64_t threads = deal(call.tasks);
  if (threads <= 1) return work(call, 0, threads, scratch_[0].data());
#pragma omp parallel num_threads(scratch_.size())
  {
    const DefaultFloatEnvironment environment;
    const int thread = omp_get_thread_num();
    work(call, thread, threads, scratch_[thread].data());
  }
}

void CpuRuntime::launch_on_new_threads(const Call& call, std::span<std::byte* const> scratch) {
  const int64_t threads = deal(call.tasks);
  std::vector<std::jthread> others;
  for (int64_t thread = 1; thread < threads; ++thread)
    others.emplace_back([&, thread] { work(call, thread, threads, scratch[thread]); });
  work(call, 0, threads, scratch[0]);
}

}  // namespace tenet
