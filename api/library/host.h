#pragma once

// The border between the library and the process that hosts it. The host's floating-point modes stop at it,
// and a fork waits until no other thread is within it, so that the child finds no lock held and no object
// half made.

#include <cfenv>
#include <cstdint>

namespace tenet::api {

/// While one lives its thread is in the library. They nest. Throws MissingError in a process that was forked
/// without waiting any longer for another thread's call.
class LibraryCall {
 public:
  LibraryCall();
  LibraryCall(const LibraryCall&) = delete;
  ~LibraryCall();

 private:
  friend class HostFloatEnvironment;
  bool is_outermost_;
  bool was_awaited_ = false;
  std::fenv_t hosts_{};
};

/// While one lives a fork does not wait for its thread, which must hold no lock but a ForkSafeMutex.
class ForkAllowed {
 public:
  ForkAllowed();
  ForkAllowed(const ForkAllowed&) = delete;
  ~ForkAllowed();

 private:
  bool was_awaited_;
};

/// While one lives its thread has the floating-point environment that the host gave it.
class HostFloatEnvironment {
 public:
  HostFloatEnvironment();
  HostFloatEnvironment(const HostFloatEnvironment&) = delete;
  ~HostFloatEnvironment();

 private:
  LibraryCall* interrupted_;
};

/// Every call of a function of the host's goes through this.
auto in_host(const auto& call) {
  const ForkAllowed fork_allowed;
  const HostFloatEnvironment environment;
  return call();
}

/// Whether a fork is waiting. It may hold a lock of the host's meanwhile, such as Python's GIL.
bool is_fork_waiting();

/// A proof is too long for a fork to wait for, and the solver has locks of its own. So this throws
/// MissingError in a process that was forked while one lived.
class SolverInUse {
 public:
  SolverInUse();
  SolverInUse(const SolverInUse&) = delete;
  ~SolverInUse();

 private:
  ForkAllowed fork_allowed_;
};

/// A mutex that may be held across `in_host`. In the child of a fork it is free.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  uint64_t held_in_ = 0;  ///< the generation of the process that holds it, from 1
};

}  // namespace tenet::api
