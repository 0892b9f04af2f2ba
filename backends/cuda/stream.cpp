#include "backends/cuda/stream.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <utility>

#include "support/error.h"

namespace tenet::cuda {
namespace {

constexpr size_t kLogBytes = 4096;

void warn(const std::exception& error) noexcept { std::fprintf(stderr, "warning: %s\n", error.what()); }

}  // namespace

/// A device's primary context, which other libraries in the process may share.
struct Stream::Context {
  Context(const Driver& driver, int number) : driver(driver) {
    driver.init(0);
    driver.device_at(&device, number);
    driver.retain_context(&handle, device);
  }
  Context(const Context&) = delete;
  ~Context() {
    try {
      driver.release_context(device);
    } catch (const std::exception& error) {
      warn(error);
    }
  }

  const Driver& driver;
  int device = 0;
  ContextHandle handle = nullptr;
  /// A kernel's fault fails every later call. Releasing the context clears that in the simulator, and in a
  /// driver need not.
  std::atomic<bool> has_failed = false;
};

// Making a context takes far longer than a small program does, so each is kept until it fails. They are not
// released at exit, when the driver may have gone already.
std::shared_ptr<Stream::Context> Stream::context_of(const GpuChoice& choice, const Gpu& gpu) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<std::pair<bool, int>, std::shared_ptr<Context>>;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Context>& kept = contexts[{choice.simulate, choice.device}];
  if (kept && !kept->has_failed) return kept;
  kept.reset();
  const auto context = std::make_shared<Context>(Driver::get(choice.simulate), choice.device);
  if (gpu.has_pools) {
    // Otherwise the pool gives up all its free memory at every synchronisation.
    uint64_t threshold = uint64_t{1} << 30;
    PoolHandle pool = nullptr;
    context->driver.default_pool(&pool, context->device);
    context->driver.set_pool_attribute(pool, PoolAttribute::ReleaseThreshold, &threshold);
  }
  return kept = context;
}

Stream::Use::Use(const Stream& stream) : stream_(stream) {
  stream.driver_.push_context(stream.context_->handle);
}

Stream::Use::~Use() {
  ContextHandle popped = nullptr;
  stream_.tolerate([&] { stream_.driver_.pop_context(&popped); });
}

Stream::Stream(const GpuChoice& choice)
    : gpu_(describe_device(choice)),
      driver_(Driver::get(choice.simulate)),
      context_(context_of(choice, gpu_)) {
  try {
    const Use use(*this);
    driver_.create_stream(&handle_, kNonBlockingStream);
    for (EventHandle& event : events_) driver_.create_event(&event, 0);
  } catch (...) {
    context_->has_failed = true;
    release();
    throw;
  }
}

Stream::~Stream() { release(); }

ContextHandle Stream::context() const { return context_->handle; }

void Stream::release() noexcept {
  tolerate([&] {
    if (handle_ == nullptr) return;
    const Use use(*this);
    wait();
    while (!allocations_.empty()) deallocate(allocations_.back());
    if (replay_ != nullptr) driver_.destroy_replay(replay_);
    for (void* memory : pinned_) driver_.deallocate_pinned(memory);
    for (ModuleHandle module : modules_) driver_.unload_module(module);
    for (EventHandle event : events_) driver_.destroy_event(event);
    driver_.destroy_stream(handle_);
  });
}

void Stream::tolerate(const std::function<void()>& call) const noexcept {
  const bool had_failed = context_->has_failed;
  try {
    call();
  } catch (const std::exception& error) {
    if (!had_failed) warn(error);
  }
}

void Stream::load_module(const std::string& ptx) {
  std::string log(kLogBytes, '\0');
  std::array options{JitOption::ErrorLog, JitOption::ErrorLogBytes};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes a number in a pointer's place
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(kLogBytes)};
  ModuleHandle module = nullptr;
  const Status status =
      driver_.load_module.attempt(&module, ptx.c_str(), options.size(), options.data(), values.data());
  driver_.load_module.check(status, log.substr(0, log.find('\0')));
  modules_.push_back(module);
}

FunctionHandle Stream::function(const std::string& name, int64_t shared_bytes) {
  if (shared_bytes > gpu_.shared_bytes) {
    fail<MissingError>(
        "`{}` was compiled for a GPU with more shared memory: it needs {} bytes, and {} has {}", name,
        shared_bytes, gpu_.name.data(), gpu_.shared_bytes);
  }
  for (ModuleHandle module : modules_) {
    FunctionHandle found = nullptr;
    const Status status = driver_.find_function.attempt(&found, module, name.c_str());
    if (status == Status::NotFound) continue;
    driver_.find_function.check(status);
    driver_.set_function_attribute(found, FunctionAttribute::MostDynamicSharedBytes,
                                   static_cast<int>(shared_bytes));
    return found;
  }
  fail<InternalError>("no module has the kernel `{}`", name);
}

Address Stream::allocate(int64_t bytes) {
  const size_t size = std::max<int64_t>(bytes, 1);
  Address address = 0;
  gpu_.has_pools ? driver_.take_from_pool(&address, size, handle_) : driver_.allocate(&address, size);
  return allocations_.emplace_back(address);
}

void Stream::deallocate(Address address) {
  std::erase(allocations_, address);
  if (gpu_.has_pools) return driver_.return_to_pool(address, handle_);
  wait();
  driver_.deallocate(address);
}

std::byte* Stream::allocate_pinned(int64_t bytes) {
  void* memory = nullptr;
  driver_.allocate_pinned(&memory, std::max<int64_t>(bytes, 1));
  return static_cast<std::byte*>(pinned_.emplace_back(memory));
}

void Stream::capture(const std::function<void()>& enqueue) {
  if (replay_ != nullptr) driver_.destroy_replay(std::exchange(replay_, nullptr));
  driver_.begin_capture(handle_, CaptureMode::ThreadLocal);
  GraphHandle graph = nullptr;
  try {
    enqueue();
  } catch (...) {
    // A capture in which a call has failed ends with an error too, and with no graph.
    if (driver_.end_capture.attempt(handle_, &graph) == Status::Success) driver_.destroy_graph(graph);
    throw;
  }
  driver_.end_capture(handle_, &graph);
  const Status status = driver_.instantiate.attempt(&replay_, graph, 0);
  driver_.destroy_graph(graph);
  driver_.instantiate.check(status);
}

void Stream::time(const std::function<void()>& enqueue) {
  driver_.record_event(events_[0], handle_);
  enqueue();
  driver_.record_event(events_[1], handle_);
}

double Stream::timed_seconds() const {
  float milliseconds = 0;
  driver_.elapsed_time(&milliseconds, events_[0], events_[1]);
  return 1e-3 * milliseconds;
}

void Stream::wait() {
  const Status status = driver_.synchronize.attempt(handle_);
  if (status != Status::Success) context_->has_failed = true;
  driver_.synchronize.check(status);
}

}  // namespace tenet::cuda
