#pragma once

#include <unistd.h>

#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <semaphore>
#include <thread>

namespace tenet {

/// Threads that last from one batch of jobs to the next, so that each keeps its OpenMP team.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  ~Workers() { forget_if_forked(); }

  /// Runs the jobs from 0 to `count` - 1 at once, the first on this thread. When all have ended, it throws
  /// what the earliest threw.
  void run(size_t count, const std::function<void(size_t)>& job);

 private:
  struct Worker {
    explicit Worker(size_t number);
    ~Worker();

    const std::function<void(size_t)>* job = nullptr;  ///< null tells it to end
    std::exception_ptr failure;
    std::binary_semaphore start{0};
    std::binary_semaphore done{0};
    std::jthread thread;
  };

  /// The child of a fork has none of the threads, so it can neither use nor join them.
  void forget_if_forked();

  pid_t process_ = getpid();
  std::unique_ptr<std::deque<Worker>> workers_;
};

}  // namespace tenet
