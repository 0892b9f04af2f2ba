#pragma once

#include <cstdint>
#include <functional>

namespace tenet::testing {

struct Allocations {
  int64_t count = 0;
  int64_t bytes = 0;
};

/// What any thread takes from the heap, through `new` or C's functions, while `action` runs.
Allocations allocations_of(const std::function<void()>& action);

}  // namespace tenet::testing
