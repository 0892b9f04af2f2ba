#include "backends/devices/workers.h"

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

void Workers::run(size_t count, const std::function<void(size_t)>& job) {
  if (count == 0) return;
  while (workers_.size() + 1 < count) workers_.emplace_back(workers_.size() + 1);
  for (size_t i = 0; i + 1 < count; ++i) {
    workers_[i].job = &job;
    workers_[i].start.release();
  }
  std::exception_ptr failure = failure_of(job, 0);
  for (size_t i = 0; i + 1 < count; ++i) {
    workers_[i].done.acquire();
    if (!failure) failure = workers_[i].failure;
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tenet
