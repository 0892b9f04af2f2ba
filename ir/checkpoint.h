#pragma once

#include <functional>

namespace tenet {

/// Long work passes this between its steps, on any of its threads. What `check` throws abandons the work.
struct Checkpoint {
  std::function<void()> check;

  void pass() const {
    if (check) check();
  }
};

}  // namespace tenet
