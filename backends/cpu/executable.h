#pragma once

#include "backends/backend.h"
#include "backends/engine.h"
#include "backends/image.h"

namespace tenet {

/// Links the image of `sink` into this process, and gives its buffers memory. `guards_memory` is as in
/// CompileOptions.
std::unique_ptr<Executable> load_on_cpu(UOp sink, Image image, const Backend& backend, int threads,
                                        bool guards_memory);

}  // namespace tenet
