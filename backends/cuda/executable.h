#pragma once

#include "backends/driver/engine.h"
#include "backends/driver/image.h"

namespace tenet::cuda {

/// Loads the image of `sink`, whose objects are PTX, and computes its constants. With `guards_memory`, no two
/// buffers share an allocation, and those that a run writes are poisoned first.
std::unique_ptr<Executable> load_on_gpu(UOp sink, Image image, const GpuChoice& choice, bool guards_memory);

}  // namespace tenet::cuda
