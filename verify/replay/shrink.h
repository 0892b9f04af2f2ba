#pragma once

#include <functional>

#include "verify/replay/assignment.h"

namespace tenet {

/// Moves the values toward small, round ones, for as long as `still_fails` holds. Shapes stay as they are.
Assignment shrink(Assignment assignment, const std::function<bool(const Assignment&)>& still_fails);

}  // namespace tenet
