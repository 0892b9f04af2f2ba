#pragma once

#include "passes/target.h"

namespace tenet {

/// This machine's processor. With `threads` at 0 it has `usable_cores`.
Target host_target(int threads = 0);

/// Turns off the fusions that make an `fma`, each of which would be a call into the C library.
void do_without_fma(Target& target);

/// From now on, what this thread would share with the pool it does alone: for a process that is one of many.
void leave_thread_pool_idle();

/// Ends this thread's OpenMP team, which starts again when it is next needed. The child of a fork would
/// otherwise wait for ever on threads that it does not have.
void disband_thread_pool();

}  // namespace tenet
