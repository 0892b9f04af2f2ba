#pragma once

// The back ends that Options may name, and compiling for them.

#include "api/library/access.h"
#include "backends/driver/engine.h"

namespace tenet::api {

/// They point into the rules of `options`, which it proves if need be.
/// For a registered Backend they name the evaluator, which stands in for it wherever a name is looked up.
CompileOptions inner(const Options& options);

/// What compiles for the back end that the options name.
std::function<std::unique_ptr<Executable>(UOp sink, const CompileOptions& options)> compiler_for(
    const Options& options);

/// Throws fuzz::Declined if the Backend declines, now or at a run.
std::unique_ptr<Executable> load_outside(UOp sink, const Backend& backend);

inline std::unique_ptr<Executable> compile_for(UOp sink, const Options& options) {
  return compiler_for(options)(sink, inner(options));
}

}  // namespace tenet::api
