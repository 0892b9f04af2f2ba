// The driver's entry points. Their state is the process's, as a real driver's is. Each is written as a
// function that throws Fault, and is exported through `guarded`.

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "backends/simulator/context.h"

namespace tenet::simulator {
namespace {

using namespace cuda;

/// Device 2 is no real GPU. It has low limits and no pools, so that small programs reach those cases.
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

/// Makes an entry point of `function`. If that takes a Context first, it is given the current one.
template <auto function, class... Parameters>
Status guarded(Parameters... arguments) {
  const std::scoped_lock lock(state().mutex);
  try {
    if constexpr (std::is_invocable_v<decltype(function), Parameters...>) {
      function(arguments...);
    } else {
      Context& context = context_of(current_contexts.empty() ? nullptr : current_contexts.back());
      if (context.failure) throw Fault(*context.failure);
      function(context, arguments...);
    }
    return Status::Success;
  } catch (const Fault& failure) {
    last_failure = failure.what();
    return failure.status();
  } catch (const std::bad_alloc&) {
    last_failure = "the host has no memory left for the simulator";
    return Status::OutOfMemory;
  }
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

void init(unsigned flags) {
  if (flags != 0) fault(Status::InvalidValue, "the flags must be 0");
  if (state().process == 0) state().process = getpid();
  require_started();
}

void error_name(Status status, const char** name) {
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
  if (*name == nullptr) fault(Status::InvalidValue, "unknown status");
}

void explain(const char** text) { *text = last_failure.c_str(); }

void device_count(int* count) {
  require_started();
  *count = kModels.size();
}

void device_at(int* device, int number) { *device = static_cast<int>(&model_of(number) - kModels.data()); }

void device_name(char* name, int length, int device) {
  if (length < 1) fault(Status::InvalidValue, "there is no room for the name");
  name[model_of(device).name.copy(name, length - 1)] = '\0';
}

void device_attribute(int* value, DeviceAttribute attribute, int device) {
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
}

void retain_context(ContextHandle* context, int device) {
  const Model& model = model_of(device);
  std::unique_ptr<Context>& kept = state().contexts[device];
  if (!kept) kept = std::make_unique<Context>(model);
  ++kept->references;
  *context = reinterpret_cast<ContextHandle>(kept.get());
}

void release_context(int device) {
  model_of(device);
  std::unique_ptr<Context>& kept = state().contexts[device];
  if (!kept) fault(Status::InvalidContext, "the context was not retained");
  if (--kept->references == 0) kept.reset();
}

void push_context(ContextHandle context) {
  context_of(context);
  current_contexts.push_back(context);
}

void pop_context(ContextHandle* context) {
  if (current_contexts.empty()) fault(Status::InvalidContext, "there is no current context");
  if (context != nullptr) *context = current_contexts.back();
  current_contexts.pop_back();
}

void load_module(Context& context, ModuleHandle* module, const void* image, unsigned count,
                 JitOption* options, void** values) {
  try {
    Module parsed = parse_module(static_cast<const char*>(image));
    if (parsed.architecture > context.model.architecture)
      fault(Status::InvalidPtx, "the module is for sm_{}, which is newer than the device",
            parsed.architecture);
    *module = context.modules.add(std::move(parsed));
  } catch (const Fault& failure) {
    write_log(failure.what(), {options, count}, values);
    throw;
  }
}

void unload_module(Context& context, ModuleHandle module) { context.modules.remove(module); }

void find_function(Context& context, FunctionHandle* function, ModuleHandle module, const char* name) {
  const std::shared_ptr<Module>& owner = context.modules.at(module);
  const auto found = owner->functions.find(name);
  if (found == owner->functions.end()) fault(Status::NotFound, "the module has no `{}`", name);
  const size_t fixed = std::min(found->second.shared_bytes, kSharedBytesUnasked);
  *function = context.kernels.add({owner, &found->second, kSharedBytesUnasked - fixed});
}

void set_function_attribute(Context& context, FunctionHandle function, FunctionAttribute attribute,
                            int value) {
  Kernel& kernel = *context.kernels.at(function);
  if (attribute != FunctionAttribute::MostDynamicSharedBytes)
    fault(Status::InvalidValue, "unknown attribute");
  if (kernel.module.expired()) fault(Status::InvalidHandle, "the function's module was unloaded");
  if (value < 0 || value + kernel.function->shared_bytes > context.model.most_shared_bytes)
    fault(Status::InvalidValue, "launch limit: {} asks for {} bytes of shared memory, and the device has {}",
          kernel.function->name, value, context.model.most_shared_bytes);
  kernel.most_dynamic_shared_bytes = value;
}

void allow_unwritten_reads(Context& context, FunctionHandle function) {
  context.kernels.at(function)->allows_unwritten_reads = true;
}

void take_counts(Context& context, Counts* counts) { *counts = std::exchange(context.counts, {}); }

void default_pool(PoolHandle* pool, int device) {
  require_pools(model_of(device));
  *pool = reinterpret_cast<PoolHandle>(&state().contexts[device]);
}

void set_pool_attribute(PoolHandle pool, PoolAttribute attribute, void* value) {
  if (pool == nullptr || attribute != PoolAttribute::ReleaseThreshold || value == nullptr)
    fault(Status::InvalidValue, "unknown pool or attribute");
}

void allocate(Context& context, Address* address, size_t bytes) {
  if (bytes == 0) fault(Status::InvalidValue, "an allocation needs at least one byte");
  *address = context.memory.allocate(bytes);
}

void deallocate(Context& context, Address address) { context.memory.deallocate(address); }

void take_from_pool(Context& context, Address* address, size_t bytes, StreamHandle stream) {
  require_pools(context.model);
  if (context.streams.at(stream)->captured) fault(Status::CaptureUnsupported, "a graph would own the memory");
  *address = context.memory.allocate(bytes);
}

void return_to_pool(Context& context, Address address, StreamHandle stream) {
  context.extent_at(address, 0);
  context.enqueue(stream, [=, &context] { context.memory.deallocate(address); });
}

void allocate_pinned(Context& context, void** memory, size_t bytes) {
  if (bytes == 0) fault(Status::InvalidValue, "an allocation needs at least one byte");
  std::vector<std::byte> block(bytes, std::byte{0xff});
  *memory = block.data();
  context.pinned.emplace(static_cast<std::byte*>(*memory), std::move(block));
}

void deallocate_pinned(Context& context, void* memory) {
  if (context.pinned.erase(static_cast<std::byte*>(memory)) == 0)
    fault(Status::InvalidValue, "it is not pinned");
}

// Pinned memory is read when the copy runs. Other memory has been read by the time that the call returns.
void upload(Context& context, Address to, const void* from, size_t bytes, StreamHandle stream) {
  context.extent_at(to, bytes);
  const std::span source(static_cast<const std::byte*>(from), bytes);
  std::optional<std::vector<std::byte>> staged;
  if (!context.is_pinned(from, bytes)) staged.emplace(source.begin(), source.end());
  context.enqueue(stream, [=, &context, staged = std::move(staged)] {
    if (!staged && !context.is_pinned(from, bytes)) fault(Status::InvalidValue, "a copy's source was freed");
    const auto [region, offset] = context.extent_at(to, bytes);
    region.write(offset, staged ? std::span<const std::byte>(*staged) : source);
  });
}

void download(Context& context, void* to, Address from, size_t bytes, StreamHandle stream) {
  context.extent_at(from, bytes);
  const bool is_pinned = context.is_pinned(to, bytes);
  context.enqueue(stream, [=, &context] {
    if (is_pinned && !context.is_pinned(to, bytes)) fault(Status::InvalidValue, "a copy's target was freed");
    const auto [region, offset] = context.extent_at(from, bytes);
    region.read(offset, {static_cast<std::byte*>(to), bytes});
  });
  if (!is_pinned) context.drain(stream);
}

void copy(Context& context, Address to, Address from, size_t bytes, StreamHandle stream) {
  context.extent_at(to, bytes);
  context.extent_at(from, bytes);
  if (to < from + bytes && from < to + bytes) fault(Status::InvalidValue, "the two sides of a copy overlap");
  context.enqueue(stream, [=, &context] {
    const auto [target, target_offset] = context.extent_at(to, bytes);
    const auto [source, source_offset] = context.extent_at(from, bytes);
    target.copy(target_offset, source, source_offset, bytes);
  });
}

void copy_from_peer(Context& context, Address to, ContextHandle to_context, Address from,
                    ContextHandle from_context, size_t bytes, StreamHandle stream) {
  context_of(to_context).extent_at(to, bytes);
  context_of(from_context).extent_at(from, bytes);
  context.enqueue(stream, [=] {
    const auto [target, target_offset] = context_of(to_context).extent_at(to, bytes);
    const auto [source, source_offset] = context_of(from_context).extent_at(from, bytes);
    target.copy(target_offset, source, source_offset, bytes);
  });
}

void fill(Context& context, Address to, unsigned char value, size_t bytes, StreamHandle stream) {
  context.extent_at(to, bytes);
  context.enqueue(stream, [=, &context] {
    const auto [region, offset] = context.extent_at(to, bytes);
    region.write(offset, std::vector(bytes, std::byte{value}));
  });
}

void create_stream(Context& context, StreamHandle* stream, unsigned flags) {
  if (flags > kNonBlockingStream) fault(Status::InvalidValue, "unknown flags");
  *stream = context.streams.add({});
}

void destroy_stream(Context& context, StreamHandle stream) {
  context.drain(stream);
  context.streams.remove(stream);
}

// The default stream, which is null, is given no work.
void synchronize(Context& context, StreamHandle stream) {
  if (stream != nullptr) context.drain(stream);
}

void begin_capture(Context& context, StreamHandle stream, CaptureMode /*mode*/) {
  std::optional<Work>& captured = context.streams.at(stream)->captured;
  if (captured) fault(Status::IllegalState, "the stream is being captured already");
  captured.emplace();
}

void end_capture(Context& context, StreamHandle stream, GraphHandle* graph) {
  std::optional<Work>& captured = context.streams.at(stream)->captured;
  if (!captured) fault(Status::IllegalState, "the stream is not being captured");
  *graph = context.graphs.add(*std::exchange(captured, std::nullopt));
}

void destroy_graph(Context& context, GraphHandle graph) { context.graphs.remove(graph); }

void instantiate(Context& context, ReplayHandle* replay, GraphHandle graph, unsigned long long flags) {
  if (flags != 0) fault(Status::InvalidValue, "unknown flags");
  *replay = context.replays.add(*context.graphs.at(graph));
}

void launch_replay(Context& context, ReplayHandle replay, StreamHandle stream) {
  for (const auto& work : *context.replays.at(replay)) context.enqueue(stream, work);
}

void destroy_replay(Context& context, ReplayHandle replay) { context.replays.remove(replay); }

void create_event(Context& context, EventHandle* event, unsigned flags) {
  if (flags != 0) fault(Status::InvalidValue, "unknown flags");
  *event = context.events.add({});
}

void destroy_event(Context& context, EventHandle event) { context.events.remove(event); }

void record_event(Context& context, EventHandle event, StreamHandle stream) {
  const std::shared_ptr<Event> recorded = context.events.at(event);
  *recorded = {.is_recorded = true};
  context.enqueue(stream, [=] { recorded->time = std::chrono::steady_clock::now(); });
}

void elapsed_time(Context& context, float* milliseconds, EventHandle start, EventHandle end) {
  const Event& first = *context.events.at(start);
  const Event& last = *context.events.at(end);
  if (!first.is_recorded || !last.is_recorded) fault(Status::InvalidHandle, "an event was never recorded");
  if (!first.time || !last.time) fault(Status::NotReady, "an event has not happened yet");
  *milliseconds = std::chrono::duration<float, std::milli>(*last.time - *first.time).count();
}

void launch(Context& context, FunctionHandle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, StreamHandle stream,
            void** parameters, void** extra) {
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
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENET_EXPORT(name, symbol, parameters) \
  extern "C" [[gnu::visibility("default")]] Status(*const simulated_##symbol) parameters = guarded<name>;
TENET_CUDA_FUNCTIONS(TENET_EXPORT)
TENET_SIMULATOR_FUNCTIONS(TENET_EXPORT)
#undef TENET_EXPORT
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace tenet::simulator
