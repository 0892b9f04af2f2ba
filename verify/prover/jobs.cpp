#include "verify/prover/jobs.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "support/cores.h"
#include "support/float_environment.h"

namespace tenet {

unsigned thread_count(unsigned threads) { return threads != 0 ? threads : usable_cores(); }

void run_jobs(size_t count, unsigned threads, const std::function<void(size_t job)>& work) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const auto take_jobs = [&] {
    const DefaultFloatEnvironment environment;
    try {
      for (size_t job = next++; job < count && !has_failed; job = next++) work(job);
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> others;
    while (others.size() + 1 < std::min<size_t>(thread_count(threads), count)) others.emplace_back(take_jobs);
    take_jobs();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tenet
