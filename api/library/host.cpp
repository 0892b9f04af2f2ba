#include "api/library/host.h"

#include <pthread.h>
#include <tenet/base.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "backends/runtime/host.h"
#include "support/cores.h"

namespace tenet::api {
namespace {

/// The call may be waiting for something that the forking thread holds.
constexpr std::chrono::seconds kLongestForkWait(10);

/// The calls of one process.
struct Calls {
  uint64_t generation = 1;
  bool is_damaged = false;
  bool is_solver_damaged = false;
  std::atomic<int> waiting_forks = 0;

  std::mutex mutex;  ///< guards the counts below, and each ForkSafeMutex
  std::condition_variable changed;
  int awaited = 0;
  int proofs = 0;
};

/// It is never freed, since threads may outlive the statics.
Calls*& calls() {
  static auto* own = new Calls;
  return own;
}

thread_local LibraryCall* current_call = nullptr;
thread_local bool is_awaited = false;

/// Gives the earlier value.
bool set_awaited(bool wanted) {
  if (wanted == is_awaited) return wanted;
  Calls& all = *calls();
  std::unique_lock lock(all.mutex);
  if (wanted) all.changed.wait(lock, [&] { return all.waiting_forks == 0; });
  all.awaited += wanted ? 1 : -1;
  if (all.waiting_forks > 0) all.changed.notify_all();
  return std::exchange(is_awaited, wanted);
}

bool is_alone(const Calls& all) { return all.awaited == (is_awaited ? 1 : 0); }

void before_fork() {
  disband_thread_pool();
  Calls& all = *calls();
  std::unique_lock lock(all.mutex);
  ++all.waiting_forks;
  all.changed.wait_for(lock, kLongestForkWait, [&] { return is_alone(all); });
  lock.release();
}

void after_fork_in_parent() {
  Calls& all = *calls();
  const std::unique_lock lock(all.mutex, std::adopt_lock);
  --all.waiting_forks;
  all.changed.notify_all();
}

// The parent's condition variable remembers waiters that the child does not have.
void after_fork_in_child() {
  const Calls& parent = *calls();
  calls() = new Calls{.generation = parent.generation + 1,
                      .is_damaged = parent.is_damaged || !is_alone(parent),
                      .is_solver_damaged = parent.is_solver_damaged || parent.proofs > 0,
                      .awaited = is_awaited ? 1 : 0};
}

// From the start, since the host may have used OpenMP before the first call.
[[maybe_unused]] const int kForkHandlers = [] {
  // This starts OpenMP. LLVM's runtime takes its locks in a handler of its own, which then runs after ours.
  usable_cores();
  return pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}();

[[noreturn]] void refuse_after_fork(const std::string& activity) {
  throw MissingError("this process was forked while another thread was " + activity +
                     "; fork when that has ended, or start a new process (in Python, with `spawn`)");
}

}  // namespace

LibraryCall::LibraryCall() : is_outermost_(current_call == nullptr) {
  if (!is_outermost_) return;
  if (calls()->is_damaged) refuse_after_fork("in a long call of Tenet");
  was_awaited_ = set_awaited(true);
  current_call = this;
  std::fegetenv(&hosts_);
  std::fesetenv(FE_DFL_ENV);
}

LibraryCall::~LibraryCall() {
  if (!is_outermost_) return;
  std::fesetenv(&hosts_);
  current_call = nullptr;
  set_awaited(was_awaited_);
}

ForkAllowed::ForkAllowed() : was_awaited_(set_awaited(false)) {}
ForkAllowed::~ForkAllowed() { set_awaited(was_awaited_); }

HostFloatEnvironment::HostFloatEnvironment() : interrupted_(std::exchange(current_call, nullptr)) {
  if (interrupted_ != nullptr) std::fesetenv(&interrupted_->hosts_);
}

HostFloatEnvironment::~HostFloatEnvironment() {
  current_call = interrupted_;
  if (interrupted_ == nullptr) return;
  std::fegetenv(&interrupted_->hosts_);  // the host keeps what it has changed
  std::fesetenv(FE_DFL_ENV);
}

bool is_fork_waiting() { return calls()->waiting_forks > 0; }

SolverInUse::SolverInUse() {
  if (calls()->is_solver_damaged) refuse_after_fork("proving rules");
  const std::scoped_lock lock(calls()->mutex);
  ++calls()->proofs;
}

SolverInUse::~SolverInUse() {
  const std::scoped_lock lock(calls()->mutex);
  --calls()->proofs;
}

void ForkSafeMutex::lock() {
  const ForkAllowed fork_allowed;
  Calls& all = *calls();
  std::unique_lock lock(all.mutex);
  all.changed.wait(lock, [&] { return held_in_ != all.generation; });
  held_in_ = all.generation;
}

void ForkSafeMutex::unlock() {
  const std::scoped_lock lock(calls()->mutex);
  held_in_ = 0;
  calls()->changed.notify_all();
}

}  // namespace tenet::api
