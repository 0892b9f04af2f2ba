#pragma once

#include "backends/driver/engine.h"
#include "ir/program/tensor_program.h"

namespace tenet {

/// As `emit` of a Sink. Where the stage is a tensor program, it has the program's declarations and checks. A
/// later one computes the checks' findings as further results, as a run does.
std::string emit(const TensorProgram& program, std::string_view stage, const CompileOptions& options = {});

}  // namespace tenet
