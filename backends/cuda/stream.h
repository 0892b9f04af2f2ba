#pragma once

// One queue of work on a device, and all that is made for it. Its functions throw as `Driver::refuse` does.

#include <functional>
#include <memory>
#include <vector>

#include "backends/cuda/driver.h"
#include "backends/cuda/gpu.h"

namespace tenet::cuda {

class Stream {
 public:
  /// While one lives, this thread may use the stream.
  class Use {
   public:
    explicit Use(const Stream& stream);
    Use(const Use&) = delete;
    ~Use();

   private:
    const Stream& stream_;
  };

  explicit Stream(const GpuChoice& choice);
  Stream(const Stream&) = delete;
  /// Waits for the work, and releases everything.
  ~Stream();

  const Driver& driver() const { return driver_; }
  const Gpu& gpu() const { return gpu_; }
  StreamHandle handle() const { return handle_; }
  ContextHandle context() const;

  void load_module(const std::string& ptx);
  /// From whichever module has it. `shared_bytes` is what each of its launches will ask for.
  FunctionHandle function(const std::string& name, int64_t shared_bytes);

  /// From the device's pool, which keeps what it is given back for the next program.
  Address allocate(int64_t bytes);
  /// Once the work so far is done.
  void deallocate(Address address);
  /// Memory of the host that the device can copy at full speed, and while the host goes on.
  std::byte* allocate_pinned(int64_t bytes);

  /// Makes a graph of the work that `enqueue` adds, in place of any earlier one. None of it runs yet.
  void capture(const std::function<void()>& enqueue);
  void replay() const { driver_.launch_replay(replay_, handle_); }

  /// Puts events on either side of the work that `enqueue` adds.
  void time(const std::function<void()>& enqueue);
  /// Between the last such events, once `wait` has returned.
  double timed_seconds() const;

  void wait();
  /// For where nothing may be thrown. It prints a warning, unless an earlier failure was the cause.
  void tolerate(const std::function<void()>& call) const noexcept;

 private:
  struct Context;

  static std::shared_ptr<Context> context_of(const GpuChoice& choice, const Gpu& gpu);
  void release() noexcept;

  Gpu gpu_;
  const Driver& driver_;
  std::shared_ptr<Context> context_;
  StreamHandle handle_ = nullptr;
  std::array<EventHandle, 2> events_{};
  ReplayHandle replay_ = nullptr;
  std::vector<ModuleHandle> modules_;
  std::vector<Address> allocations_;
  std::vector<void*> pinned_;
};

}  // namespace tenet::cuda
