#pragma once

#include "backends/engine.h"
#include "backends/image.h"

namespace tenet {

/// Links the image of the Stage::Tensor program `sink` into this process, and gives its buffers memory.
std::unique_ptr<Executable> load_on_cpu(UOp sink, Image image, int threads);

}  // namespace tenet
