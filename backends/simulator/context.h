#pragma once

// All that the simulated driver holds for one device.

#include <chrono>
#include <memory>

#include "backends/simulator/fault.h"
#include "backends/simulator/launch.h"

namespace tenet::simulator {

struct Model {
  std::string_view name;
  int architecture;
  int multiprocessors;
  int most_shared_bytes;
  int most_groups;  ///< along the first axis of a grid
  bool has_pools;
};

/// The objects of one kind that the program has made, which it knows by their addresses.
template <class T, class Handle>
class Handles {
 public:
  Handle add(T object) {
    auto owned = std::make_shared<T>(std::move(object));
    return objects_.emplace(reinterpret_cast<Handle>(owned.get()), owned).first->first;
  }
  /// These two throw Fault if there is none.
  const std::shared_ptr<T>& at(Handle handle) const {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) fault(Status::InvalidHandle, "the handle is not one of this context's");
    return found->second;
  }
  void remove(Handle handle) {
    at(handle);
    objects_.erase(handle);
  }

 private:
  std::map<Handle, std::shared_ptr<T>> objects_;
};

struct Kernel {
  std::weak_ptr<const Module> module;
  const Function* function;
  size_t most_dynamic_shared_bytes;
  bool allows_unwritten_reads = false;
};

using Work = std::vector<std::function<void()>>;

/// Its work waits until something has to wait for it, so a missing synchronisation shows.
struct Stream {
  Work pending;
  std::optional<Work> captured;
};

struct Event {
  bool is_recorded = false;
  std::optional<std::chrono::steady_clock::time_point> time;
};

struct Context {
  const Model& model;
  int references = 0;
  /// A kernel's fault fails every later call, until the context is released. A GPU need not recover even
  /// then.
  std::optional<Fault> failure;
  cuda::Counts counts;
  GlobalMemory memory;
  std::map<const std::byte*, std::vector<std::byte>> pinned;
  Handles<Module, cuda::ModuleHandle> modules;
  Handles<Kernel, cuda::FunctionHandle> kernels;
  Handles<Stream, cuda::StreamHandle> streams;
  Handles<Event, cuda::EventHandle> events;
  Handles<Work, cuda::GraphHandle> graphs;
  Handles<Work, cuda::ReplayHandle> replays;

  /// These throw Fault.
  void enqueue(cuda::StreamHandle stream, std::function<void()> work);
  void drain(cuda::StreamHandle stream);
  /// The allocation that holds all of these bytes, and their offset in it.
  std::pair<Region&, size_t> extent_at(uint64_t address, size_t bytes);
  void check_limits(const Launch& launch, const Kernel& kernel) const;

  bool is_pinned(const void* address, size_t bytes) const;
};

}  // namespace tenet::simulator
