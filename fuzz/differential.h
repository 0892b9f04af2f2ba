#pragma once

// One program, compiled and held against the evaluator.

#include <functional>

#include "backends/engine.h"

namespace tenet::fuzz {

/// What is being tested. Tests pass compilers with planted faults.
using Compiler = std::function<std::unique_ptr<Executable>(UOp sink, const CompileOptions& options)>;

/// Says where the compiled program first differs from the evaluator in any bit, or what it threw; gives
/// nothing if they agree. Only a MissingError, which is no fault of the compiler, is passed on.
std::optional<std::string> find_fault(UOp sink, const Inputs& inputs, const CompileOptions& options,
                                      const Compiler& compiler = compile);

}  // namespace tenet::fuzz
