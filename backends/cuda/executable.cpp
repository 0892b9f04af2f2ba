// Runs an Image on a GPU. With `guards_memory`, no two buffers share an allocation, and those that a run
// writes are poisoned first.

#include <algorithm>

#include "backends/cuda/backend.h"
#include "backends/cuda/gpu_bytes.h"
#include "backends/driver/engine.h"
#include "backends/driver/image.h"
#include "backends/runtime/binder.h"
#include "backends/runtime/fences.h"
#include "backends/runtime/memory.h"

namespace tenet {
namespace {

using namespace cuda;

/// Of a buffer that is laid out for `bounds`, up to the end of its last live element.
size_t live_bytes(const Shape& live, const Shape& bounds, DType type) {
  if (element_count(live) == 0) return 0;
  int64_t last = 0;
  for (size_t axis = 0; axis < live.size(); ++axis) last = last * bounds[axis] + live[axis] - 1;
  return (last + 1) * byte_size(type);
}

class GpuExecutable final : public Executable {
 public:
  GpuExecutable(UOp sink, const Leaves& leaves, Image image, const GpuChoice& choice, bool guards_memory)
      : binder_(sink, leaves.params),
        choice_(choice),
        stream_(choice),
        driver_(stream_.driver()),
        guards_memory_(guards_memory),
        slots_(image.slots),
        every_run_(image.every_run),
        addresses_(slots_.size()),
        staging_(leaves.params.size()) {
    const Stream::Use use(stream_);
    for (const std::string& object : image.objects) stream_.load_module(object);
    for (LaunchSpec& spec : image.kernels) add_kernel(std::move(spec));
    arena_ = guards_memory ? 0 : stream_.allocate(image.arena_bytes);
    compute_constants(leaves, image);
    for (size_t slot = 0; slot < staging_.size(); ++slot) place(slot, leaves, image);
    for (const Launch& launch : every_run_) {
      for (const size_t slot : launch.arguments) place(slot, leaves, image);
    }
    for (size_t i = 0; i < image.results.size(); ++i) add_result(sink, i, image.results[i]);
    stream_.wait();
  }

  const std::vector<Array>& run(const Inputs& inputs) override {
    const Stream::Use use(stream_);
    take_inputs(inputs);
    // Launches are captured once their sizes have repeated, which a program that grows a cache never does.
    const bool repeats = runs_ > 0 && std::ranges::equal(binder_.values(), last_sizes_);
    if (repeats && !has_replay_ && !every_run_.empty()) stream_.capture([&] { launch_all(); });
    has_replay_ = repeats && !every_run_.empty();
    last_sizes_.assign(binder_.values().begin(), binder_.values().end());
    stream_.time([&] { has_replay_ ? stream_.replay() : launch_all(); });
    give_results();
    seconds_ = stream_.timed_seconds();
    return values_;
  }

  std::optional<double> device_seconds() const override { return seconds_; }

  std::vector<KernelTime> profile(const Inputs& inputs) override {
    const Stream::Use use(stream_);
    take_inputs(inputs);
    take_counts();
    std::vector<KernelTime> times;
    for (const Launch& launch : every_run_) {
      stream_.time([&] { start(launch); });
      stream_.wait();
      const LaunchSpec& spec = kernels_[launch.kernel].sizes.spec();
      times.push_back({spec.name, stream_.timed_seconds(), spec.operations, spec.bytes,
                       !spec.variables.empty(), take_counts()});
    }
    give_results();
    return times;
  }

 private:
  struct Kernel {
    FunctionHandle function;
    SizedLaunch sizes;
  };

  struct Result {
    size_t slot;
    TensorType type;
    Shape live;
    std::optional<size_t> state;   ///< the slot of the state whose next value it is
    std::byte* staging = nullptr;  ///< this and `memory` are made when it is first downloaded
    Array memory;
  };

  void add_kernel(LaunchSpec spec) {
    FunctionHandle function = stream_.function(spec.name, spec.shared_bytes);
    // Beyond the live sizes a buffer holds anything, which kernels may load and then discard.
    if (driver_.is_simulated() && !binder_.variables().empty()) driver_.allow_unwritten_reads(function);
    kernels_.push_back({function, SizedLaunch(std::move(spec), binder_.variables())});
  }

