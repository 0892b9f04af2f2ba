#pragma once

#include <string_view>

#include "support/source.h"

namespace tenet {

/// Runs `action`, and puts `subject` (a file, a node) in front of any InputError that has no place yet.
auto in_context(std::string_view subject, const auto& action) {
  try {
    return action();
  } catch (const LocatedError&) {
    throw;
  } catch (const InputError& error) {
    fail("{}: {}", subject, error.what());
  }
}

}  // namespace tenet
