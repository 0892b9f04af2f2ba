#pragma once

// Searches for loop actions by running kernels on this machine.

#include "backends/driver/engine.h"
#include "passes/opt/optimize.h"

namespace tenet {

class Backend;

/// Searches in a beam of `options.beam`, and keeps each kernel's result in the options' cache.
/// The back end and the passes' options are those that `options` resolves to.
ActionChooser searched_actions(const CompileOptions& options, const Backend& backend, PassOptions passes);

}  // namespace tenet
