#pragma once

// From a tensor program to something that runs.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/cuda/api.h"
#include "backends/cuda/choice.h"
#include "ir/core/node.h"
#include "ir/program/origins.h"
#include "passes/context.h"

namespace tenet {

class ConstantPool;
class Observer;
class Registry;
class Renderer;
class Transport;
struct ProgramSpec;
struct Rendering;
struct TensorProgram;

struct CompileOptions {
  std::string backend = "llvm";
  MathMode math = MathMode::Default;
  int threads = 0;  ///< 0 is every core
  /// Tried before the shipped rules, on the tensor graph and in kernels. The caller has proved them.
  std::vector<const Rule*> extra_rules;
  /// Shipped or extra rules that never fire.
  std::vector<const Rule*> disabled_rules;
  /// Told of every step, so with any the passes run whatever the cache holds.
  std::vector<Observer*> observers;
  /// Draws each kernel's loop actions at random from this seed, in place of the heuristic: for fuzzing.
  std::optional<uint64_t> random_actions;
  /// Checks every pass's result against its stage's spec.
  bool check_stages = false;
  /// What to compile for in place of the host, `threads` included. The code still runs on the host.
  std::optional<Target> target;
  /// Classes of fusion that do not happen, whatever the target runs.
  std::vector<std::string> disabled_fusions;
  /// Where compiled code is kept between processes. If it is empty or unusable, none is.
  std::string cache_directory;
  /// Beyond this size, the cache drops what was used longest ago.
  int64_t cache_bytes = int64_t{256} << 20;
  /// Loop actions as they are printed, in place of any others. Each kernel takes those that are legal for it.
  std::optional<std::string> actions;
  /// Where `backend` is looked up (backends/driver/backend.h). Null stands for the built-in ones.
  std::shared_ptr<const Registry> registry;
  /// Puts guard pages around each buffer, and poisons results before each run. It is slow: for fuzzing.
  bool guards_memory = false;
  /// The Chip to compile for (backends/runtime/chips.h).
  std::string cpu = "host";
  /// Above 0, each kernel's loop actions are searched for by timing, in a beam this wide.
  int beam = 0;
  /// Device d of a program that uses several is the GPU that comes d after this one.
  GpuChoice gpu;
  Allreduce allreduce = Allreduce::Automatic;
  /// With one, each device is a process, and this one runs only its own part (backends/devices/transport.h).
  std::shared_ptr<Transport> transport;
  /// Is passed after each pass, and before each module is built. On a CPU each run passes it too, between its
  /// kernels, unless abandoning the run would leave a state half written.
  Cancellation cancellation;
  /// With the program's, an error names the model's nodes. They are read only once a compilation has failed.
  const Origins* origins = nullptr;
  /// Programs on a CPU that have the same pool share equal constants, such as packed weights.
  std::shared_ptr<ConstantPool> constants;
  /// Starts each kernel's name, so that those of two pieces of a program differ.
  std::string kernel_prefix;
};

/// One call of a kernel.
struct KernelTime {
  std::string name;
  double seconds;
  /// As in its LaunchSpec.
  double operations;
  int64_t bytes;
  bool is_symbolic;
  std::optional<cuda::Counts> counts;  ///< if it was simulated
};

/// A program that is ready to run, with its states. It does not need the Graph that it was compiled from, and
/// if that is destroyed before the first run, weights that get packed are not held twice.
class Executable {
 public:
  virtual ~Executable() = default;

  /// The results, in the Sink's order. The next run may overwrite them, so clone what you keep. None shares
  /// an input's memory. One run at a time. A state starts as zeros, and an entry under its name sets it. No
  /// input is written to. Throws InputError, and leaves the states as they were, if an input that is used is
  /// missing or does not fit, or a symbolic size has no value within its bounds.
  virtual const std::vector<Array>& run(const Inputs& inputs) = 0;

  /// A run that gives the time of each call, in order. Throws InputError if the back end has no kernels.
  virtual std::vector<KernelTime> profile(const Inputs& inputs);

  /// How long a device spent on the kernels of the last `run`, without the copies to it and from it.
  virtual std::optional<double> device_seconds() const { return std::nullopt; }
};

/// Whether the back end runs on a GPU, and whether that is the simulator's.
bool uses_gpu(const CompileOptions& options);
inline bool is_simulated(const CompileOptions& options) { return options.gpu.simulate && uses_gpu(options); }

/// What the passes are told of the chip. Throws InputError if a disabled class of fusion does not exist, and
/// MissingError if the back end is not available.
Target target_of(const CompileOptions& options);

/// Compiles a Stage::Tensor or Stage::KernelGraph program. Throws MissingError if the back end is not
/// available, and InputError if the target refuses any of it.
std::unique_ptr<Executable> compile(UOp sink, const CompileOptions& options = {});

using ProgramCompiler = std::function<std::unique_ptr<Executable>(UOp sink, const CompileOptions& options)>;

/// The distinct kernels of a Stage::Tensor program, in the order of their first calls
/// (backends/driver/program.h).
std::vector<ProgramSpec> get_programs(UOp sink, const CompileOptions& options = {});

/// The whole program in the language of this renderer (backends/driver/program.h).
Rendering render(UOp sink, const Renderer& renderer, const CompileOptions& options = {});

/// What `emit` can print, in pipeline order.
std::vector<std::string> emit_stages();

/// The first of those, at which the program is one graph.
std::vector<std::string> graph_stages();

/// Compiles as far as one of `graph_stages`, and gives that stage as a program that `evaluate` runs.
UOp graph_at(UOp sink, std::string_view stage, const CompileOptions& options = {});

/// Compiles as far as one of `emit_stages`, and gives that stage as text. Where the stage is a tensor
/// program, it has the program's declarations and checks. A later one computes the checks' findings as
/// further results, as a run does.
std::string emit(const TensorProgram& program, std::string_view stage, const CompileOptions& options = {});
std::string emit(UOp sink, std::string_view stage, const CompileOptions& options = {});

}  // namespace tenet
