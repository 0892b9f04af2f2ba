#pragma once

#include <llvm/Support/ThreadPool.h>
#include <unistd.h>

#include <tuple>
#include <utility>

#include "ir/core/arg.h"

namespace tenet {

/// Threads that last from one batch of jobs to the next, so that each keeps its OpenMP team.
class Workers {
 public:
  ~Workers() { forget_if_forked(); }

  /// Runs the jobs from 0 to `count` - 1 at once, the first on this thread. When all have ended, it throws
  /// what the earliest threw.
  void run(size_t count, const std::function<void(size_t)>& job) {
    if (count == 0) return;
    forget_if_forked();
    // The pool starts a thread only when a job would otherwise wait.
    if (!pool_) pool_ = std::make_unique<llvm::StdThreadPool>(llvm::hardware_concurrency(kMaxDevices));
    std::vector<std::shared_future<void>> outcomes{
        std::async(std::launch::deferred, std::cref(job), 0).share()};
    for (size_t number = 1; number < count; ++number)
      outcomes.push_back(pool_->async([&job, number] { job(number); }));
    outcomes[0].wait();
    pool_->wait();
    for (const std::shared_future<void>& outcome : outcomes) outcome.get();
  }

 private:
  /// The child of a fork has none of the threads, so it can neither use nor join them.
  void forget_if_forked() {
    if (const pid_t now = getpid(); std::exchange(process_, now) != now) std::ignore = pool_.release();
  }

  pid_t process_ = getpid();
  std::unique_ptr<llvm::StdThreadPool> pool_;
};

}  // namespace tenet
