// The driver's entry points. Their state is the process's, as a real driver's is.

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "backends/simulator/context.h"

namespace tenet::simulator {

using namespace cuda;

#define TENET_EXPORT(name, symbol, parameters) \
  [[gnu::visibility("default")]] Status name parameters __asm__(#symbol);
TENET_CUDA_FUNCTIONS(TENET_EXPORT)
TENET_SIMULATOR_FUNCTIONS(TENET_EXPORT)
#undef TENET_EXPORT

namespace {

/// The last is no real GPU. It has low limits and no pools, so that small programs reach those cases.
constexpr Model kUsual{"simulated sm_90", 90, 132, 227 << 10, INT32_MAX, true};
constexpr std::array kModels = {
    kUsual,
    Model{"simulated sm_80", 80, 108, 163 << 10, INT32_MAX, true},
    Model{"simulated sm_80 with low limits", 80, 2, 48 << 10, 3, false},
    kUsual,
    kUsual,
    kUsual,
    kUsual,
    kUsual,
};
constexpr size_t kSharedBytesUnasked = size_t{48} << 10;

struct State {
  std::mutex mutex;
  pid_t process = 0;  ///< the one that called `init`
  std::array<std::unique_ptr<Context>, kModels.size()> contexts;
};

State& state() {
  static State& kept = *new State;  // a program may still call while it exits
  return kept;
}

thread_local std::string last_failure;
thread_local std::vector<ContextHandle> current_contexts;

Status guarded(const std::function<void()>& work) {
  const std::scoped_lock lock(state().mutex);
  try {
    work();
    return Status::Success;
  } catch (const Fault& failure) {
    last_failure = failure.what();
    return failure.status();
  } catch (const std::bad_alloc&) {
    last_failure = "the host has no memory left for the simulator";
    return Status::OutOfMemory;
  }
}

void require_started() {
  if (state().process == getpid()) return;
  fault(Status::NotInitialized, "cuInit {}",
        state().process == 0 ? "has not been called" : "was called before the process forked");
}

const Model& model_of(int device) {
  require_started();
  if (device < 0 || device >= std::ssize(kModels))
    fault(Status::InvalidDevice, "there is no device {}", device);
  return kModels[device];
}

Context& context_of(ContextHandle handle) {
  require_started();
  for (const std::unique_ptr<Context>& context : state().contexts) {
    if (context && reinterpret_cast<ContextHandle>(context.get()) == handle) return *context;
  }
  fault(Status::InvalidContext, "there is no current context");
}

Status in_context(const std::function<void(Context&)>& work) {
  return guarded([&] {
    Context& context = context_of(current_contexts.empty() ? nullptr : current_contexts.back());
    if (context.failure) throw Fault(*context.failure);
    work(context);
  });
}

void require_pools(const Model& model) {
  if (!model.has_pools) fault(Status::InvalidValue, "the device has no memory pools");
}

void write_log(std::string_view text, std::span<const JitOption> options, void** values) {
  const auto value_of = [&](JitOption option) -> void* {
    const auto found = std::ranges::find(options, option);
    return found == options.end() ? nullptr : values[found - options.begin()];
  };
  auto* log = static_cast<char*>(value_of(JitOption::ErrorLog));
  const auto size = reinterpret_cast<uintptr_t>(value_of(JitOption::ErrorLogBytes));
  if (log != nullptr && size > 0) log[text.copy(log, size - 1)] = '\0';
}

}  // namespace

Status init(unsigned flags) {
  return guarded([&] {
    if (flags != 0) fault(Status::InvalidValue, "the flags must be 0");
    if (state().process == 0) state().process = getpid();
    require_started();
  });
}

Status error_name(Status status, const char** name) {
  using Row = std::pair<Status, const char*>;
  static constexpr std::array kNames = {
      Row{Status::InvalidValue, "CUDA_ERROR_INVALID_VALUE"},
      Row{Status::OutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY"},
      Row{Status::NotInitialized, "CUDA_ERROR_NOT_INITIALIZED"},
      Row{Status::InvalidDevice, "CUDA_ERROR_INVALID_DEVICE"},
      Row{Status::InvalidContext, "CUDA_ERROR_INVALID_CONTEXT"},
      Row{Status::InvalidPtx, "CUDA_ERROR_INVALID_PTX"},
      Row{Status::InvalidHandle, "CUDA_ERROR_INVALID_HANDLE"},
      Row{Status::IllegalState, "CUDA_ERROR_ILLEGAL_STATE"},
      Row{Status::NotFound, "CUDA_ERROR_NOT_FOUND"},
      Row{Status::NotReady, "CUDA_ERROR_NOT_READY"},
      Row{Status::IllegalAddress, "CUDA_ERROR_ILLEGAL_ADDRESS"},
      Row{Status::MisalignedAddress, "CUDA_ERROR_MISALIGNED_ADDRESS"},
      Row{Status::LaunchFailed, "CUDA_ERROR_LAUNCH_FAILED"},
      Row{Status::CaptureUnsupported, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"}};
  const auto* found = std::ranges::find(kNames, status, &Row::first);
  *name = found == kNames.end() ? nullptr : found->second;
  return *name == nullptr ? Status::InvalidValue : Status::Success;
}

Status explain(const char** text) {
  *text = last_failure.c_str();
  return Status::Success;
}

Status device_count(int* count) {
  return guarded([&] {
    require_started();
    *count = kModels.size();
  });
}

Status device_at(int* device, int number) {
  return guarded([&] { *device = static_cast<int>(&model_of(number) - kModels.data()); });
}

Status device_name(char* name, int length, int device) {
  return guarded([&] {
    if (length < 1) fault(Status::InvalidValue, "there is no room for the name");
    name[model_of(device).name.copy(name, length - 1)] = '\0';
  });
}

Status device_attribute(int* value, DeviceAttribute attribute, int device) {
  return guarded([&] {
    const Model& model = model_of(device);
    switch (attribute) {
      case DeviceAttribute::MostThreads: *value = 1024; return;
      case DeviceAttribute::MostGroups: *value = model.most_groups; return;
      case DeviceAttribute::Multiprocessors: *value = model.multiprocessors; return;
      case DeviceAttribute::Major: *value = model.architecture / 10; return;
      case DeviceAttribute::Minor: *value = model.architecture % 10; return;
      case DeviceAttribute::MostSharedBytes: *value = model.most_shared_bytes; return;
      case DeviceAttribute::HasPools: *value = model.has_pools ? 1 : 0; return;
    }
    fault(Status::InvalidValue, "unknown attribute");
  });
}

Status retain_context(ContextHandle* context, int device) {
  return guarded([&] {
    const Model& model = model_of(device);
    std::unique_ptr<Context>& kept = state().contexts[device];
    if (!kept) kept = std::make_unique<Context>(model);
    ++kept->references;
    *context = reinterpret_cast<ContextHandle>(kept.get());
  });
}

Status release_context(int device) {
  return guarded([&] {
    model_of(device);
    std::unique_ptr<Context>& kept = state().contexts[device];
    if (!kept) fault(Status::InvalidContext, "the context was not retained");
    if (--kept->references == 0) kept.reset();
  });
}

Status push_context(ContextHandle context) {
  return guarded([&] {
    context_of(context);
    current_contexts.push_back(context);
  });
}

Status pop_context(ContextHandle* context) {
  return guarded([&] {
    if (current_contexts.empty()) fault(Status::InvalidContext, "there is no current context");
    if (context != nullptr) *context = current_contexts.back();
    current_contexts.pop_back();
  });
}

Status load_module(ModuleHandle* module, const void* image, unsigned count, JitOption* options,
                   void** values) {
  const Status status = in_context([&](Context& context) {
    Module parsed = parse_module(static_cast<const char*>(image));
    if (parsed.architecture > context.model.architecture)
      fault(Status::InvalidPtx, "the module is for sm_{}, which is newer than the device",
            parsed.architecture);
    *module = context.modules.add(std::move(parsed));
  });
  if (status != Status::Success) write_log(last_failure, {options, count}, values);
  return status;
}

Status unload_module(ModuleHandle module) {
  return in_context([&](Context& context) { context.modules.remove(module); });
}

Status find_function(FunctionHandle* function, ModuleHandle module, const char* name) {
  return in_context([&](Context& context) {
    const std::shared_ptr<Module>& owner = context.modules.at(module);
    const auto found = owner->functions.find(name);
    if (found == owner->functions.end()) fault(Status::NotFound, "the module has no `{}`", name);
    const size_t fixed = std::min(found->second.shared_bytes, kSharedBytesUnasked);
    *function = context.kernels.add({owner, &found->second, kSharedBytesUnasked - fixed});
  });
}

Status set_function_attribute(FunctionHandle function, FunctionAttribute attribute, int value) {
  return in_context([&](Context& context) {
    Kernel& kernel = *context.kernels.at(function);
    if (attribute != FunctionAttribute::MostDynamicSharedBytes)
      fault(Status::InvalidValue, "unknown attribute");
    if (kernel.module.expired()) fault(Status::InvalidHandle, "the function's module was unloaded");
    if (value < 0 || value + kernel.function->shared_bytes > context.model.most_shared_bytes)
      fault(Status::InvalidValue,
            "launch limit: {} asks for {} bytes of shared memory, and the device has {}",
            kernel.function->name, value, context.model.most_shared_bytes);
    kernel.most_dynamic_shared_bytes = value;
  });
}

Status allow_unwritten_reads(FunctionHandle function) {
  return in_context([&](Context& context) { context.kernels.at(function)->allows_unwritten_reads = true; });
}

Status take_counts(Counts* counts) {
  return in_context([&](Context& context) { *counts = std::exchange(context.counts, {}); });
}

Status default_pool(PoolHandle* pool, int device) {
  return guarded([&] {
    require_pools(model_of(device));
    *pool = reinterpret_cast<PoolHandle>(&state().contexts[device]);
  });
}

Status set_pool_attribute(PoolHandle pool, PoolAttribute attribute, void* value) {
  return guarded([&] {
    if (pool == nullptr || attribute != PoolAttribute::ReleaseThreshold || value == nullptr)
      fault(Status::InvalidValue, "unknown pool or attribute");
  });
}

Status allocate(Address* address, size_t bytes) {
  return in_context([&](Context& context) {
    if (bytes == 0) fault(Status::InvalidValue, "an allocation needs at least one byte");
    *address = context.memory.allocate(bytes);
  });
}

Status deallocate(Address address) {
  return in_context([&](Context& context) { context.memory.deallocate(address); });
}

Status take_from_pool(Address* address, size_t bytes, StreamHandle stream) {
  return in_context([&](Context& context) {
    require_pools(context.model);
    if (context.streams.at(stream)->captured)
      fault(Status::CaptureUnsupported, "a graph would own the memory");
    *address = context.memory.allocate(bytes);
  });
}

Status return_to_pool(Address address, StreamHandle stream) {
  return in_context([&](Context& context) {
    context.extent_at(address, 0);
    context.enqueue(stream, [=, &context] { context.memory.deallocate(address); });
  });
}

Status allocate_pinned(void** memory, size_t bytes) {
  return in_context([&](Context& context) {
    if (bytes == 0) fault(Status::InvalidValue, "an allocation needs at least one byte");
    std::vector<std::byte> block(bytes, std::byte{0xff});
    *memory = block.data();
    context.pinned.emplace(static_cast<std::byte*>(*memory), std::move(block));
  });
}

Status deallocate_pinned(void* memory) {
  return in_context([&](Context& context) {
    if (context.pinned.erase(static_cast<std::byte*>(memory)) == 0)
      fault(Status::InvalidValue, "it is not pinned");
  });
}

// Pinned memory is read when the copy runs. Other memory has been read by the time that the call returns.
Status upload(Address to, const void* from, size_t bytes, StreamHandle stream) {
  return in_context([&](Context& context) {
    context.extent_at(to, bytes);
    const std::span source(static_cast<const std::byte*>(from), bytes);
    std::optional<std::vector<std::byte>> staged;
    if (!context.is_pinned(from, bytes)) staged.emplace(source.begin(), source.end());
    context.enqueue(stream, [=, &context, staged = std::move(staged)] {
      if (!staged && !context.is_pinned(from, bytes))
        fault(Status::InvalidValue, "a copy's source was freed");
      const auto [region, offset] = context.extent_at(to, bytes);
      region.write(offset, staged ? std::span<const std::byte>(*staged) : source);
    });
  });
}

Status download(void* to, Address from, size_t bytes, StreamHandle stream) {
  return in_context([&](Context& context) {
    context.extent_at(from, bytes);
    const bool is_pinned = context.is_pinned(to, bytes);
    context.enqueue(stream, [=, &context] {
      if (is_pinned && !context.is_pinned(to, bytes))
        fault(Status::InvalidValue, "a copy's target was freed");
      const auto [region, offset] = context.extent_at(from, bytes);
      region.read(offset, {static_cast<std::byte*>(to), bytes});
    });
    if (!is_pinned) context.drain(stream);
  });
}

Status copy(Address to, Address from, size_t bytes, StreamHandle stream) {
  return in_context([&](Context& context) {
    context.extent_at(to, bytes);
    context.extent_at(from, bytes);
    if (to < from + bytes && from < to + bytes)
      fault(Status::InvalidValue, "the two sides of a copy overlap");
    context.enqueue(stream, [=, &context] {
      const auto [target, target_offset] = context.extent_at(to, bytes);
      const auto [source, source_offset] = context.extent_at(from, bytes);
      target.copy(target_offset, source, source_offset, bytes);
    });
  });
}

Status fill(Address to, unsigned char value, size_t bytes, StreamHandle stream) {
  return in_context([&](Context& context) {
    context.extent_at(to, bytes);
    context.enqueue(stream, [=, &context] {
      const auto [region, offset] = context.extent_at(to, bytes);
      region.write(offset, std::vector(bytes, std::byte{value}));
    });
  });
}

Status create_stream(StreamHandle* stream, unsigned flags) {
  return in_context([&](Context& context) {
    if (flags > kNonBlockingStream) fault(Status::InvalidValue, "unknown flags");
    *stream = context.streams.add({});
  });
}

Status destroy_stream(StreamHandle stream) {
  return in_context([&](Context& context) {
    context.drain(stream);
    context.streams.remove(stream);
  });
}

Status synchronize(StreamHandle stream) {
  return in_context([&](Context& context) { context.drain(stream); });
}

Status begin_capture(StreamHandle stream, CaptureMode /*mode*/) {
  return in_context([&](Context& context) {
    std::optional<Work>& captured = context.streams.at(stream)->captured;
    if (captured) fault(Status::IllegalState, "the stream is being captured already");
    captured.emplace();
  });
}

Status end_capture(StreamHandle stream, GraphHandle* graph) {
  return in_context([&](Context& context) {
    std::optional<Work>& captured = context.streams.at(stream)->captured;
    if (!captured) fault(Status::IllegalState, "the stream is not being captured");
    *graph = context.graphs.add(*std::exchange(captured, std::nullopt));
  });
}

Status destroy_graph(GraphHandle graph) {
  return in_context([&](Context& context) { context.graphs.remove(graph); });
}

Status instantiate(ReplayHandle* replay, GraphHandle graph, unsigned long long flags) {
  return in_context([&](Context& context) {
    if (flags != 0) fault(Status::InvalidValue, "unknown flags");
    *replay = context.replays.add(*context.graphs.at(graph));
  });
}

Status launch_replay(ReplayHandle replay, StreamHandle stream) {
  return in_context([&](Context& context) {
    for (const auto& work : *context.replays.at(replay)) context.enqueue(stream, work);
  });
}

Status destroy_replay(ReplayHandle replay) {
  return in_context([&](Context& context) { context.replays.remove(replay); });
}

Status create_event(EventHandle* event, unsigned flags) {
  return in_context([&](Context& context) {
    if (flags != 0) fault(Status::InvalidValue, "unknown flags");
    *event = context.events.add({});
  });
}

Status destroy_event(EventHandle event) {
  return in_context([&](Context& context) { context.events.remove(event); });
}

Status record_event(EventHandle event, StreamHandle stream) {
  return in_context([&](Context& context) {
    const std::shared_ptr<Event> recorded = context.events.at(event);
    *recorded = {.is_recorded = true};
    context.enqueue(stream, [=] { recorded->time = std::chrono::steady_clock::now(); });
  });
}

Status elapsed_time(float* milliseconds, EventHandle start, EventHandle end) {
  return in_context([&](Context& context) {
    const Event& first = *context.events.at(start);
    const Event& last = *context.events.at(end);
    if (!first.is_recorded || !last.is_recorded) fault(Status::InvalidHandle, "an event was never recorded");
    if (!first.time || !last.time) fault(Status::NotReady, "an event has not happened yet");
    *milliseconds = std::chrono::duration<float, std::milli>(*last.time - *first.time).count();
  });
}

Status launch(FunctionHandle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
              unsigned block_y, unsigned block_z, unsigned shared_bytes, StreamHandle stream,
              void** parameters, void** extra) {
  return in_context([&](Context& context) {
    const Kernel& kernel = *context.kernels.at(function);
    if (kernel.module.expired()) fault(Status::InvalidHandle, "the function's module was unloaded");
    if (extra != nullptr) fault(Status::InvalidValue, "the simulator takes no extra options");
    Launch started{kernel.function,
                   {grid_x, grid_y, grid_z},
                   {block_x, block_y, block_z},
                   shared_bytes,
                   {},
                   kernel.allows_unwritten_reads};
    context.check_limits(started, kernel);
    for (const auto& [offset, bytes] : kernel.function->parameters) {
      started.parameters.resize(offset + bytes);
      std::memcpy(&started.parameters[offset], *parameters++, bytes);
    }
    context.enqueue(stream, [=, &context, module = kernel.module] {
      if (module.expired()) fault(Status::InvalidHandle, "a module was unloaded before its kernel had run");
      run(started, context.memory, context.counts);
    });
  });
}

}  // namespace tenet::simulator
