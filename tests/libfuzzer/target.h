#pragma once

// Whatever the bytes, a parser either throws InputError or gives something that can be written and read
// again.

#include <cstdint>
#include <string>

#include "support/error.h"

namespace tenet::testing {

/// `rewritten` parses a text and prints the result. It must refuse the bytes, or keep what it makes of them.
inline int expect_refused_or_stable(const uint8_t* bytes, size_t count, const auto& rewritten) {
  std::string once;
  try {
    once = rewritten(std::string(bytes, bytes + count));
  } catch (const InputError&) {
    return 0;
  }
  if (rewritten(once) != once) fail<InternalError>("this changes when it is read again:\n{}", once);
  return 0;
}

}  // namespace tenet::testing
