#pragma once

#include "passes/schedule/schedule.h"

namespace tenet {

/// The tensor program of a schedule that has no loop nests yet, with a further output for each tensor that is
/// to have a buffer.
UOp with_buffers_named(const Schedule& schedule);

}  // namespace tenet
