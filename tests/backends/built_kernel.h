#pragma once

#include "backends/driver/program.h"
#include "backends/llvm/jit.h"
#include "backends/llvm/renderer.h"
#include "backends/runtime/host.h"
#include "backends/runtime/runtime.h"

namespace tenet::testing {

/// One Stage::Kernel program, compiled as it stands.
class BuiltKernel {
 public:
  BuiltKernel(UOp kernel, PassContext& context)
      : program_(get_program({kernel}, "kernel", LlvmRenderer(), context)),
        library_(LlvmBackend().load(std::array{LlvmBackend().build(program_.source)})) {}

  const ProgramSpec& program() const { return program_; }

  /// The value of each of the kernel's variables. Throws InputError if one is missing or outside its bounds.
  Ints values_from(const SizeValues& sizes) const {
    Ints values;
    for (const SizeVar& variable : program_.variables) values.push_back(Size(variable).at(sizes));
    return values;
  }

  int64_t tasks(const SizeValues& sizes) const { return program_.launch_dims(values_from(sizes)).tasks(); }

  void run(std::vector<Array> arguments, const SizeValues& sizes = {}) const {
    std::vector<std::byte*> pointers;
    pointers.reserve(arguments.size());
    for (Array& argument : arguments) pointers.push_back(argument.data());
    run_on(pointers, sizes);
  }

  /// Runs the tasks one at a time, from the last to the first.
  void run_on(const std::vector<std::byte*>& pointers, const SizeValues& sizes = {}) const {
    Array scratch(DType::U8, {program_.scratch_bytes});
    const CpuKernel entry = library_->kernel(program_.name);
    for (int64_t task = tasks(sizes); task-- > 0;)
      entry(pointers.data(), values_from(sizes).data(), scratch.data(), task, task + 1);
  }

 private:
  ProgramSpec program_;
  std::unique_ptr<Library> library_;
};

}  // namespace tenet::testing
