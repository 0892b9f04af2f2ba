// Runs an Image on this machine's cores.

#include <algorithm>
#include <cstring>

#include "backends/driver/backend.h"
#include "backends/driver/engine.h"
#include "backends/driver/image.h"
#include "backends/runtime/binder.h"
#include "backends/runtime/constant_pool.h"
#include "backends/runtime/fences.h"
#include "backends/runtime/live_layout.h"
#include "backends/runtime/memory.h"
#include "support/stopwatch.h"

namespace tenet {
namespace {

int64_t most_scratch(const Image& image) {
  int64_t bytes = 0;
  for (const LaunchSpec& kernel : image.kernels) bytes = std::max(bytes, kernel.scratch_bytes);
  return bytes;
}

Array array_of_bytes(std::string_view text) {
  Array array(DType::U8, {std::ssize(text)});
  std::memcpy(array.data(), text.data(), text.size());
  return array;
}

/// Every vector has its final size after the first run, so later ones allocate nothing.
class CpuExecutable final : public Executable {
 public:
  CpuExecutable(UOp sink, const Leaves& leaves, Image image, const Backend& backend,
                const CompileOptions& options)
      : binder_(sink, leaves.params),
        layout_(image, binder_),
        library_(backend.load(image.objects)),
        runtime_(target_of(options).cores, most_scratch(image)),
        arena_(image.arena_bytes, binder_.variables().empty() ? Pages::Use::Whole : Pages::Use::Part),
        last_steps_(last_steps_of(image)),
        once_(std::move(image.once)),
        every_run_(std::move(image.every_run)),
        buffers_(image.slots.size()),
        copies_(leaves.params.size()),
        pool_(options.constants ? options.constants : std::make_shared<ConstantPool>()),
        shares_constants_(options.constants != nullptr) {
    if (options.guards_memory) fences_.emplace();
    if (std::ranges::none_of(leaves.params, is_state)) cancellation_ = options.cancellation;
    for (LaunchSpec& spec : image.kernels) {
      const CpuKernel entry = library_->kernel(spec.name);
      kernels_.push_back({entry, SizedLaunch(std::move(spec), layout_.variables())});
    }
    for (size_t slot = 0; slot < buffers_.size(); ++slot)
      place(buffers_[slot], image.slots[slot], leaves, image);
    add_results(sink, image.results);
    // The file may have changed by the first run.
    if (std::ranges::any_of(leaves.data, [](UOp data) { return data.arg_as<Array>().is_mapped(); }))
      compute_constants();
  }

  const std::vector<Array>& run(const Inputs& inputs) override {
    run_calls(inputs, [&](const Launch& launch) { start(launch); });
    return values_;
  }

  std::vector<KernelTime> profile(const Inputs& inputs) override {
    std::vector<KernelTime> times;
    run_calls(inputs, [&](const Launch& launch) {
      Stopwatch watch;
      start(launch);
      const double seconds = watch.lap();
      const LaunchSpec& spec = kernels_[launch.kernel].sizes.spec();
      times.push_back({spec.name, seconds, spec.operations, spec.bytes, !spec.variables.empty()});
    });
    return times;
  }

 private:
  void run_calls(const Inputs& inputs, const auto& call) {
    binder_.bind(inputs);
    compute_constants();
    take_inputs();
    // Unless memory is guarded, a run with states cannot fail from here on, so it changes them wholly or not
    // at all.
    set_states();
    lay_out();
    if (fences_) poison();
    for (const Launch& launch : every_run_) call(launch);
    give_results();
    ++runs_;
  }

  void lay_out() {
    layout_.update(binder_);
    for (const LiveLayout::Place& place : layout_.places())
      buffers_[place.slot].address = arena_.data() + place.start;
    for (Kernel& kernel : kernels_) kernel.sizes.update(layout_.values());
  }

  struct Kernel {
    CpuKernel entry;
    SizedLaunch sizes;
  };

  struct Buffer {
    std::byte* address = nullptr;
    std::optional<Array> memory;          ///< unless it is an input, is in the arena, or is not needed now
    std::shared_ptr<const Array> pooled;  ///< keeps a constant in the pool
    int64_t bytes = 0;
    bool is_fresh = false;  ///< it is a result or in the arena, so each run writes it anew
    bool is_result = false;

