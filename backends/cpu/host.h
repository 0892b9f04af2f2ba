#pragma once

#include "passes/target.h"

namespace tenet {

/// This machine's processor. With `threads` at 0 it has every core that the process may use.
Target host_target(int threads = 0);

}  // namespace tenet
