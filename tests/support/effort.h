#pragma once

#include <cstdlib>

namespace tenet::testing {

/// Picks how much of a long suite to run: `full` under `./run test-full`, else the `quick` sample.
template <class T>
T effort(T quick, T full) {
  return std::getenv("TENET_TEST_FULL") != nullptr ? full : quick;
}

}  // namespace tenet::testing
