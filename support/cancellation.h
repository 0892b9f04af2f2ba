#pragma once

#include <functional>

namespace tenet {

/// A cancellation token. Long work polls it between its steps, on any of its threads, and is abandoned if
/// `check` throws.
struct Cancellation {
  std::function<void()> check;

  void poll() const {
    if (check) check();
  }
};

}  // namespace tenet
