#pragma once

#include <chrono>

namespace tenet::equiv {

class Deadline {
 public:
  explicit Deadline(double seconds) : seconds_(seconds) {}

  double seconds_left() const {
    return seconds_ - std::chrono::duration<double>(Clock::now() - start_).count();
  }
  bool has_passed() const { return seconds_left() <= 0; }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  double seconds_;
};

}  // namespace tenet::equiv
