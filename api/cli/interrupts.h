#pragma once

#include <array>
#include <csignal>

namespace tenet::cli {

/// While it lives, an interrupt is noted and does not end the process, so that reports can still be written.
class DeferredInterrupts {
 public:
  DeferredInterrupts() {
    for (size_t i = 0; i < kSignals.size(); ++i)
      earlier_[i] = std::signal(kSignals[i], [](int) { has_come_ = 1; });
  }
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  ~DeferredInterrupts() {
    for (size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], earlier_[i]);
  }

  bool has_come() const { return has_come_ != 0; }

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM};
  static inline volatile std::sig_atomic_t has_come_ = 0;
  std::array<void (*)(int), kSignals.size()> earlier_{};
};

}  // namespace tenet::cli