  /// Gives a slot its memory, unless it has some.
  void place(size_t slot, const Leaves& leaves, const Image& image) {
    if (addresses_[slot] != 0) return;
    const auto [kind, number, bytes, live_bytes] = slots_[slot];
    if (kind == Slot::Kind::Param && binder_.param(slot).is_state) {
      addresses_[slot] = (states_[slot] = std::make_shared<Block>(choice_, bytes))->address();
      return fill(slot, std::byte{0});
    }
    const bool is_in_arena = kind == Slot::Kind::Arena && arena_ != 0;
    const Address address = addresses_[slot] = is_in_arena ? arena_ + number : stream_.allocate(bytes);
    if (kind == Slot::Kind::Data) upload(address, leaves.data[number].arg_as<Array>().data(), bytes);
    if (kind == Slot::Kind::Literal) upload(address, image.literals[number].data(), bytes);
  }

  /// Each weight is freed as soon as it has been packed.
  void compute_constants(const Leaves& leaves, const Image& image) {
    std::vector<size_t> last_step = last_steps_of(image);
    for (size_t step = 0; step < image.once.size(); ++step) {
      const Launch& launch = image.once[step];
      for (const size_t slot : launch.arguments) place(slot, leaves, image);
      start(launch);
      for (const size_t slot : launch.arguments) {
        if (last_step[slot] != step || slots_[slot].kind == Slot::Kind::Arena) continue;
        stream_.deallocate(addresses_[slot]);
        last_step[slot] = SIZE_MAX;
      }
    }
  }

  void add_result(UOp sink, size_t position, size_t slot) {
    const UOp node = sink[position];
    results_.emplace_back(slot, type_of(node), node.shape(),
                          binder_.state_named(sink.arg_as<Names>()[position]));
    values_.emplace_back();
  }

  void upload(Address to, const void* from, size_t bytes) const {
    if (bytes > 0) driver_.upload(to, from, bytes, stream_.handle());
  }

  void fill(size_t slot, std::byte value) const {
    if (slots_[slot].bytes > 0)
      driver_.fill(addresses_[slot], static_cast<unsigned char>(value), slots_[slot].bytes, stream_.handle());
  }

  /// Null unless the input can be copied into its slot without the host.
  const GpuBytes* on_gpu(const Array& given, size_t slot) const {
    const GpuBytes* bytes = gpu_bytes_of(given);
    const bool has_gaps =
        live_bytes(given.shape(), binder_.param(slot).shape, given.dtype()) != given.byte_count();
    return bytes != nullptr && bytes->block().gpu().simulate == choice_.simulate && !has_gaps ? bytes
                                                                                              : nullptr;
  }

  void take_inputs(const Inputs& inputs) {
    binder_.bind(inputs);
    // What may throw comes before any state is written, and so does reading one of them for another input.
    sources_.assign(staging_.size(), std::nullopt);
    is_placed_ = std::ranges::any_of(inputs, [&](const auto& input) {
      const GpuBytes* bytes = gpu_bytes_of(input.second);
      return bytes != nullptr && bytes->use().is_placed && !binder_.state_named(input.first);
    });
    for (size_t slot = 0; slot < staging_.size(); ++slot) {
      const Array* given = binder_.given(slot);
      if (given == nullptr) continue;
      if (const GpuBytes* bytes = on_gpu(*given, slot)) {
        const bool is_its_own = states_.contains(slot) && states_.at(slot).get() == &bytes->block();
        if (!is_its_own) sources_[slot] = given->snapshot();
        continue;
      }
      if (staging_[slot] == nullptr) staging_[slot] = stream_.allocate_pinned(slots_[slot].bytes);
      spread_to_bounds(given->data(), staging_[slot], given->shape(), binder_.param(slot).shape,
                       byte_size(given->dtype()));
    }
    for (size_t slot = 0; slot < staging_.size(); ++slot) {
      const Array* given = binder_.given(slot);
      if (given == nullptr) continue;
      const size_t bytes = live_bytes(given->shape(), binder_.param(slot).shape, given->dtype());
      if (sources_[slot]) gpu_bytes_of(*sources_[slot])->block().copy_to(addresses_[slot], bytes, stream_);
      if (on_gpu(*given, slot) == nullptr) upload(addresses_[slot], staging_[slot], bytes);
    }
    for (Kernel& kernel : kernels_) kernel.sizes.update(binder_.values());
    // The simulator knows what was never written, which poison would hide.
    if (guards_memory_ && (runs_ > 0 || !driver_.is_simulated())) poison();
  }