    void hold(Array array) { address = memory.emplace(std::move(array)).data(); }
  };

  struct Result {
    size_t slot;
    TensorType type;
    Shape live;
    std::optional<size_t> state;  ///< the slot of the state that it is to be copied to
  };

  void place(Buffer& buffer, const Slot& slot, const Leaves& leaves, const Image& image) {
    buffer.bytes = slot.bytes;
    buffer.is_fresh = slot.kind == Slot::Kind::Arena;
    switch (slot.kind) {
      case Slot::Kind::Param:
        if (const UOp param = leaves.params[slot.number]; is_state(param))
          buffer.hold(binder_.variables().empty() ? Array(param.dtype(), param.shape())
                                                  : sparse_array(param.dtype(), param.shape()));
        break;
      case Slot::Kind::Data:
        buffer.hold(leaves.data[slot.number].arg_as<Array>());
        if (last_steps_[&buffer - buffers_.data()] == SIZE_MAX) bring_into_memory(buffer);
        break;
      case Slot::Kind::Literal: buffer.hold(array_of_bytes(image.literals[slot.number])); break;
      case Slot::Kind::Own: break;
      case Slot::Kind::Arena: buffer.address = arena_.data() + slot.number; break;
    }
  }

  void bring_into_memory(Buffer& weight) {
    if (weight.memory && weight.memory->is_mapped())
      weight.hold(*(weight.pooled = pool_->in_memory(*weight.memory)));
  }

  void add_results(UOp sink, std::span<const size_t> slots) {
    for (size_t i = 0; i < slots.size(); ++i) {
      Buffer& buffer = buffers_[slots[i]];
      if (!buffer.memory) {
        buffer.hold(sink[i].is_symbolic() ? sparse_array(sink[i].dtype(), sink[i].shape())
                                          : Array(sink[i].dtype(), sink[i].shape()));
        buffer.is_fresh = true;
      }
      Result& result = results_.emplace_back(slots[i], type_of(sink[i]), sink[i].shape());
      buffer.is_result = true;
      values_.push_back(buffer.memory->reshaped(result.live));
      result_addresses_.push_back(buffer.address);
      if (const auto state = binder_.state_named(sink.arg_as<Names>()[i]); state != result.slot)
        result.state = state;
    }
    std::ranges::sort(result_addresses_, std::less());
    for (const Result& result : results_) {
      if (result.slot < copies_.size() &&
          std::ranges::count(results_, std::optional(result.slot), &Result::state) != 0)
        fail<InternalError>("the state `{}` is both a result and replaced", binder_.param(result.slot).name);
    }
  }

  /// This waits for the first run so that, if the Graph has gone by then, each weight is freed as soon as
  /// it has been packed.
  void compute_constants() {
    for (; steps_done_ < once_.size(); ++steps_done_) {
      const Launch& launch = once_[steps_done_];
      Buffer& written = buffers_[launch.arguments[0]];
      if (!written.memory) written.hold(Array(DType::U8, {written.bytes}));
      for (const size_t slot : launch.arguments) bring_into_memory(buffers_[slot]);
      start(launch);
      if (shares_constants_ && is_finished(launch.arguments[0]))
        written.hold(*(written.pooled = pool_->shared(*written.memory)));
      for (const size_t slot : launch.arguments) {
        if (last_steps_[slot] == steps_done_) buffers_[slot] = {};
      }
    }
  }

  /// Whether a constant that the present step has written now stays as it is, for the runs to read.
  bool is_finished(size_t slot) const {
    const auto writes_it = [&](const Launch& launch) { return launch.arguments[0] == slot; };
    return last_steps_[slot] == SIZE_MAX && !buffers_[slot].is_result &&
           std::ranges::none_of(std::span(once_).subspan(steps_done_ + 1), writes_it) &&
           std::ranges::none_of(every_run_, writes_it);
  }

