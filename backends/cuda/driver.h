#pragma once

// The CUDA driver, or the simulator in its place. No call's status can be ignored.

#include <string>

#include "backends/cuda/api.h"

namespace tenet::cuda {

class Driver {
 public:
  template <class Signature>
  struct Entry {
    const Driver* driver = nullptr;
    const char* symbol = nullptr;
    Signature* function = nullptr;

    /// Throws as `Driver::refuse` does.
    void operator()(auto... arguments) const { check(attempt(arguments...)); }
    void check(Status status, const std::string& detail = "") const {
      if (status != Status::Success) driver->refuse(status, symbol, detail);
    }
    [[nodiscard]] Status attempt(auto... arguments) const { return function(arguments...); }
  };

  /// Loads it once, and does not start it. Throws MissingError.
  static const Driver& get(bool simulated);
  Driver(const Driver&) = delete;

  bool is_simulated() const { return explain.function != nullptr; }

  /// Throws MissingError if the machine is what falls short, and otherwise InternalError.
  [[noreturn]] void refuse(Status status, const char* symbol, const std::string& detail) const;

  // Those of the simulator are null in a real driver.
  // NOLINTBEGIN(bugprone-macro-parentheses)
#define TENET_ENTRY(name, symbol, parameters) Entry<Status parameters> name;
  TENET_CUDA_FUNCTIONS(TENET_ENTRY)
  TENET_SIMULATOR_FUNCTIONS(TENET_ENTRY)
#undef TENET_ENTRY
  // NOLINTEND(bugprone-macro-parentheses)

 private:
  explicit Driver(bool simulated);
};

}  // namespace tenet::cuda
