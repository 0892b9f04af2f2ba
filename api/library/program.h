#pragma once

#include "api/library/backends.h"

namespace tenet::api {

/// Runs a Program any number of times, and compiles it at the first.
class ProgramRunner {
 public:
  ProgramRunner(Program program, Options options)
      : program_(std::move(program)), options_(std::move(options)) {}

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