  /// Kernels read the caller's memory, unless it is a result that this run overwrites, or is smaller than the
  /// bounds, up to which they may read.
  void take_inputs() {
    for (size_t slot = 0; slot < copies_.size(); ++slot) {
      const Array* given = binder_.given(slot);
      Copy& copy = copies_[slot];
      copy.source = given == nullptr ? nullptr : given->data();
      if (given == nullptr) continue;
      const ParamArg& param = binder_.param(slot);
      const bool unchanged = param.is_state && copy.source == buffers_[slot].address;
      if (unchanged) {
        copy.source = nullptr;
      } else if (given->shape() != param.shape ||
                 std::ranges::binary_search(result_addresses_, copy.source, std::less())) {
        if (copy.pages.data() == nullptr) copy.pages = Pages(buffers_[slot].bytes, Pages::Use::Part);
        std::copy_n(copy.source, given->byte_count(), copy.pages.data());
        copy.source = copy.pages.data();
      }
      if (!param.is_state) buffers_[slot].address = const_cast<std::byte*>(copy.source);
    }
  }

  void set_states() {
    for (size_t slot = 0; slot < copies_.size(); ++slot) {
      if (binder_.param(slot).is_state && copies_[slot].source != nullptr)
        std::memcpy(buffers_[slot].address, copies_[slot].source, binder_.given(slot)->byte_count());
    }
  }

  void poison() {
    for (const Buffer& buffer : buffers_) {
      if (buffer.is_fresh) std::fill_n(buffer.address, buffer.bytes, poison_for(runs_));
    }
  }

  void start(const Launch& launch) {
    cancellation_.poll();
    const auto& [entry, sizes] = kernels_[launch.kernel];
    if (fences_) {
      std::vector<std::span<std::byte>> arguments;
      arguments.reserve(launch.arguments.size());
      for (const size_t slot : launch.arguments)
        arguments.emplace_back(buffers_[slot].address, buffers_[slot].bytes);
      fences_->launch(runtime_, entry, arguments, sizes.values().data(), sizes.dims().tasks(),
                      sizes.spec().scratch_bytes, runs_);
      return;
    }
    arguments_.clear();
    for (const size_t slot : launch.arguments) arguments_.push_back(buffers_[slot].address);
    runtime_.launch({entry, arguments_.data(), sizes.values().data(), sizes.dims().tasks()});
  }

  void give_results() {
    for (size_t i = 0; i < results_.size(); ++i) {
      auto& [slot, type, live, state] = results_[i];
      const Buffer& buffer = buffers_[slot];
      if (state) std::memcpy(buffers_[*state].address, buffer.address, values_[i].byte_count());
      if (type.sizes.empty()) continue;
      for (size_t axis = 0; axis < live.size(); ++axis) live[axis] = binder_.value_of(type.sizes[axis]);
      if (values_[i].shape() != live) values_[i] = buffer.memory->prefix(live);
    }
  }

  /// Where this run finds what was given for a Param.
  struct Copy {
    const std::byte* source = nullptr;
    Pages pages;
  };

  Binder binder_;
  LiveLayout layout_;
  std::unique_ptr<Library> library_;
  CpuRuntime runtime_;
  Pages arena_;
  std::vector<size_t> last_steps_;
  std::vector<Launch> once_;
  std::vector<Launch> every_run_;
  std::vector<Buffer> buffers_;  ///< by slot
  std::vector<Copy> copies_;     ///< by the slot of a Param
  std::shared_ptr<ConstantPool> pool_;
  bool shares_constants_;
  std::vector<Kernel> kernels_;
  std::vector<Result> results_;
  std::vector<Array> values_;
  std::vector<const std::byte*> result_addresses_;  ///< ascending
  std::vector<std::byte*> arguments_;
  size_t steps_done_ = 0;
  std::optional<Fences> fences_;
  Cancellation cancellation_;
  int64_t runs_ = 0;
};

}  // namespace

std::unique_ptr<Executable> Backend::instantiate(UOp sink, Image image, const CompileOptions& options) const {
  return std::make_unique<CpuExecutable>(sink, Leaves(sink), std::move(image), *this, options);
}

}  // namespace tenet