  void poison() const {
    for (const Launch& launch : every_run_) {
      const size_t slot = launch.arguments[0];
      if (slots_[slot].kind != Slot::Kind::Param) fill(slot, poison_for(runs_));
    }
  }

  void launch_all() const {
    for (const Launch& launch : every_run_) start(launch);
  }

  /// More tasks than a grid can hold take several launches.
  void start(const Launch& launch) const {
    const auto& [function, sizes] = kernels_[launch.kernel];
    int64_t first = 0;
    std::vector<const void*> parameters{&first};
    for (const int64_t& value : sizes.values()) parameters.push_back(&value);
    for (const size_t slot : launch.arguments) parameters.push_back(&addresses_[slot]);
    const LaunchDims& dims = sizes.dims();
    for (const int64_t most = stream_.gpu().most_groups; first < dims.tasks(); first += most) {
      driver_.launch(function, std::min(dims.tasks() - first, most), 1, 1, dims.local[0], dims.local[1],
                     dims.local[2], sizes.spec().shared_bytes, stream_.handle(),
                     const_cast<void**>(parameters.data()), nullptr);
    }
  }

  std::optional<Counts> take_counts() const {
    if (!driver_.is_simulated()) return std::nullopt;
    Counts counts;
    driver_.take_counts(&counts);
    return counts;
  }

  void give_results() {
    for (size_t i = 0; i < results_.size(); ++i) values_[i] = start_giving(results_[i]);
    stream_.wait();
    for (size_t i = 0; i < results_.size(); ++i) {
      auto& [slot, type, live, state, staging, memory] = results_[i];
      if (values_[i].on_device() != nullptr) continue;
      if (live != type.shape) close_gaps(staging, live, type.shape, byte_size(type.dtype));
      std::copy_n(staging, values_[i].byte_count(), memory.data());
    }
    sources_.clear();
    ++runs_;
  }

  /// Gives the array that will hold it.
  Array start_giving(Result& result) {
    auto& [slot, type, live, state, staging, memory] = result;
    for (size_t axis = 0; axis < type.sizes.size(); ++axis) live[axis] = binder_.value_of(type.sizes[axis]);
    const size_t bytes = live_bytes(live, type.shape, type.dtype);
    const bool has_gaps = bytes != static_cast<size_t>(element_count(live)) * byte_size(type.dtype);
    if (state || ((is_placed_ || choice_.keeps_results) && !has_gaps)) {
      const auto block = state ? states_.at(*state) : std::make_shared<const Block>(choice_, bytes);
      if (bytes > 0 && state != slot)
        driver_.copy(block->address(), addresses_[slot], bytes, stream_.handle());
      return array_on(block, type.dtype, live, {.is_placed = is_placed_, .is_live = state.has_value()});
    }
    if (staging == nullptr) {
      memory = Array(type.dtype, type.shape);
      staging = stream_.allocate_pinned(slots_[slot].bytes);
    }
    if (bytes > 0) driver_.download(staging, addresses_[slot], bytes, stream_.handle());
    return memory.prefix(live);
  }

  Binder binder_;
  GpuChoice choice_;
  std::map<size_t, std::shared_ptr<const Block>> states_;  ///< by slot
  Stream stream_;
  const Driver& driver_;
  bool guards_memory_;
  std::vector<Slot> slots_;
  std::vector<Launch> every_run_;
  std::vector<Kernel> kernels_;
  Address arena_ = 0;
  std::vector<Address> addresses_;             ///< by slot
  std::vector<std::byte*> staging_;            ///< by the slot of a Param, once it has been given
  std::vector<std::optional<Array>> sources_;  ///< by the slot of a Param, what this run copies from a GPU
  bool is_placed_ = false;                     ///< whether any input of this run is, apart from the states
  std::vector<Result> results_;
  std::vector<Array> values_;
  int64_t runs_ = 0;
  Ints last_sizes_;
  bool has_replay_ = false;  ///< of the launches at `last_sizes_`
  std::optional<double> seconds_;
};

}  // namespace

std::unique_ptr<Executable> GpuBackend::instantiate(UOp sink, Image image,
                                                    const CompileOptions& options) const {
  const Gpu device = describe_device(choice_);
  if (device.architecture < gpu().ptx_architecture())
    fail<MissingError>("{} cannot run code for {}", device.name.data(), choice_.arch);
  return std::make_unique<GpuExecutable>(sink, Leaves(sink), std::move(image), choice_,
                                         options.guards_memory);
}

}  // namespace tenet
