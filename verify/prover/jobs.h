#pragma once

#include <cstddef>
#include <functional>

namespace tenet {

/// `threads`, or for 0 the number of cores.
unsigned thread_count(unsigned threads);

/// Calls `work` with each number below `count`, handed out in order, on `thread_count(threads)` threads at
/// most. Once a job throws no more are started, and the exception is thrown here.
void run_jobs(size_t count, unsigned threads, const std::function<void(size_t job)>& work);

}  // namespace tenet
