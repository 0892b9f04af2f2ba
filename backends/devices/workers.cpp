#include "backends/devices/workers.h"

#include <tuple>
#include <utility>

namespace tenet {
namespace {

std::exception_ptr failure_of(const std::function<void(size_t)>& job, size_t number) {
  try {
    job(number);
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

Workers::Worker::Worker(size_t number)
    : thread([this, number] {
        for (start.acquire(); job != nullptr; start.acquire()) {
          failure = failure_of(*job, number);
          done.release();
        }
      }) {}

Workers::Worker::~Worker() {
  job = nullptr;
  start.release();
}

void Workers::forget_if_forked() {
  if (const pid_t now = getpid(); std::exchange(process_, now) != now) std::ignore = workers_.release();
}

void Workers::run(size_t count, const std::function<void(size_t)>& job) {
  if (count == 0) return;
  forget_if_forked();
  if (!workers_) workers_ = std::make_unique<std::deque<Worker>>();
  std::deque<Worker>& workers = *workers_;
  while (workers.size() + 1 < count) workers.emplace_back(workers.size() + 1);
  for (size_t i = 0; i + 1 < count; ++i) {
    workers[i].job = &job;
    workers[i].start.release();
  }
  std::exception_ptr failure = failure_of(job, 0);
  for (size_t i = 0; i + 1 < count; ++i) {
    workers[i].done.acquire();
    if (!failure) failure = workers[i].failure;
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tenet
