#pragma once

#include "passes/target.h"

namespace tenet {

/// This machine's processor. With `threads` at 0 it has every core that the process may use.
Target host_target(int threads = 0);

/// Turns off the fusions that make an `fma`, each of which would be a call into the C library.
void do_without_fma(Target& target);

/// From now on, what this thread would share with the pool it does alone: for a process that is one of many.
void leave_thread_pool_idle();

}  // namespace tenet
