#pragma once

#include "api/library/backends.h"
#include "ir/program/tensor_program.h"

namespace tenet::api {

/// A copy of a Stage::Tensor program, which will never run in a looser mode than `math`.
Program stored(TensorProgram whole, Math math = Math::Fast);
Math math_of(const Program& program);
/// Threads share its Graph, so copy it before you make nodes.
const TensorProgram& contents_of(const Program& program);

/// The results of a run, as tensors that the next run does not overwrite.
NamedTensors named_copies(const Names& names, std::span<const Array> results);

/// Runs a Program any number of times, and compiles it at the first.
class ProgramRunner {
 public:
  ProgramRunner(Program program, Options options)
      : program_(std::move(program)), options_(std::move(options)) {}

  bool is_compiled() const { return executable_ != nullptr; }

  /// The default of each state, or zeros.
  NamedTensors first_states() const;

  /// As Program::run, one run at a time. From the second on, each state must be given.
  NamedTensors run(const NamedTensors& given);

 private:
  Program program_;
  Options options_;
  std::unique_ptr<Executable> executable_;
};

}  // namespace tenet::api
