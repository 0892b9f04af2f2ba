#pragma once

// What a back end is, and the list of those that a compilation may name.

#include <memory>

#include "backends/cuda/choice.h"
#include "backends/driver/renderer.h"
#include "backends/runtime/runtime.h"
#include "passes/target.h"

namespace tenet {

class Executable;
struct Chip;
struct CompileOptions;
struct Image;

/// Machine code, linked into this process for as long as this lives.
class Library {
 public:
  virtual ~Library() = default;
  virtual CpuKernel kernel(const std::string& name) const = 0;
};

/// A renderer, and the tools that make its source run. A module is the sources of some kernels, joined.
/// Threads may call any of these at once.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const Renderer& renderer() const = 0;
  /// What the passes are told of the host. 0 threads are one for each core.
  virtual Target target(int threads) const;
  /// The back end that compiles for this chip in place of the host. By default, throws InputError.
  virtual std::shared_ptr<const Backend> for_chip(const Chip& chip) const;
  /// The back end that uses this GPU. By default null, which says that it uses none.
  virtual std::shared_ptr<const Backend> for_gpu(const GpuChoice& /*choice*/) const { return nullptr; }
  /// What this machine lacks to run it, if anything.
  virtual std::optional<std::string> lack() const { return std::nullopt; }

  /// All that `build` depends on, besides the module. It keys the cache.
  virtual std::string version() const = 0;
  /// How much source makes a module worth the fixed cost of a build.
  virtual size_t module_bytes() const = 0;
  /// The bytes of an object that `load` takes. Throws InternalError if the module is not valid.
  virtual std::string build(const std::string& module) const = 0;
  virtual std::string assembly(const std::string& module) const = 0;

  /// A back end for the CPU overrides `load`, which the default `instantiate` calls
  /// (backends/runtime/executable.cpp). Any other overrides `instantiate`.
  virtual std::unique_ptr<Library> load(std::span<const std::string> objects) const;
  virtual std::unique_ptr<Executable> instantiate(UOp sink, Image image, const CompileOptions& options) const;
};

/// The name of the evaluator, which every registry has. It runs a program as written, and is no Backend.
inline constexpr std::string_view kEvaluator = "eval";

class Registry {
 public:
  /// Holds "llvm", "c" with this command as its compiler, "cuda" and "ptx".
  explicit Registry(std::vector<std::string> c_compiler = {"cc"});

  /// Throws InputError if the name is taken.
  void add(std::string name, std::shared_ptr<const Backend> backend);

  /// The evaluator, then those that this machine can run, in the order in which they were added.
  std::vector<std::string> available(GpuChoice gpu = {}) const;
  /// Throws MissingError, saying why, unless it is available.
  std::shared_ptr<const Backend> at(std::string_view name, const GpuChoice& gpu) const;
  /// Whether there is one of this name that runs on a GPU.
  bool uses_gpu(std::string_view name) const { return find(name) && find(name)->for_gpu({}); }

 private:
  /// Null if there is none.
  std::shared_ptr<const Backend> find(std::string_view name) const;

  std::vector<std::pair<std::string, std::shared_ptr<const Backend>>> backends_;
};

}  // namespace tenet
