#pragma once

#include "backends/driver/engine.h"
#include "ir/program/tensor_program.h"

namespace tenet {

struct CFiles {
  std::string header;
  std::string source;  ///< it includes the header as "NAME.h"
};

/// A whole Stage::Tensor program as C11 that needs only the C library. It runs on the calling thread.
/// Its parameters are the dims and then the inputs, each in the order of `all_inputs`, and then the outputs.
/// `name` starts each public identifier. Throws InputError unless it is an identifier itself.
CFiles standalone_c(const TensorProgram& program, const std::string& name, CompileOptions options = {});

}  // namespace tenet
