#pragma once

#include "backends/driver/engine.h"

namespace tenet {

/// The `eval` back end: each run evaluates the program as written, with its states fed back.
std::unique_ptr<Executable> load_on_evaluator(UOp sink, Cancellation cancellation);

}  // namespace tenet
