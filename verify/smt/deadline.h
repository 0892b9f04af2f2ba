#pragma once

#include <chrono>
#include <stop_token>
#include <utility>

namespace tenet {

/// Passes `seconds` after it is made, or as soon as a stop is requested.
class Deadline {
 public:
  explicit Deadline(double seconds, std::stop_token stop = {}) : seconds_(seconds), stop_(std::move(stop)) {}

  double seconds_left() const {
    return stop_.stop_requested() ? 0
                                  : seconds_ - std::chrono::duration<double>(Clock::now() - start_).count();
  }
  bool has_passed() const { return seconds_left() <= 0; }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  double seconds_;
  std::stop_token stop_;
};

}  // namespace tenet
