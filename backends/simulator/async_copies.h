#pragma once

// PTX lets a `cp.async` store at any time from its start until the wait that covers it. So here it counts as
// a store at both ends, and any access of its bytes in between is a fault.

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

namespace tenet::simulator {

struct AsyncCopy {
  int thread;
  size_t position;  ///< of its instruction
  size_t offset;    ///< in shared memory
  size_t size;
  std::array<std::byte, 16> bytes{};
  int64_t batch = 0;
};

/// Those that one group has under way.
class AsyncCopies {
 public:
  void start(AsyncCopy copy);
  void commit(int thread) { ++queue_of(thread).commits; }
  /// Removes the thread's copies, but for those of its last `batches_left` batches and those of none yet.
  std::vector<AsyncCopy> finish(int thread, int64_t batches_left);

  /// One that will store to some of these bytes of shared memory. Null if there is none.
  const AsyncCopy* heading_for(size_t offset, size_t count) const;

 private:
  struct Queue {
    std::deque<AsyncCopy> copies;
    int64_t commits = 0;
  };

  Queue& queue_of(int thread);
  void mark(const AsyncCopy& copy, const AsyncCopy* owner);

  std::deque<Queue> queues_;              ///< by thread
  std::vector<const AsyncCopy*> owners_;  ///< by word of shared memory
};

}  // namespace tenet::simulator
